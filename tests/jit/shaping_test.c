/* The passes that shape hot code, most of which act only on a profile. Each function here is warmed up in baseline code
 * and then optimised. Its pass must have changed its code, and none of its results. */
#include "runtime/exec/module.h"
#include "runtime/exec/runtime.h"
#include "runtime/jit/jit.h"
#include "tests/support/guest.h"
#include "tests/support/machine.h"

#include <stdio.h>

enum { MOST_WARM_CALLS = 20000 };

static const int32_t edges[] = {0,     1,     2,     3,       7,         8,         63,     64, 65, 255, 16383,
                                16384, 65532, 65533, 1 << 30, INT32_MAX, INT32_MIN, -65536, -5, -4, -1};

#define EDGE_COUNT COUNT_OF(edges)

struct run {
    uint64_t mnemonics;
    int64_t results[EDGE_COUNT * EDGE_COUNT]; /* INT64_MIN for a trap. */
};

static int64_t call(struct guest *guest, int32_t a, int32_t b)
{
    struct value arguments[] = {value_i32(a), value_i32(b)};
    if (guest_try_call(guest, "f", arguments, 2))
        return guest->results[0].i32;
    assert_int_equal(guest->fault.kind, FAULT_TRAP);
    return INT64_MIN;
}

/* A hash of the instructions without their operands, which hold addresses that differ from run to run. */
static uint64_t mnemonics_of(const struct code *code)
{
    uint64_t hash = 0;
    const char *text = machine_disassemble(code->start, code->instructions_size);
    assert_non_null(text);
    for (bool in_mnemonic = true; *text; text++) {
        in_mnemonic = *text == ' ' ? text[-1] == ';' : in_mnemonic;
        hash = in_mnemonic ? hash_combine(hash, (uint8_t)*text) : hash;
    }
    return hash;
}

static void run(struct run *run, const char *setting, const char *body)
{
    char text[4096], settings[100];
    snprintf(text, sizeof text,
             "(module (type $ints (array (mut i32))) (memory 1) (data (i32.const 0) "
             "\"0123456789abcdefghijklmnopqrstuvwxyz\")"
             " (func (export \"f\") (param $a i32) (param $b i32) (result i32)"
             "  (local $i i32) (local $old i32) (local $sum i32) (local $x f64) (local $r (ref null $ints)) %s))",
             body);
    snprintf(settings, sizeof settings, "gc.verify=true jit.threshold=300 %s", setting);
    struct guest *guest = guest_start(settings, text);
    for (int32_t i = 0; i < MOST_WARM_CALLS && guest->module->functions[0].tier != TIER_OPTIMIZED; i++) {
        call(guest, i * 7 % 41 + 20, i * 13 % 43 + 20);
        jit_await_optimizer(guest->vm->jit);
    }
    const struct code *code = function_code(&guest->module->functions[0]);
    assert_int_equal(code->kind, strcmp(setting, "jit.tier=baseline") == 0 ? CODE_BASELINE : CODE_OPTIMIZED);
    run->mnemonics = mnemonics_of(code);
    for (size_t i = 0; i < COUNT_OF(run->results); i++)
        run->results[i] = call(guest, edges[i / EDGE_COUNT], edges[i % EDGE_COUNT]);
    guest_close(guest);
}

static void check_pass(const char *pass, bool acts, const char *body)
{
    static struct run baseline, with, without;
    char disabling[64];
    snprintf(disabling, sizeof disabling, "jit.disable=%s", pass);
    run(&baseline, "jit.tier=baseline", body);
    run(&with, "", body);
    run(&without, disabling, body);
    assert_memory_equal(with.results, baseline.results, sizeof baseline.results);
    assert_memory_equal(without.results, baseline.results, sizeof baseline.results);
    if ((with.mnemonics != without.mnemonics) != acts)
        fail_msg("%s %s on %s", pass, acts ? "does not act" : "acts", body);
}

#define A "(local.get $a)"
#define B "(local.get $b)"
#define I "(local.get $i)"
#define SUM "(local.get $sum)"

static void even_branches_become_selects(void **state)
{
    (void)state;
    check_pass("choose", true,
               "(if (result i32) (i32.lt_s " A B ") (then (i32.add " A "(i32.const 1))) (else (i32.sub " B A ")))");
    check_pass("choose", true,
               "(if (i32.gt_u " A B ") (then " A B " (local.set $a) (local.set $b))) (i32.sub (i32.shl " A
               "(i32.const 4))" B ")");
    check_pass("choose", true,
               "(local.set $x (f64.div (f64.convert_i32_s " A ") (f64.convert_i32_s " B ")))"
               "(if (f64.lt (local.get $x) (f64.const 1)) (then (local.set $x (f64.neg (local.get $x)))))"
               "(i32.trunc_sat_f64_s (f64.mul (local.get $x) (f64.const 100)))");
}

static void what_may_trap_or_seldom_runs_keeps_its_branch(void **state)
{
    (void)state;
    check_pass("choose", false, "(if (result i32) (i32.gt_s " B A ") (then (i32.div_u " A B ")) (else " B "))");
    check_pass("choose", false,
               "(if (result i32) (i32.lt_u " A "(i32.const 40)) (then (i32.load " A ")) (else " B "))");
    check_pass("choose", false,
               "(if (result i32) (i32.lt_s " A "(i32.const 0)) (then (i32.add " A "(i32.const 1))) (else " B "))");
}

