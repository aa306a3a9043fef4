/* What baseline code counts, read back as the optimiser reads it. */
#include "runtime/exec/module.h"
#include "runtime/jit/profile.h"
#include "runtime/wasm/instruction.h"
#include "tests/support/guest.h"

#define NEVER_HOT "jit.threshold=1000000000"

/* The offset of the first such instruction in function 0. */
static uint32_t offset_of(const struct guest *guest, enum wasm_opcode opcode)
{
    const struct wasm_module *wasm = guest->module->wasm;
    struct wasm_reader reader = wasm_reader_at(wasm, wasm->functions[0].code_offset);
    struct wasm_instruction instruction;
    do
        wasm_read_instruction(&reader, &instruction);
    while (instruction.opcode != opcode);
    return instruction.offset;
}

static const struct profile *profile_of(const struct guest *guest)
{
    return function_profile(&guest->module->functions[0]);
}

static void assert_branch(const struct guest *guest, enum wasm_opcode opcode, uint32_t taken, uint32_t not_taken)
{
    struct branch_profile branch = profile_branch(profile_of(guest), offset_of(guest, opcode));
    assert_int_equal(branch.taken, taken);
    assert_int_equal(branch.not_taken, not_taken);
}

static const char branches[] =
    "(module (func (export \"f\") (param $n i32) (result i32)"
    "  (loop $again"
    "    (if (i32.eqz (i32.rem_u (local.get $n) (i32.const 5))) (then (call $nothing)))"
    "    (block $a (block $b (br_table $a $b $a (local.get $n))))"
    "    (block $null (drop (br_on_null $null"
    "      (select (result i31ref) (ref.i31 (local.get $n)) (ref.null i31) (i32.gt_u (local.get $n) (i32.const 3))))))"
    "    (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))"
    "  (local.get $n))"
    " (func $nothing))";

static void test_branches_loops_and_calls_are_counted(void **state)
{
    (void)state;
    struct guest *guest = guest_start(NEVER_HOT, branches);
    assert_null(profile_of(guest));
    guest_call(guest, "f", 20);
    guest_call(guest, "f", 10);
    const struct profile *profile = profile_of(guest);
    assert_int_equal(profile_entries(profile), 2);
    assert_int_equal(profile_count(profile, offset_of(guest, OP_LOOP)), 30);
    assert_int_equal(profile_count(profile, offset_of(guest, OP_CALL)), 6);
    assert_branch(guest, OP_IF, 6, 24);
    assert_branch(guest, OP_BR_IF, 28, 2);
    assert_branch(guest, OP_BR_ON_NULL, 6, 24);
    static const uint32_t entries[] = {0, 2, 28};
    for (uint32_t i = 0; i < COUNT_OF(entries); i++)
        assert_int_equal(profile_table_entry(profile, offset_of(guest, OP_BR_TABLE), i), entries[i]);
    assert_int_equal(profile_count(profile, offset_of(guest, OP_DROP)), 0);
    guest_close(guest);
}

static void test_call_targets_come_most_frequent_first(void **state)
{
    (void)state;
    struct guest *guest = guest_start(NEVER_HOT, "(module (type $t (func)) (table funcref (elem 1 2 3 4 5 6))"
                                                 " (func (export \"f\") (param i32) (result i32)"
                                                 "   (call_indirect (type $t) (local.get 0)) (local.get 0))"
                                                 " (func) (func) (func) (func) (func) (func))");
    static const int32_t calls[] = {2, 9, 1, 5, 3, 4};
    for (int32_t target = 0; target < (int32_t)COUNT_OF(calls); target++) {
        for (int32_t i = 0; i < calls[target]; i++)
            guest_call(guest, "f", target);
    }
    uint32_t offset = offset_of(guest, OP_CALL_INDIRECT);
    struct value_profile values = profile_values(profile_of(guest), offset);
    static const uint32_t order[PROFILE_VALUES] = {1, 3, 0, 2};
    for (unsigned i = 0; i < PROFILE_VALUES; i++) {
        assert_int_equal(values.seen[i].value, low_address(&guest->module->functions[1 + order[i]]));
        assert_int_equal(values.seen[i].count, calls[order[i]]);
    }
    assert_int_equal(values.others, 7);
    assert_int_equal(profile_count(profile_of(guest), offset), 24);
    guest_close(guest);
}

static void test_nothing_is_counted_without_a_higher_tier(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.tier=baseline", branches);
    guest_call(guest, "f", 20);
    assert_null(profile_of(guest));
    assert_branch(guest, OP_IF, 0, 0);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_branches_loops_and_calls_are_counted),
        cmocka_unit_test(test_call_targets_come_most_frequent_first),
        cmocka_unit_test(test_nothing_is_counted_without_a_higher_tier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
