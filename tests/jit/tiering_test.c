/* When functions are compiled, and how running code moves from one tier to the other. */
#include "runtime/exec/frame.h"
#include "runtime/exec/module.h"
#include "runtime/exec/runtime.h"
#include "runtime/imports/registry.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/tiering.h"
#include "tests/support/guest.h"

/* test.is_optimized lets the optimiser catch up, and says whether its caller runs optimised code. */
static int32_t is_optimized(struct tenure_call *call)
{
    struct thread *thread = host_thread(call);
    jit_await_optimizer(thread->vm->jit);
    vm_unblock(thread);
    struct frame frame = frame_first(thread);
    frame_next(&frame);
    vm_block(thread);
    return frame.kind == FRAME_OPTIMIZED;
}

static int add_imports(void **state)
{
    (void)state;
    static const struct host_function functions[] = {HOST_FUNCTION("test", "is_optimized", ":i", is_optimized, 0)};
    struct fault fault;
    return !registry_add((struct host_library){functions, COUNT_OF(functions)}, &fault);
}

static enum tier tier_of(const struct guest *guest, uint32_t function)
{
    return guest->module->functions[function].tier;
}

static const char doubler[] = "(module (func (export \"f\") (param i32) (result i32)"
                              "  (i32.add (local.get 0) (local.get 0)))"
                              " (func (export \"unused\")))";

static void call_doubler(struct guest *guest, int32_t times)
{
    for (int32_t i = 0; i < times; i++)
        assert_int_equal(guest_call(guest, "f", i), 2 * i);
    jit_await_optimizer(guest->vm->jit);
}

static void test_a_function_moves_up_when_it_is_hot(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.threshold=50", doubler);
    assert_int_equal(tier_of(guest, 0), TIER_NONE);
    call_doubler(guest, 50);
    assert_int_equal(tier_of(guest, 0), TIER_BASELINE);
    call_doubler(guest, 1);
    assert_int_equal(tier_of(guest, 0), TIER_OPTIMIZED);
    call_doubler(guest, 200);
    assert_int_equal(tier_of(guest, 1), TIER_NONE);
    assert_int_equal(guest->counters.functions_compiled[COUNTED_BASELINE], 1);
    assert_int_equal(guest->counters.functions_compiled[COUNTED_OPTIMIZED], 1);
    assert_int_equal(guest->counters.queue_processed[QUEUE_COMPILE], 1);
    assert_int_equal(guest->counters.queue_depth[QUEUE_COMPILE], 0);
    guest_close(guest);
}

/* 64 KiB of blocks, all of which run unless the argument is 0. */
static enum tier tier_of_chain_after(int32_t argument, unsigned calls)
{
    struct buffer text = {0};
    buffer_printf(&text, "(func (export \"f\") (param i32) (br_if 0 (i32.eqz (local.get 0)))");
    for (unsigned i = 0; i < 64 * KIB / 8; i++)
        buffer_printf(&text, "(block (br_if 0 (local.get 0)) (nop))");
    buffer_append(&text, ")", 2);
    struct guest *guest = guest_start("jit.threshold=1000", (const char *)text.data);
    while (calls--)
        guest_call(guest, "f", argument);
    jit_await_optimizer(guest->vm->jit);
    enum tier tier = tier_of(guest, 0);
    guest_close(guest);
    buffer_free(&text);
    return tier;
}

static void test_a_large_function_grows_hot_by_the_work_of_its_calls(void **state)
{
    (void)state;
    assert_int_equal(tier_of_chain_after(1, 1000), TIER_OPTIMIZED);
    assert_int_equal(tier_of_chain_after(0, 10000), TIER_BASELINE);
}

/* An interpreter's shape: many loops, each nearly as large as the function. Optimised code has to keep the right state
 * when the outer ones come round, which each does once in `sum`, and also around a small loop within them. */
