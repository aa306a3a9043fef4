/* The import module `tenure`. */
#include "tests/support/guest.h"

static const char source[] =
    "(type $box (struct (field (mut i32))))"
    "(import \"tenure\" \"gc\" (func $gc))"
    "(import \"tenure\" \"identity_hash\" (func $hash (param anyref) (result i32)))"
    "(import \"tenure\" \"weak_new\" (func $weak_new (param anyref) (result externref)))"
    "(import \"tenure\" \"weak_get\" (func $weak_get (param externref) (result anyref)))"
    "(global $strong (mut eqref) (ref.null eq)) (global $weak (mut externref) (ref.null extern))"
    "(func (export \"make\") (result i32)"
    "  (drop (call $hash (struct.new_default $box)))"
    "  (global.set $strong (struct.new_default $box)) (global.set $weak (call $weak_new (global.get $strong)))"
    "  (call $hash (global.get $strong)))"
    "(func (export \"hash\") (result i32) (call $gc) (call $hash (call $weak_get (global.get $weak))))"
    "(func (export \"forget\") (global.set $strong (ref.null eq)))"
    "(func (export \"is_gone\") (result i32) (call $gc) (ref.is_null (call $weak_get (global.get $weak))))"
    "(func (export \"i31\") (param i32) (result i32) (local $weak externref)"
    "  (local.set $weak (call $weak_new (ref.i31 (local.get 0)))) (call $gc)"
    "  (call $hash (call $weak_get (local.get $weak))))"
    "(func (export \"not_weak\") (drop (call $weak_get (extern.convert_any (struct.new_default $box)))))";

static void a_hash_follows_its_object_and_a_weak_reference_lets_it_go(void **state)
{
    (void)state;
    struct guest *guest = guest_start("gc.verify=true", source);
    assert_true(guest_call(guest, "is_gone", 0));
    int32_t hash = guest_call(guest, "make", 0);
    assert_int_equal(guest_call(guest, "hash", 0), hash);
    assert_false(guest_call(guest, "is_gone", 0));
    guest_call(guest, "forget", 0);
    assert_true(guest_call(guest, "is_gone", 0));
    assert_int_equal(guest_call(guest, "hash", 0), 0);
    assert_int_not_equal(guest_call(guest, "make", 0), hash);
    guest_close(guest);
}

static void an_i31_never_dies_and_other_objects_are_no_weak_references(void **state)
{
    (void)state;
    struct guest *guest = guest_start("", source);
    assert_int_equal(guest_call(guest, "i31", 42), 42);
    assert_fault(guest, guest_try_call(guest, "not_weak", NULL, 0), FAULT_TRAP, "weak_new did not make");
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_hash_follows_its_object_and_a_weak_reference_lets_it_go),
        cmocka_unit_test(an_i31_never_dies_and_other_objects_are_no_weak_references),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
