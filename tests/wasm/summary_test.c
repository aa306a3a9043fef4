/* Loading with a summary gives the module that validating it whole does, and a wrong summary is found out. */
#include "runtime/wasm/summary.h"
#include "tests/support/loading.h"

#include <stdlib.h>

enum { ENTRY_SIZE = 12 };
enum { PLAIN = 1, FIRST_WRITER, SECOND_WRITER, TABLE_WRITER, TABLE_READER, ALLOCATOR, CATCHER, FUNCTION_COUNT };

static const char text[] =
    "(import \"host\" \"f\" (func $host)) (type $pair (struct (field i32))) (memory 1) (data \"a\") (table 1 funcref)"
    "(global $written (mut i32) (i32.const 0)) (global $unwritten (mut i32) (i32.const 0))"
    "(func (param i32) (result i32) (local i64 f32) (loop (call $host)) (i32.add (local.get 0) (i32.const 1)))"
    "(func (global.set $written (i32.const 1)))"
    "(func (global.set $written (global.get $unwritten)) (data.drop 0))"
    "(func (table.set (i32.const 0) (ref.null func)))"
    "(func (drop (table.get (i32.const 0))))"
    "(func (drop (struct.new $pair (i32.const 1))))"
    "(func (block (try_table (catch_all 0))))";

struct fixture {
    struct arena arena;
    struct bytes binary;
    struct buffer summary;
    const struct wasm_module *whole;
};

static const struct wasm_module *load(struct fixture *fixture, struct wasm_summary summary)
{
    struct fault fault;
    return wasm_load_in_place(&fixture->arena, fixture->binary, &summary, NULL, &fault);
}

static const struct wasm_module *load_summarised(struct fixture *fixture, struct bytes summary)
{
    const struct wasm_module *module = load(fixture, (struct wasm_summary){summary});
    assert_non_null(module);
    return module;
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    struct bytes binary = load_text(text)->bytes;
    fixture->binary = (struct bytes){arena_copy(&fixture->arena, binary.data, binary.size), binary.size};
    fixture->whole = load(fixture, (struct wasm_summary){.made = &fixture->summary});
    return fixture->whole && fixture->summary.size == (size_t)(FUNCTION_COUNT - 1) * ENTRY_SIZE ? 0 : 1;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    arena_close(&fixture->arena);
    buffer_free(&fixture->summary);
    free(fixture);
    return 0;
}

static bool is_confirmed(const struct wasm_module *module, uint32_t function)
{
    struct fault fault;
    if (!module->functions[function].is_deferred || wasm_validate_deferred(module, function, NULL, &fault))
        return true;
    assert_int_equal(fault.kind, FAULT_INTERNAL);
    return false;
}

static void assert_same_facts(const struct wasm_function *found, const struct wasm_function *wanted)
{
    assert_int_equal(found->locals_offset, wanted->locals_offset);
    assert_int_equal(found->code_offset, wanted->code_offset);
    assert_int_equal(found->end_offset, wanted->end_offset);
    assert_int_equal(found->local_count, wanted->local_count);
    assert_int_equal(found->max_operands, wanted->max_operands);
    assert_int_equal(found->max_blocks, wanted->max_blocks);
    assert_int_equal(found->has_calls, wanted->has_calls);
    assert_int_equal(found->has_loops, wanted->has_loops);
    assert_int_equal(found->has_handlers, wanted->has_handlers);
}

static void only_what_the_module_depends_on_is_validated_at_load(void **state)
{
    struct fixture *fixture = *state;
    const struct wasm_module *module = load_summarised(fixture, buffer_bytes(&fixture->summary));
    for (uint32_t i = PLAIN; i < FUNCTION_COUNT; i++) {
        assert_int_equal(module->functions[i].is_deferred, i != FIRST_WRITER && i != TABLE_WRITER && i != ALLOCATOR);
        assert_true(is_confirmed(module, i));
        assert_same_facts(&module->functions[i], &fixture->whole->functions[i]);
    }
    assert_true(module->globals[0].is_written && !module->globals[1].is_written && module->tables[0].is_written);
    assert_int_equal(module->allocation_count, 1);
}

