/* Functions of extreme shapes: they give the right answer, from code and maps that grow in step with their size. */
#include "base/buffer.h"
#include "runtime/exec/module.h"
#include "runtime/jit/jit.h"
#include "runtime/wasm/module.h"
#include "tests/support/guest.h"

/* Profiling code is included, and the optimiser is never asked. */
#define SETTINGS_FOR_SIZE "jit.threshold=1000000000 memory=1GiB"

/* For each byte of source: what the code and its tables keep, and what compiling takes at its peak. AArch64
 * needs the most. */
enum { MOST_BYTES_PER_BYTE = 80, MOST_SCRATCH_PER_BYTE = 170 };
/* The code is there twice while it is written to the code space. */
enum { MOST_PEAK_PER_BYTE = MOST_SCRATCH_PER_BYTE + 2 * MOST_BYTES_PER_BYTE };

/* A piece of a function's text. It is repeated `count` times, with its number for any %u. */
struct piece {
    const char *text;
    unsigned count;
};

static void append_piece(struct buffer *text, struct piece piece)
{
    const char *number = strstr(piece.text, "%u");
    for (unsigned i = 0; i < piece.count; i++) {
        if (number)
            buffer_printf(text, "%.*s%u%s ", (int)(number - piece.text), piece.text, i, number + 2);
        else
            buffer_printf(text, "%s ", piece.text);
    }
}

static struct guest *start(const char *settings, const struct piece *pieces)
{
    struct buffer text = {0};
    buffer_printf(&text, "(module (import \"tenure\" \"gc\" (func $gc)) (type $box (struct (field i32))) (tag $tag)"
                         " (func $f (export \"f\") (param $n i32) (result i32) ");
    for (; pieces->text; pieces++)
        append_piece(&text, *pieces);
    buffer_printf(&text, ") (func $new (param i32) (result (ref $box)) (struct.new $box (local.get 0)))"
                         " (func $add (param (ref $box) (ref $box)) (result (ref $box))"
                         "  (call $new (i32.add (struct.get $box 0 (local.get 0)) (struct.get $box 0 (local.get 1)))))"
                         " (func $throw (throw $tag)))");
    assert_false(text.failed);
    struct guest *guest = guest_start(settings, (const char *)text.data);
    buffer_free(&text);
    return guest;
}

static void check(const struct piece *pieces, int32_t argument, int32_t expected)
{
    struct guest *guest = start(SETTINGS_FOR_SIZE, pieces);
    struct function *function = &guest->module->functions[1];
    const struct wasm_function *source = &guest->module->wasm->functions[1];
    struct budget *budget = vm_budget(guest->vm);
    size_t before = budget->used, limit = budget->limit;
    size_t size = source->end_offset - source->code_offset + source->local_count;
    budget->limit = before + 2 * MIB + MOST_PEAK_PER_BYTE * size;
    assert_true(jit_compile(function, &guest->fault));
    budget->limit = limit;
    assert_in_range(budget->used - before, 1, MOST_BYTES_PER_BYTE * size);
    assert_int_equal(guest_call(guest, "f", argument), expected);
    guest_close(guest);
}

#define PIECES(...) ((const struct piece[]){__VA_ARGS__, {0}})

static void test_a_deep_stack_of_references_across_calls(void **state)
{
    (void)state;
    check(PIECES({"(call $new (local.get $n))", 20000}, {"(call $gc)", 1}, {"(call $add)", 19999},
                 {"(struct.get $box 0)", 1}),
          3, 60000);
}

static void test_many_locals_and_many_calls(void **state)
{
    (void)state;
    check(PIECES({"(local $l%u (ref null $box))", 49999}, {"(local.set $l%u (call $new (local.get $n)))", 20000},
                 {"(call $gc) (ref.is_null (local.get 49999))", 1},
                 {"(i32.add (struct.get $box 0 (local.get $l%u)))", 20000}),
          2, 40001);
}

static void test_deep_nesting_with_a_table_to_every_level(void **state)
{
    (void)state;
    check(PIECES({"block (result i32)", 30000}, {"i32.const 0 local.get $n br_table", 1}, {"%u", 30000},
                 {"end i32.const 1 i32.add", 30000}),
          12345, 30000 - 12345);
}

static void test_many_loops_over_a_deep_stack(void **state)
{
    (void)state;
    check(PIECES({"(local i64)", 900}, {"(local.get $n) (loop (call $new (i32.const 0)) (drop))", 10000},
                 {"(i32.add)", 9999}),
          7, 70000);
}

