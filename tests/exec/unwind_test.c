/* Backtraces of traps and exceptions, and faults that are not the guest's. */
#include "runtime/exec/function.h"
#include "tests/support/guest.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const tiers[] = {"jit.tier=baseline", "jit.tier=optimized"};

static const char text[] =
    "(module (type $box (struct (field i32))) (type $call (func (param i32))) (tag $a) (tag $b) (memory 1)"
    " (func $fail (param $how i32)"
    "   (block (block (block (block (block (block (block (br_table 0 1 2 3 4 5 6 (local.get $how)))"
    "     (drop (struct.get $box 0 (ref.null $box))))"
    "     (drop (i32.load (i32.const 65533))))"
    "     (drop (i32.div_u (local.get $how) (i32.sub (local.get $how) (i32.const 2)))))"
    "     (memory.fill (i32.const 1) (i32.const 0) (i32.const 65536)))"
    "     (return_call_ref $call (local.get $how) (ref.null $call)))"
    "     (throw $a)))"
    " (func $other_tag (param i32) (block (try_table (catch $b 0) (call $fail (local.get 0)))))"
    " (func $finally (param i32)"
    "   (throw_ref (block (result exnref) (try_table (catch_all_ref 0) (call $other_tag (local.get 0))) (return))))"
    " (func (export \"pass\") (param i32) (call $finally (local.get 0)))"
    " (func (export \"replace\") (param i32)"
    "   (block (try_table (catch_all 0) (call $fail (i32.const 5)))) (call $fail (local.get 0)))"
    " (func $recurse (export \"recurse\") (param i32) (call $recurse (local.get 0)) (call $recurse (local.get 0)))"
    " (func $throw (throw $a))"
    " (func (export \"inlined\") (param i32) (block (try_table (catch $b 0) (call $throw)))))";

static bool call(struct guest *guest, const char *name, int32_t argument)
{
    struct value value = value_i32(argument);
    return guest_try_call(guest, name, &value, 1);
}

/* `expected` has a digit for each function's index, innermost first. */
static void assert_backtrace(const struct guest *guest, const char *expected)
{
    const struct backtrace *backtrace = vm_backtrace(guest->thread);
    char actual[BACKTRACE_CAPACITY + 1] = "";
    for (uint32_t i = 0; i < backtrace->count; i++)
        actual[i] = (char)('0' + backtrace->frames[i].function->index);
    assert_string_equal(actual, expected);
}

static void test_each_kind_of_trap_names_every_frame(void **state)
{
    (void)state;
    static const char *const messages[] = {"null structure", "out of bounds memory", "divide by zero",
                                           "out of bounds memory", "null function"};
    for (size_t tier = 0; tier < COUNT_OF(tiers); tier++) {
        struct guest *guest = guest_start(tiers[tier], text);
        for (int32_t how = 0; how < (int32_t)COUNT_OF(messages); how++) {
            assert_fault(guest, call(guest, "pass", how), FAULT_TRAP, messages[how]);
            assert_backtrace(guest, "0123");
        }
        guest_close(guest);
    }
}

static void test_an_exception_keeps_its_origin_through_handlers_that_pass_it_on(void **state)
{
    (void)state;
    for (size_t tier = 0; tier < COUNT_OF(tiers); tier++) {
        struct guest *guest = guest_start(tiers[tier], text);
        for (int round = 0; round < 2; round++) {
            assert_fault(guest, call(guest, "pass", 5), FAULT_EXCEPTION, "");
            assert_backtrace(guest, "0123");
            assert_fault(guest, call(guest, "inlined", 0), FAULT_EXCEPTION, "");
            assert_backtrace(guest, "67");
        }
        guest_close(guest);
    }
}

static void test_a_caught_exception_leaves_no_frames_behind(void **state)
{
    (void)state;
    for (size_t tier = 0; tier < COUNT_OF(tiers); tier++) {
        struct guest *guest = guest_start(tiers[tier], text);
        for (int32_t how = 0; how <= 5; how++) {
            assert_false(call(guest, "replace", how));
            assert_backtrace(guest, "04");
        }
        guest_close(guest);
    }
}

static void test_a_deep_backtrace_is_cut_and_counted(void **state)
{
    (void)state;
    for (size_t tier = 0; tier < COUNT_OF(tiers); tier++) {
        struct guest *guest = guest_start(tiers[tier], text);
        assert_fault(guest, call(guest, "recurse", 0), FAULT_STACK_OVERFLOW, "call stack exhausted");
        assert_int_equal(vm_backtrace(guest->thread)->count, BACKTRACE_CAPACITY);
        assert_in_range(vm_backtrace(guest->thread)->omitted, 10000, 1000000);
        assert_true(call(guest, "pass", 6));
        guest_close(guest);
    }
}

static void exit_with_signal(int number)
{
    _exit(number);
}

static void test_a_fault_outside_compiled_code_goes_to_the_earlier_handler(void **state)
{
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        signal(SIGSEGV, exit_with_signal);
        guest_open("");
        *(volatile int *)low_pointer(STATIC_SPACE_START / 2) = 0;
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), SIGSEGV);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_kind_of_trap_names_every_frame),
        cmocka_unit_test(test_an_exception_keeps_its_origin_through_handlers_that_pass_it_on),
        cmocka_unit_test(test_a_caught_exception_leaves_no_frames_behind),
        cmocka_unit_test(test_a_deep_backtrace_is_cut_and_counted),
        cmocka_unit_test(test_a_fault_outside_compiled_code_goes_to_the_earlier_handler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
