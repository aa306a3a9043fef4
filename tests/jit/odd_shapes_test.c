/* Functions of shapes that invite quadratic work. The optimiser takes or declines each in memory that is in step with
 * its size, and either way it gives the right result. */
#include "runtime/exec/module.h"
#include "runtime/jit/optimizer/optimizer.h"
#include "runtime/jit/optimizer/passes/shape_table.h"
#include "tests/support/guest.h"

enum { REPEATS = 5000 };

/* In each part but the middle, which comes once, "#" stands for a number that counts from 1. */
struct shape_of_code {
    const char *opening, *middle, *closing;
    int32_t result;
};

static void append_repeated(struct buffer *text, const char *part)
{
    for (unsigned i = 1; i <= REPEATS; i++)
        for (const char *at = part; *at; at++)
            *at == '#' ? buffer_printf(text, "%u", i) : buffer_append_byte(text, (uint8_t)*at);
}

static void check(struct shape_of_code shape)
{
    struct buffer text = {0};
    buffer_printf(&text, "(tag $tag) (global $one (export \"one\") (mut i32) (i32.const 1))"
                         "(func (export \"f\") (param $zero i32) (result i32) (local");
    append_repeated(&text, " i32");
    buffer_printf(&text, ") i32.const 0 ");
    append_repeated(&text, shape.opening);
    buffer_printf(&text, "%s", shape.middle);
    append_repeated(&text, shape.closing);
    buffer_printf(&text, "local.get 1 i32.add) (func $get (result i32) global.get $one)");

    struct guest *guest = guest_start("memory=96MiB jit.tier=optimized", (const char *)text.data);
    if (!optimizer_compile(&guest->module->functions[0], 0, &guest->thread->interrupt, &guest->fault))
        assert_int_equal(guest->fault.kind, FAULT_LIMIT);
    assert_int_equal(guest_call(guest, "f", 0), shape.result);
    guest_close(guest);
    buffer_free(&text);
}

static void deep_nesting(void **state)
{
    (void)state;
    check((struct shape_of_code){"global.get $one if ", "i32.const 7 local.set 1 ", "end ", 7});
    check((struct shape_of_code){"loop ", "i32.const 7 local.set 1 ", "local.get $zero br_if 0 end ", 7});
    check((struct shape_of_code){"try call $get drop ", "throw $tag ", "catch $tag i32.const # local.set 1 end ", 1});
}

static void many_locals_at_many_joins(void **state)
{
    (void)state;
    check((struct shape_of_code){"global.get $one if i32.const 2 local.set # end ", "", "local.get # i32.add ",
                                 2 * REPEATS + 2});
}

static void a_tall_stack_across_calls(void **state)
{
    (void)state;
    check((struct shape_of_code){"call $get ", "", "i32.add ", REPEATS});
}

static void calls_deep_within_blocks(void **state)
{
    (void)state;
    check((struct shape_of_code){"block call $get drop ", "i32.const 7 local.set 1 ", "end ", 7});
}

/* The compilers run on the guest's stack, so no pass may recurse along a chain of values. */
static void a_long_chain_of_loads_after_a_join(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_printf(&text, "(type (struct (field (mut (ref null 0))))) (global (mut (ref null 0)) (ref.null 0))"
                         "(func (export \"f\") (param i32) (result i32) (local (ref null 0))"
                         "  (global.set 0 (local.tee 1 (struct.new_default 0)))"
                         "  (struct.set 0 0 (local.get 1) (local.get 1))"
                         "  (if (result (ref null 0)) (local.get 0) (then (call $get)) (else (local.get 1)))");
    append_repeated(&text, " struct.get 0 0 struct.get 0 0 struct.get 0 0 struct.get 0 0");
    buffer_printf(&text,
                  " ref.is_null (if (then (global.set 0 (ref.null 0)))) (ref.is_null (global.get 0)))"
                  "(func $get (result (ref null 0)) (drop (memory.grow (i32.const 0))) (global.get 0)) (memory 0)");
    struct guest *guest = guest_start("stack=64KiB jit.tier=optimized", (const char *)text.data);
    assert_int_equal(guest_call(guest, "f", 1), 0);
    guest_close(guest);
    buffer_free(&text);
}