static void test_many_loops_that_calls_could_move_at(void **state)
{
    (void)state;
    check(PIECES({"(local.get $n)", 64}, {"(loop)", 100000}, {"(i32.add)", 63}), 2, 128);
}

/* These are emitted in batches along the way, and those of the last batch must work as well as the first. */
static void test_many_slow_paths_and_traps(void **state)
{
    (void)state;
    const struct piece *pieces =
        PIECES({"(struct.new $box (i32.const 0))", 1},
               {"(struct.new $box (i32.add (struct.get $box 0) (i32.div_s (local.get $n) (local.get $n))))", 30000},
               {"(struct.get $box 0) (drop (i32.div_u (i32.const 1) (i32.sub (local.get $n) (i32.const 1))))", 1});
    check(pieces, -1, 30000);
    struct guest *guest = start("jit.tier=baseline", pieces);
    for (int32_t n = 0; n <= 1; n++)
        assert_fault(guest, guest_try_call(guest, "f", (struct value[]){value_i32(n)}, 1), FAULT_TRAP,
                     "divide by zero");
    guest_close(guest);
}

static void test_a_body_too_large_to_count_still_runs(void **state)
{
    (void)state;
    enum { DROPPED_VECTOR = 19, VECTORS = 110000, GET_AND_END = 3 };
    for (unsigned size = 2 * MIB; size <= 2 * MIB + 1; size++) {
        struct guest *guest = start(SETTINGS_FOR_SIZE, PIECES({"(drop (v128.const i64x2 0 0))", VECTORS},
                                                              {"nop", size - VECTORS * DROPPED_VECTOR - GET_AND_END},
                                                              {"(local.get $n)", 1}));
        assert_int_equal(guest_call(guest, "f", 5), 5);
        assert_int_equal(guest->module->functions[1].profile != NULL, size == 2 * MIB);
        guest_close(guest);
    }
}

static void test_deeply_nested_handlers(void **state)
{
    (void)state;
    check(PIECES({"try", 10000}, {"(call $throw)", 1},
                 {"catch $tag (local.set $n (i32.add (local.get $n) (i32.const 1))) rethrow 0 end", 9999},
                 {"catch_all end (local.get $n)", 1}),
          1, 10000);
}

static void test_a_frame_larger_than_the_stack_overflows_it(void **state)
{
    (void)state;
    const struct piece *pieces = PIECES({"(local v128)", 49999}, {"(local.get $n)", 1});
    struct guest *guest = start("jit.tier=baseline stack=512KiB", pieces);
    struct value argument = value_i32(1);
    assert_fault(guest, guest_try_call(guest, "f", &argument, 1), FAULT_STACK_OVERFLOW, "call stack exhausted");
    guest_close(guest);
    guest = start("jit.tier=baseline stack=1MiB", pieces);
    assert_int_equal(guest_call(guest, "f", 1), 1);
    guest_close(guest);
}

static void test_a_compilation_that_finds_no_memory_can_be_tried_again(void **state)
{
    (void)state;
    struct guest *guest =
        start(SETTINGS_FOR_SIZE, PIECES({"(drop (call $new (i32.const %u)))", 2000}, {"i32.const 5", 1}));
    struct budget *budget = vm_budget(guest->vm);
    size_t limit = budget->limit;
    unsigned failures = 0;
    budget->limit = budget->used;
    for (; !jit_compile(&guest->module->functions[1], &guest->fault); failures++) {
        assert_int_equal(guest->fault.kind, FAULT_OUT_OF_MEMORY);
        budget->limit += 4 * KIB;
    }
    budget->limit = limit;
    assert_true(failures > 10);
    assert_int_equal(guest_call(guest, "f", 0), 5);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_deep_stack_of_references_across_calls),
        cmocka_unit_test(test_many_locals_and_many_calls),
        cmocka_unit_test(test_deep_nesting_with_a_table_to_every_level),
        cmocka_unit_test(test_many_loops_over_a_deep_stack),
        cmocka_unit_test(test_many_loops_that_calls_could_move_at),
        cmocka_unit_test(test_many_slow_paths_and_traps),
        cmocka_unit_test(test_a_body_too_large_to_count_still_runs),
        cmocka_unit_test(test_deeply_nested_handlers),
        cmocka_unit_test(test_a_frame_larger_than_the_stack_overflows_it),
        cmocka_unit_test(test_a_compilation_that_finds_no_memory_can_be_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