static int32_t run_nested_interpreter(const char *settings, const char *innermost)
{
    enum { DEPTH = 64, STORES = 5000 };
    struct buffer text = {0};
    buffer_printf(&text,
                  "(import \"test\" \"is_optimized\" (func $is_optimized (result i32)))"
                  "(memory 1) (func (export \"f\") (result i32) (local $sum i32) (local $turns i32) (local $i i32)");
    for (unsigned i = 0; i < DEPTH; i++)
        buffer_printf(&text, "(loop $l%u (local.set $sum (i32.add (local.get $sum) (i32.const %u)))", i, i + 1);
    buffer_printf(&text, "(loop $dispatch %s", innermost);
    for (unsigned i = 0; i < STORES; i++)
        buffer_printf(&text, "(i32.store (i32.const %u) (local.get $sum))", 4 * i);
    buffer_printf(&text, "(local.set $turns (i32.add (local.get $turns) (i32.const 1)))");
    for (unsigned i = 0; i < DEPTH; i++)
        buffer_printf(&text, "(br_if $l%u (i32.eq (local.get $turns) (i32.const %u)))", i, 1000 + i);
    buffer_printf(&text, "(br_if $dispatch (i32.lt_u (local.get $turns) (i32.const 2000)))");
    for (unsigned i = 0; i <= DEPTH; i++)
        buffer_printf(&text, ")");
    buffer_printf(&text, "(i32.add (local.get $sum) (i32.mul (call $is_optimized) (i32.const 1000000))))");
    struct guest *guest = guest_start(settings, (const char *)text.data);
    int32_t result = guest_call(guest, "f", 0);
    guest_close(guest);
    buffer_free(&text);
    return result;
}

static void test_an_interpreter_is_entered_within_its_nest_of_loops(void **state)
{
    (void)state;
    static const char *const innermost[] = {
        "(drop (call $is_optimized))",
        "(local.set $i (i32.const 50))"
        "(loop (drop (call $is_optimized)) (br_if 0 (local.tee $i (i32.sub (local.get $i) (i32.const 1)))))",
    };
    for (size_t i = 0; i < COUNT_OF(innermost); i++)
        assert_int_equal(run_nested_interpreter("jit.threshold=20 jit.verify=true", innermost[i]),
                         run_nested_interpreter("jit.tier=baseline", innermost[i]) + 1000000);
}

static void test_a_function_asks_again_after_the_optimiser_ran_out_of_memory(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.threshold=50", doubler);
    struct budget *budget = vm_budget(guest->vm);
    size_t limit = budget->limit;
    call_doubler(guest, 50);
    budget->limit = budget->used + KIB;
    call_doubler(guest, 1);
    assert_int_equal(guest->counters.queue_processed[QUEUE_COMPILE], 1);
    assert_int_equal(tier_of(guest, 0), TIER_BASELINE);
    budget->limit = limit;
    call_doubler(guest, 60);
    assert_int_equal(tier_of(guest, 0), TIER_OPTIMIZED);
    guest_close(guest);
}

static void configure(struct guest *guest, const char *setting)
{
    struct settings settings = settings_default();
    assert_true(settings_assign(&settings, setting, &guest->fault));
    jit_configure(guest->vm->jit, &settings);
}

static void test_a_change_of_tier_has_functions_compiled_anew(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.tier=baseline", doubler);
    call_doubler(guest, 5000);
    assert_int_equal(tier_of(guest, 0), TIER_BASELINE);
    configure(guest, "jit.tier=baseline");
    assert_int_equal(tier_of(guest, 0), TIER_BASELINE);
    configure(guest, "jit.tier=optimized");
    assert_int_equal(tier_of(guest, 0), TIER_NONE);
    call_doubler(guest, 1);
    assert_int_equal(tier_of(guest, 0), TIER_OPTIMIZED);
    guest_close(guest);
}

static void test_discarded_code_gives_its_memory_back_and_is_made_anew(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.threshold=50", doubler);
    size_t used = vm_budget(guest->vm)->used;
    for (int round = 0; round < 2; round++) {
        call_doubler(guest, 100);
        assert_int_equal(tier_of(guest, 0), TIER_OPTIMIZED);
        jit_discard_code(guest->vm->jit);
        assert_int_equal(tier_of(guest, 0), TIER_NONE);
        assert_int_equal(vm_budget(guest->vm)->used, used);
    }
    guest_close(guest);
}

