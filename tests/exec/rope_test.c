/* Ropes in the payloads of exceptions, in a module that names nothing. */
#include "tests/support/guest.h"

static const char source[] =
    "(type (array (mut i16)))"
    "(type (struct (field (mut (ref null 0))) (field i32) (field (mut (ref null 1))) (field (mut i32))))"
    "(tag (param anyref))"
    "(func (param i32 i32 (ref null 1) i32) (result (ref 1))" /* A character, its count, the left part, a length. */
    "  (struct.new 1 (array.new 0 (local.get 0) (local.get 1)) (i32.const 1) (local.get 2) (local.get 3)))"
    "(func (export \"joined\") (param i32)"
    "  (throw 0 (call 0 (i32.const 98) (i32.const 1)"
    "    (call 0 (i32.const 97) (i32.const 2) (ref.null 1) (i32.const 2)) (local.get 0))))"
    "(func (export \"surrogates\")"
    "  (throw 0 (call 0 (i32.const 0xde00) (i32.const 1)"
    "    (call 0 (i32.const 0xd83d) (i32.const 1) (ref.null 1) (i32.const 1)) (i32.const 2))))"
    "(func (export \"blank\") (throw 0 (struct.new_default 1)))"
    "(func (export \"endless\") (local (ref 1))"
    "  (local.set 0 (call 0 (i32.const 0) (i32.const 0) (ref.null 1) (i32.const 0)))"
    "  (struct.set 1 2 (local.get 0) (local.get 0)) (throw 0 (local.get 0)))";

static void the_pieces_of_a_rope_are_joined(void **state)
{
    (void)state;
    struct guest *guest = guest_start("", source);
    struct value length = value_i32(3);
    assert_fault(guest, guest_try_call(guest, "joined", &length, 1), FAULT_EXCEPTION, "tag0(\"aab\")");
    assert_fault(guest, guest_try_call(guest, "surrogates", NULL, 0), FAULT_EXCEPTION, "tag0(\"\xf0\x9f\x98\x80\")");
    guest_close(guest);
}

static void what_only_looks_like_a_rope_shows_as_a_struct(void **state)
{
    (void)state;
    struct guest *guest = guest_start("", source);
    static const int32_t wrong_lengths[] = {0, 1, 2, 4, -1};
    for (size_t i = 0; i < COUNT_OF(wrong_lengths); i++) {
        struct value length = value_i32(wrong_lengths[i]);
        assert_fault(guest, guest_try_call(guest, "joined", &length, 1), FAULT_EXCEPTION, "struct1{\"b\", 1, \"aa\", ");
    }
    assert_fault(guest, guest_try_call(guest, "blank", NULL, 0), FAULT_EXCEPTION, "struct1{null, 0, null, 0}");
    assert_fault(guest, guest_try_call(guest, "endless", NULL, 0), FAULT_EXCEPTION, "struct1{...}");
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pieces_of_a_rope_are_joined),
        cmocka_unit_test(what_only_looks_like_a_rope_shows_as_a_struct),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