/* Each call could have a table of its own, which would take the most steps for each of thousands of shapes. */
static void many_calls_that_depend_only_on_a_shape(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_printf(&text, "(rec (type $root (sub (struct)))");
    append_repeated(&text, "(type (sub $root (struct)))");
    buffer_printf(&text, ") (func (export \"f\") (param $object (ref null $root)) (result i32) i32.const 0 ");
    append_repeated(&text, "(call $slow (local.get $object) (i32.const #)) i32.add ");
    buffer_printf(&text,
                  ") (func $slow (param (ref null $root) i32) (result i32) (local $i i32)"
                  "  (drop (ref.as_non_null (local.get 0)))"
                  "  (loop (br_if 0 (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 300))))"
                  "  (local.get 1))"
                  "(func ");
    append_repeated(&text, "(drop (struct.new #))");
    buffer_printf(&text, ")");

    struct guest *guest = guest_start("jit.tier=optimized", (const char *)text.data);
    if (!optimizer_compile(&guest->module->functions[0], 0, &guest->thread->interrupt, &guest->fault))
        assert_int_equal(guest->fault.kind, FAULT_LIMIT);
    unsigned tables = 0;
    for (const struct shape_table *table = guest->module->functions[1].shape_tables; table; table = table->next)
        tables += table->exists;
    assert_in_range(tables, 1, 10);
    guest_close(guest);
    buffer_free(&text);
}

/* The tier of a function that keeps this many vectors in its frame across a call. */
static enum tier tier_with_vectors(unsigned count)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  "(import \"tenure\" \"gc\" (func $gc)) (memory 1) (func (export \"f\") (param i32) (result i32)"
                  "(v128.store (i32.const 0) (i32x4.splat (local.get 0)))");
    for (unsigned i = 0; i < count; i++)
        buffer_printf(&text, "(v128.load offset=%u (i32.const 0))", 16 * i);
    buffer_printf(&text, "(call $gc)");
    for (unsigned i = 1; i < count; i++)
        buffer_printf(&text, "(i32x4.add)");
    buffer_printf(&text, "(i32x4.extract_lane 2))");
    struct guest *guest = guest_start("jit.tier=optimized", (const char *)text.data);
    assert_int_equal(guest_call(guest, "f", 7), 7);
    enum tier tier = guest->module->functions[1].tier;
    guest_close(guest);
    buffer_free(&text);
    return tier;
}

static void a_large_frame_is_left_to_the_baseline_compiler(void **state)
{
    (void)state;
    assert_int_equal(tier_with_vectors(16 * KIB / 16), TIER_OPTIMIZED);
    assert_int_equal(tier_with_vectors(16 * KIB / 16 + 1), TIER_BASELINE);
}

static void an_interruption_ends_the_work(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.tier=optimized", "(func)");
    vm_interrupt(guest->thread, FAULT_DEADLINE);
    assert_null(optimizer_compile(&guest->module->functions[0], 0, &guest->thread->interrupt, &guest->fault));
    assert_int_equal(guest->fault.kind, FAULT_DEADLINE);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deep_nesting),
        cmocka_unit_test(many_locals_at_many_joins),
        cmocka_unit_test(a_tall_stack_across_calls),
        cmocka_unit_test(calls_deep_within_blocks),
        cmocka_unit_test(a_long_chain_of_loads_after_a_join),
        cmocka_unit_test(many_calls_that_depend_only_on_a_shape),
        cmocka_unit_test(a_large_frame_is_left_to_the_baseline_compiler),
        cmocka_unit_test(an_interruption_ends_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