/* The loop runs until it finds itself optimised, with locals of every type, operands below it and a caught exception
 * around it. All of them go into the result. */
static const char long_loop[] =
    "(module (import \"test\" \"is_optimized\" (func $is_optimized (result i32)))"
    " (type $box (struct (field i32))) (tag $tag (param i32))"
    " (func $throw (throw $tag (i32.const 1000000)))"
    " (func (export \"f\") (param $turns i32) (result i32)"
    "  (local $long i64) (local $float f64) (local $vector v128) (local $box (ref null $box))"
    "  (local.set $long (i64.const 0x100000000)) (local.set $float (f64.const 20))"
    "  (local.set $vector (v128.const i32x4 0 0 0 300)) (local.set $box (struct.new $box (i32.const 4000)))"
    "  try (result i32)"
    "    (struct.new $box (i32.const 50000))"
    "    try (result i32) (call $throw) (i32.const 0) catch_all"
    "      (i32.const 600000)"
    "      (loop $again (param i32) (result i32)"
    "        (if (i32.eqz (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))) (then (unreachable)))"
    "        (br_if $again (i32.eqz (call $is_optimized))))"
    "      (local.set $turns)"
    "      try (result i32) rethrow 1 catch $tag end"
    "      (i32.add (local.get $turns))"
    "    end"
    "    (local.set $turns) (struct.get $box 0) (i32.add (local.get $turns))"
    "  end"
    "  (i32.add (i32.wrap_i64 (i64.shr_u (local.get $long) (i64.const 32))))"
    "  (i32.add (i32.trunc_f64_s (local.get $float))) (i32.add (i32x4.extract_lane 3 (local.get $vector)))"
    "  (i32.add (struct.get $box 0 (local.get $box)))))";

static void test_a_running_loop_moves_up_with_all_its_state(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.threshold=10", long_loop);
    assert_int_equal(guest_call(guest, "f", 10000), 1654321);
    guest_close(guest);
}

enum { MOST_TURNS = 30000 };

/* What a function has beside its one parameter and its last loop. */
struct surroundings {
    unsigned locals, operands, nested_blocks, earlier_loops;
};

static void repeat(struct buffer *text, const char *piece, unsigned count)
{
    while (count--)
        buffer_printf(text, "%s", piece);
}

/* Whether a call moves to optimised code within that loop. */
static bool moves_up_with(struct surroundings around)
{
    struct buffer text = {0};
    buffer_printf(&text, "(import \"test\" \"is_optimized\" (func $is_optimized (result i32)))"
                         "(func (export \"f\") (param $turns i32) (result i32)");
    repeat(&text, "(local i32)", around.locals);
    repeat(&text, "(block", around.nested_blocks);
    repeat(&text, ")", around.nested_blocks);
    repeat(&text, "(loop)", around.earlier_loops);
    repeat(&text, "(local.get $turns)", around.operands);
    buffer_printf(&text, "(loop (br_if 0 (i32.and (i32.eqz (call $is_optimized))"
                         "  (i32.ne (local.tee $turns (i32.sub (local.get $turns) (i32.const 1))) (i32.const 0)))))"
                         "(call $is_optimized)");
    repeat(&text, "(i32.add)", around.operands);
    buffer_printf(&text, ")");
    struct guest *guest = guest_start("jit.threshold=1000", (const char *)text.data);
    int32_t moved = guest_call(guest, "f", MOST_TURNS) - MOST_TURNS * (int32_t)around.operands;
    assert_in_range(moved, false, true);
    guest_close(guest);
    buffer_free(&text);
    return moved;
}

static void test_a_loop_moves_up_only_if_its_state_fits(void **state)
{
    (void)state;
    assert_true(moves_up_with((struct surroundings){.locals = 1023 - 64, .operands = 64}));
    assert_false(moves_up_with((struct surroundings){.locals = 1024 - 64, .operands = 64}));
    assert_false(moves_up_with((struct surroundings){.operands = 65}));
}

