/* What the optimiser must not take for granted, where a script cannot set the scene. */
#include "tests/support/optimized.h"

#include <pthread.h>
#include <unistd.h>

static void an_unused_array_still_refuses_a_negative_length(void **state)
{
    (void)state;
    struct guest *guest =
        guest_start("jit.tier=optimized", "(type $ints (array (mut i32))) (func $ignore (param anyref))"
                                          "(func (export \"read\") (param $n i32) (param $length i32) (result i32)"
                                          "  (local $a (ref $ints))"
                                          "  (local.set $a (array.new_default $ints (local.get $length)))"
                                          "  (call $ignore (array.new_default $ints (local.get $n)))"
                                          "  (if (result i32) (i32.lt_s (local.get $n) (array.len (local.get $a)))"
                                          "    (then (array.get $ints (local.get $a) (local.get $n)))"
                                          "    (else (i32.const -1))))");
    assert_true(guest_try_call(guest, "read", (struct value[]){value_i32(3), value_i32(4)}, 2));
    assert_fault(guest, guest_try_call(guest, "read", (struct value[]){value_i32(-2), value_i32(4)}, 2),
                 FAULT_OUT_OF_MEMORY, "out of memory");
    guest_close(guest);
}

static void an_array_from_the_host_is_not_of_the_modules_only_array_type(void **state)
{
    (void)state;
    struct guest *guest = guest_start(
        "jit.tier=optimized",
        "(type $longs (array (mut i64)))"
        "(func (export \"typed\") (param (ref array)) (result i32) (ref.test (ref $longs) (local.get 0)))"
        "(func (export \"cast\") (param anyref) (result i32) (ref.test (ref $longs) (ref.cast (ref array) (local.get "
        "0))))"
        "(func (export \"own\") (result i32) (ref.test (ref array) (array.new_default $longs (i32.const 1))))");
    struct value bytes;
    assert_true(vm_new_bytes(guest->thread, guest->module, 0, 0, bytes_of_string("abc"), &bytes, &guest->fault));
    assert_true(guest_try_call(guest, "typed", &bytes, 1));
    assert_false(guest->results[0].i32);
    assert_true(guest_try_call(guest, "cast", &bytes, 1));
    assert_false(guest->results[0].i32);
    assert_true(guest_call(guest, "own", 0));
    guest_close(guest);
}

/* Handing a loop back keeps $unset alive, and its phi is the twin of that of $box. */
static void a_local_that_cannot_be_null_is_null_until_it_is_set(void **state)
{
    (void)state;
    struct subject subject = {
        "(import \"tenure\" \"gc\" (func $gc))"
        "(type $box (struct (field i32))) (global $seen (export \"seen\") (mut i32) (i32.const 0))"
        "(global $kept (mut (ref $box)) (struct.new $box (i32.const 1)))"
        "(func $subject (export \"f\") (param $state i32) (result i32) (local $box (ref null $box))"
        "  (local $unset (ref $box)) (local $is_null i32)"
        "  (if (i32.eqz (local.get $state)) (then (local.set $box (local.tee $unset (global.get $kept)))))"
        "  (call $gc) (local.set $is_null (ref.is_null (local.get $box)))"
        "  (loop (block (block (br_table 0 1 (local.get $state))) (global.set $seen (i32.const 1))))"
        "  (local.get $is_null))",
        "f", &(int32_t){0}};
    optimized_free(optimize_and_compare(subject, ""));
}

/* The header is first read as that of any $object, and the table has entries only for a $child. */
static void a_guess_reads_no_table_beyond_its_shapes(void **state)
{
    (void)state;
    struct subject subject = {
        "(type $method (func (result i32))) (type $class (struct (field (ref $method))))"
        "(type $object (sub (struct (field (ref $class))))) (type $child (sub $object (struct (field (ref $class)))))"
        "(func $one (type $method) (i32.const 1)) (func $two (type $method) (i32.const 2))"
        "(func $three (type $method) (i32.const 3))"
        "(global $first (ref $class) (struct.new $class (ref.func $one)))"
        "(global $second (ref $class) (struct.new $class (ref.func $two)))"
        "(global $third (ref $class) (struct.new $class (ref.func $three)))"
        "(global $b (mut (ref $object)) (struct.new $child (global.get $second)))"
        "(func (export \"a\") (global.set $b (struct.new $object (global.get $first))))"
        "(func (export \"c\") (global.set $b (struct.new $child (global.get $third))))"
        "(global $class (export \"class\") (mut (ref $class)) (global.get $first))"
        "(func $class_of (param (ref $child)) (result (ref $class)) (loop) (struct.get $child 0 (local.get 0)))"
        "(func $subject (export \"f\") (param i32) (result i32) (local $object (ref $object))"
        "  (global.set $class (struct.get $object 0 (local.tee $object (global.get $b))))"
        "  (call_ref $method (struct.get $class 0 (call $class_of (ref.cast (ref $child) (local.get $object))))))",
        "f", &(int32_t){0}};
    optimized_free(optimize_and_compare(subject, ""));
}