static void bodies_past_a_short_summary_are_validated_at_load(void **state)
{
    struct fixture *fixture = *state;
    const struct wasm_module *module = load_summarised(fixture, (struct bytes){fixture->summary.data, ENTRY_SIZE + 3});
    for (uint32_t i = PLAIN; i < FUNCTION_COUNT; i++)
        assert_int_equal(module->functions[i].is_deferred, i == PLAIN);
}

/* Each entry is true, but leaves out what the body does to the module. */
static void a_hidden_write_or_allocation_is_refused(void **state)
{
    struct fixture *fixture = *state;
    static const uint32_t hidden[] = {FIRST_WRITER, TABLE_WRITER, ALLOCATOR};
    for (size_t i = 0; i < COUNT_OF(hidden); i++) {
        uint16_t most_operands = (uint16_t)fixture->whole->functions[hidden[i]].max_operands;
        uint8_t *entry = fixture->summary.data + (size_t)(hidden[i] - 1) * ENTRY_SIZE;
        memcpy(entry, fixture->summary.data + (size_t)(TABLE_READER - 1) * ENTRY_SIZE, ENTRY_SIZE);
        memcpy(entry + sizeof most_operands, &most_operands, sizeof most_operands);
    }
    const struct wasm_module *module = load_summarised(fixture, buffer_bytes(&fixture->summary));
    for (size_t i = 0; i < COUNT_OF(hidden); i++) {
        assert_same_facts(&module->functions[hidden[i]], &fixture->whole->functions[hidden[i]]);
        assert_false(is_confirmed(module, hidden[i]));
    }
    assert_false(is_confirmed(module, SECOND_WRITER));
    assert_false(module->globals[0].is_written || module->tables[0].is_written);
}

static void an_invalid_body_is_refused_when_it_is_due(void **state)
{
    struct fixture *fixture = *state;
    enum { I32_ADD = 0x6a, I64_ADD = 0x7c };
    uint8_t *last = (uint8_t *)fixture->binary.data + fixture->whole->functions[PLAIN].end_offset - 2;
    assert_int_equal(*last, I32_ADD);
    *last = I64_ADD;
    assert_null(load(fixture, (struct wasm_summary){0}));
    assert_false(is_confirmed(load_summarised(fixture, buffer_bytes(&fixture->summary)), PLAIN));
}

static void whatever_the_summary_a_confirmed_body_has_its_true_facts(void **state)
{
    struct fixture *fixture = *state;
    unsigned seed = 1, refusals = 0;
    for (int round = 0; round < 2000; round++) {
        uint8_t *damaged = arena_copy(&fixture->arena, fixture->summary.data, fixture->summary.size);
        for (int flips = 1 + rand_r(&seed) % 8; flips > 0; flips--)
            damaged[(size_t)rand_r(&seed) % fixture->summary.size] ^= 1 << rand_r(&seed) % 8;
        const struct wasm_module *module = load_summarised(fixture, (struct bytes){damaged, fixture->summary.size});
        for (uint32_t i = PLAIN; i < FUNCTION_COUNT; i++) {
            if (is_confirmed(module, i))
                assert_same_facts(&module->functions[i], &fixture->whole->functions[i]);
            else
                refusals++;
        }
    }
    assert_true(refusals > 1000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_what_the_module_depends_on_is_validated_at_load),
        TEST(bodies_past_a_short_summary_are_validated_at_load),
        TEST(a_hidden_write_or_allocation_is_refused),
        TEST(an_invalid_body_is_refused_when_it_is_due),
        TEST(whatever_the_summary_a_confirmed_body_has_its_true_facts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