static void test_a_loop_moves_up_only_in_a_small_frame(void **state)
{
    (void)state;
    /* The parameter, three operands and the function's own block count too. */
    assert_true(moves_up_with((struct surroundings){.nested_blocks = 4096 - 5}));
    assert_false(moves_up_with((struct surroundings){.nested_blocks = 4096 - 4}));
}

static void test_a_loop_moves_up_only_if_earlier_ones_have_left_it_an_allowance(void **state)
{
    (void)state;
    /* Each costs 4, and its three bytes earn 3/4. */
    assert_true(moves_up_with((struct surroundings){.earlier_loops = 1261}));
    assert_false(moves_up_with((struct surroundings){.earlier_loops = 1262}));
}

/* The second loop has never run when the first is optimised, so it starts in baseline code, and then moves up too. */
static const char two_loops[] =
    "(module (import \"test\" \"is_optimized\" (func $is_optimized (result i32))) (type $box (struct (field i32)))"
    " (func (export \"f\") (param $x i32) (result i32) (local $box (ref $box)) (local $slow_turns i32)"
    "  (local.set $box (struct.new $box (local.get $x)))"
    "  (loop $first (br_if $first (i32.eqz (call $is_optimized))))"
    "  (struct.new $box (i32.add (local.get $x) (i32.const 1)))"
    "  (loop $second (if (i32.eqz (call $is_optimized))"
    "    (then (local.set $slow_turns (i32.add (local.get $slow_turns) (i32.const 1))) (br $second))))"
    "  (i32.add (struct.get $box 0) (struct.get $box 0 (local.get $box)))"
    "  (i32.mul (i32.ne (local.get $slow_turns) (i32.const 0)))))";

static void test_optimised_code_hands_a_new_loop_back(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.threshold=10", two_loops);
    assert_int_equal(guest_call(guest, "f", 20), 41);
    assert_int_equal(guest->counters.functions_compiled[COUNTED_OPTIMIZED], 2);
    guest_close(guest);
}

/* f(n) calls $apply 1000 times, which calls the nth function of the table. */
static const char phases[] =
    "(module (type $step (func (param i32) (result i32))) (table funcref (elem 2 3))"
    " (func (export \"f\") (param $n i32) (result i32) (local $i i32) (local $sum i32)"
    "  (loop $again (local.set $sum (call $apply (local.get $sum) (local.get $n)))"
    "    (br_if $again (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 1000))))"
    "  (local.get $sum))"
    " (func $apply (param i32 i32) (result i32) (call_indirect (type $step) (local.get 0) (local.get 1)))"
    " (func (type $step) (i32.add (local.get 0) (i32.const 1)))"
    " (func (type $step) (i32.add (local.get 0) (i32.const 2))))";

static bool has_inlined(const struct guest *guest, uint32_t callee)
{
    const struct code *code = function_code(&guest->module->functions[0]);
    for (uint32_t i = 0; code && i < code->inlining_count; i++) {
        if (code->inlinings[i].function->index == callee)
            return true;
    }
    return false;
}

static void run_phase(struct guest *guest, int32_t phase)
{
    for (int calls = 0; !has_inlined(guest, 2 + (uint32_t)phase); calls++) {
        assert_true(calls < 100000);
        assert_int_equal(guest_call(guest, "f", phase), 1000 * (phase + 1));
        jit_await_optimizer(guest->vm->jit);
    }
}

static void test_code_is_made_anew_when_its_profile_goes_stale(void **state)
{
    (void)state;
    struct guest *guest = guest_start("", phases);
    run_phase(guest, 0);
    assert_false(has_inlined(guest, 3));
    run_phase(guest, 1);
    assert_true(has_inlined(guest, 2));

    const struct code *code = function_code(&guest->module->functions[0]);
    for (int32_t calls = 0; calls < 1000; calls++)
        assert_int_equal(guest_call(guest, "f", calls % 2), 1000 * (calls % 2 + 1));
    assert_ptr_equal(function_code(&guest->module->functions[0]), code);
    guest_close(guest);
}