/* The fields of $near and $far are at one offset, and their numbers are such as a hash of both would confuse. The dead
 * load must not give its type to the phi of $value. */
static void fields_of_different_types_are_never_one_place(void **state)
{
    (void)state;
    enum { NEAR_TYPE = 96, NEAR_FIELD = 4067, FAR_TYPE = 1085 };
    struct buffer text = {0};
    buffer_printf(&text, "(type $base (sub (struct))) (type $child (sub $base (struct))) (type $other (array i8))");
    for (unsigned type = 3; type < FAR_TYPE; type++) {
        buffer_printf(&text, "(type %s (struct (field", type == NEAR_TYPE ? "$near" : "");
        for (unsigned field = 0; type == NEAR_TYPE && field < NEAR_FIELD; field++)
            buffer_printf(&text, " i64");
        buffer_printf(&text, ") (field $held (mut (ref null $base)))))");
    }
    buffer_printf(
        &text, "(type $far (struct (field (mut (ref $other))))) (global $any (mut anyref) (ref.null any))"
               "(global $near (mut (ref $near)) (struct.new_default $near))"
               "(global $a (mut (ref $base)) (struct.new $child)) (global $b (mut (ref $base)) (struct.new $base))"
               "(func (global.set $near (global.get $near)) (global.set $a (global.get $b))"
               "  (global.set $b (global.get $a)))"
               "(func (export \"f\") (param $way i32) (result i32) (local $near (ref $near)) (local $value (ref $base))"
               "  (global.set $any (local.tee $near (global.get $near)))"
               "  (struct.set $near $held (local.get $near) (local.tee $value (global.get $a)))"
               "  (if (i32.eq (local.get $way) (i32.const 1))"
               "    (then (struct.set $near $held (local.get $near) (local.tee $value (global.get $b)))))"
               "  (if (i32.eqz (i32.popcnt (i32.xor (local.get $way) (i32.const 2))))"
               "    (then (global.set $any (struct.get $far 0 (ref.cast (ref $far) (global.get $any))))))"
               "  (ref.test (ref $child) (local.get $value)))");
    struct guest *guest = guest_start("jit.tier=optimized", (const char *)text.data);
    assert_true(guest_call(guest, "f", 0));
    assert_false(guest_call(guest, "f", 1));
    guest_close(guest);
    buffer_free(&text);
}

static void *interrupt_soon(void *thread)
{
    usleep(20000);
    vm_interrupt(thread, FAULT_DEADLINE);
    return NULL;
}

/* The second case heads the outer loop, but only the first, which is a loop of its own, is ever jumped back to. */
static void a_loop_around_a_peeled_one_may_have_no_poll_of_its_own(void **state)
{
    (void)state;
    struct guest *guest =
        guest_start("jit.tier=optimized gc.verify=true",
                    "(global $g (export \"g\") (mut i32) (i32.const 0))"
                    "(func (export \"spin\") (param $again i32) (local $state i32) (local.set $state (i32.const 1))"
                    "  (loop $dispatch"
                    "    (block (block (br_table 0 1 (local.get $state)))"
                    "      (global.set $g (i32.mul (local.get $again) (local.get $again)))"
                    "      (if (local.get $again) (then (local.set $state (i32.const 0)) (br $dispatch))))"
                    "    (global.set $g (i32.const 3)) (local.set $state (i32.const 0)) (br $dispatch)))");
    struct value never = value_i32(0);
    pthread_t other;
    pthread_create(&other, NULL, interrupt_soon, guest->thread);
    bool returned = guest_try_call(guest, "spin", &never, 1);
    pthread_join(other, NULL);
    assert_fault(guest, returned, FAULT_DEADLINE, "deadline");
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unused_array_still_refuses_a_negative_length),
        cmocka_unit_test(an_array_from_the_host_is_not_of_the_modules_only_array_type),
        cmocka_unit_test(a_local_that_cannot_be_null_is_null_until_it_is_set),
        cmocka_unit_test(a_guess_reads_no_table_beyond_its_shapes),
        cmocka_unit_test(fields_of_different_types_are_never_one_place),
        cmocka_unit_test(a_loop_around_a_peeled_one_may_have_no_poll_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