#define IN_RANGE(low_test, high_test, limit)                                                                          \
    "(local.set $b " limit ") (block $out (br_if $out " low_test ") (br_if $out " high_test ") (return (i32.add " A B \
    "))) (i32.const -1)"
#define SMALL_B "(i32.and " B "(i32.const 0xffff))"

static void both_ends_of_a_range_take_one_test(void **state)
{
    (void)state;
    check_pass("ranges", true, IN_RANGE("(i32.lt_s " A "(i32.const 0))", "(i32.ge_s " A B ")", SMALL_B));
    check_pass("ranges", true, IN_RANGE("(i32.le_s " A "(i32.const -1))", "(i32.gt_s " A B ")", SMALL_B));
    check_pass("ranges", true, IN_RANGE("(i32.lt_s " A "(i32.const 0))", "(i32.le_s " B A ")", SMALL_B));
    check_pass("ranges", false, IN_RANGE("(i32.lt_s " A "(i32.const 0))", "(i32.ge_s " A B ")", B));
    check_pass("ranges", false, IN_RANGE("(i32.lt_s " A "(i32.const 0))", "(i32.lt_s " A B ")", SMALL_B));
}

#define LOOP(body)                                                                          \
    "(loop $again (local.set $old " I ") (local.set $i (i32.add " I "(i32.const 1))) " body \
    " (br_if $again (i32.lt_u " I "(i32.and " A "(i32.const 127))))) (i32.add " SUM I ")"

static void a_counter_steps_after_its_old_value_is_used(void **state)
{
    (void)state;
    check_pass("steps", true, LOOP("(local.set $sum (i32.add (i32.mul " SUM B ") (local.get $old)))"));
}

static void an_unrolled_loop_leaves_after_any_turn(void **state)
{
    (void)state;
    check_pass("unroll", true,
               LOOP("(local.set $sum (i32.add (i32.mul " SUM "(i32.const 31)) (i32.load8_u (i32.add " B I "))))"));
    check_pass("unroll", true,
               LOOP("(local.get $sum) (local.set $sum " B ") (local.set $b) (if (i32.eq " I
                    "(i32.const 100)) (then (return " B ")))"));
    check_pass("unroll", true,
               "(local.set $r (array.new_default $ints (i32.const 70)))" LOOP(
                   "(array.set $ints (local.get $r) " I SUM ") (local.set $sum (i32.add " B
                   "(array.get $ints (local.get $r) (local.get $old))))"));
}

static void sums_and_addresses_wrap_as_they_did(void **state)
{
    (void)state;
    check_pass("select", true, "(i32.add (i32.add " A "(i32.shl " B "(i32.const 3))) (i32.const -7))");
    check_pass("select", true, "(i32.load (i32.add (i32.shl " A "(i32.const 2)) (i32.const 16)))");
    check_pass("select", true,
               "(i32.load (i32.add (i32.shl (i32.and " A "(i32.const 0x3fff)) (i32.const 2)) (i32.const 4)))");
    check_pass("select", false, "(i32.load (i32.add " A "(i32.const 5)))");
    check_pass("select", false, "(i32.load (i32.shl (i32.and " A "(i32.const 0x7fffffff)) (i32.const 2)))");
}

static void changes_of_width_merge_into_their_neighbours(void **state)
{
    (void)state;
    check_pass("select", true,
               "(i32.load8_u (i32.wrap_i64 (i64.add (i64.rotl (i64.extend_i32_s " A
               ") (i64.const 1)) (i64.const 5))))");
    check_pass("select", true, "(i32.extend8_s (i32.load8_u " A "))");
    check_pass("select", true, "(i32.wrap_i64 (i64.shr_u (i64.extend_i32_s (i32.load " A ")) (i64.const 8)))");
    check_pass("select", true,
               "(i32.load8_u (i32.xor " B "(i32.wrap_i64 (i64.mul (i64.extend_i32_s " A
               ") (i64.const 0x100000001)))))");
}

/* No pass does this, so none is expected to act. */
static void a_load_that_is_an_operand_still_traps(void **state)
{
    (void)state;
    check_pass("unroll", false, "(i32.and (i32.load " A ") (i32.const 255))");
    check_pass("unroll", false, "(i32.sub " B "(i32.load " A "))");
    check_pass("unroll", false, "(if (i32.lt_u " B "(i32.load " A ")) (then (return (i32.div_u " A B ")))) " B);
    check_pass("unroll", false, "(i32.reinterpret_f32 (f32.copysign (f32.reinterpret_i32 " B ") (f32.load " A ")))");
    check_pass("unroll", false, "(i32x4.extract_lane 3 (i32x4.lt_s (i32x4.splat " B ") (v128.load " A ")))");
    check_pass("unroll", false,
               "(if (i32.gt_s " A "(i32.const 0)) (then (local.set $r (array.new_default $ints (i32.const 70)))))"
               "(array.get $ints (local.get $r) " B ")");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(even_branches_become_selects),
        cmocka_unit_test(what_may_trap_or_seldom_runs_keeps_its_branch),
        cmocka_unit_test(both_ends_of_a_range_take_one_test),
        cmocka_unit_test(a_counter_steps_after_its_old_value_is_used),
        cmocka_unit_test(an_unrolled_loop_leaves_after_any_turn),
        cmocka_unit_test(sums_and_addresses_wrap_as_they_did),
        cmocka_unit_test(changes_of_width_merge_into_their_neighbours),
        cmocka_unit_test(a_load_that_is_an_operand_still_traps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