static const char caller_and_callee[] =
    "(module (func $g (export \"g\") (param i32) (result i32)"
    "  (if (local.get 0) (then (return (i32.div_u (i32.const 7) (local.get 0))))) (i32.const 1))"
    " (func (export \"f\") (param $n i32) (result i32) (local $i i32)"
    "  (loop $again (drop (call $g (local.get $n)))"
    "    (br_if $again (i32.ne (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 1000))))"
    "  (local.get $i)))";

static const struct code *call_until_optimized(struct guest *guest, const char *name, int32_t argument,
                                               uint32_t function, const struct code *stale)
{
    const struct function *awaited = &guest->module->functions[function];
    for (int calls = 0; awaited->tier != TIER_OPTIMIZED || function_code(awaited) == stale; calls++) {
        assert_true(calls < 100000);
        guest_call(guest, name, argument);
        jit_await_optimizer(guest->vm->jit);
    }
    return function_code(awaited);
}

static void test_a_function_goes_back_to_baseline_code_only_four_times(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.threshold=10", caller_and_callee);
    for (int demotions = 0; demotions <= 4; demotions++) {
        const struct code *code = call_until_optimized(guest, "g", 0, 0, NULL);
        assert_true(demotions < 4 || !code->is_watched);
        tiering_demote(&guest->module->functions[0]);
        assert_int_equal(tier_of(guest, 0), demotions < 4 ? TIER_BASELINE : TIER_OPTIMIZED);
    }
    guest_close(guest);
}

static void test_an_optimised_caller_follows_its_callee_to_new_code(void **state)
{
    (void)state;
    struct guest *guest = guest_start("jit.disable=inline jit.threshold=5000", caller_and_callee);
    const struct code *first = call_until_optimized(guest, "g", 0, 0, NULL);
    call_until_optimized(guest, "f", 0, 1, NULL);
    assert_true(first->is_watched);
    call_until_optimized(guest, "f", 1, 0, first);
    guest_close(guest);
}

static void test_a_module_can_go_while_its_jobs_wait(void **state)
{
    (void)state;
    struct guest *guest = guest_open("jit.threshold=1");
    uint64_t stub_bytes = guest->counters.code_bytes;
    for (int round = 0; round < 100; round++) {
        guest_load(guest, doubler);
        assert_true(guest_try_instantiate(guest));
        for (int32_t i = 0; i < 3; i++)
            assert_int_equal(guest_call(guest, "f", i), 2 * i);
        instance_release(guest->thread, guest->instance);
        module_release(guest->module);
        guest->instance = NULL;
        guest->module = NULL;
    }
    guest_collect(guest);
    assert_int_equal(guest->counters.queue_depth[QUEUE_COMPILE], 0);
    assert_int_equal(guest->counters.code_bytes, stub_bytes);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_function_moves_up_when_it_is_hot),
        cmocka_unit_test(test_a_large_function_grows_hot_by_the_work_of_its_calls),
        cmocka_unit_test(test_an_interpreter_is_entered_within_its_nest_of_loops),
        cmocka_unit_test(test_a_function_asks_again_after_the_optimiser_ran_out_of_memory),
        cmocka_unit_test(test_a_change_of_tier_has_functions_compiled_anew),
        cmocka_unit_test(test_discarded_code_gives_its_memory_back_and_is_made_anew),
        cmocka_unit_test(test_a_running_loop_moves_up_with_all_its_state),
        cmocka_unit_test(test_a_loop_moves_up_only_if_its_state_fits),
        cmocka_unit_test(test_a_loop_moves_up_only_in_a_small_frame),
        cmocka_unit_test(test_a_loop_moves_up_only_if_earlier_ones_have_left_it_an_allowance),
        cmocka_unit_test(test_a_function_goes_back_to_baseline_code_only_four_times),
        cmocka_unit_test(test_optimised_code_hands_a_new_loop_back),
        cmocka_unit_test(test_code_is_made_anew_when_its_profile_goes_stale),
        cmocka_unit_test(test_an_optimised_caller_follows_its_callee_to_new_code),
        cmocka_unit_test(test_a_module_can_go_while_its_jobs_wait),
    };
    return cmocka_run_group_tests(tests, add_imports, NULL);
}
