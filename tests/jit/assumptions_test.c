/* What the optimiser must not take for granted, where a script cannot set the scene. */
#include "tests/support/guest.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unused_array_still_refuses_a_negative_length),
        cmocka_unit_test(an_array_from_the_host_is_not_of_the_modules_only_array_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
