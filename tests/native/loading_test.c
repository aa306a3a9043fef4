/* Loading plug-ins, and the example. */
#include "runtime/imports/plugin.h"
#include "tests/support/guest.h"

static void the_example_hashes_arrays_and_memory(void **state)
{
    (void)state;
    static const char abc_digest[] = "\xba\x78\x16\xbf\x8f\x01\xcf\xea\x41\x41\x40\xde\x5d\xae\x22\x23"
                                     "\xb0\x03\x61\xa3\x96\x17\x7a\x9c\xb4\x10\xff\x61\xf2\x00\x15\xad";
    struct fault fault;
    assert_true(plugin_load(EXAMPLE_PLUGIN, &fault));
    struct guest *guest = guest_start(
        "", "(type $bytes (array i8))"
            "(import \"sha256\" \"of_array\" (func $of_array (param (ref null $bytes)) (result (ref $bytes))))"
            "(import \"sha256\" \"of_memory\" (func $of_memory (param i32 i32 i32)))"
            "(memory 1) (data (i32.const 0) \"abc\") (data $abc \"abc\")"
            "(func (export \"array\") (result (ref $bytes))"
            "  (call $of_array (array.new_data $bytes $abc (i32.const 0) (i32.const 3))))"
            "(func (export \"null\") (drop (call $of_array (ref.null $bytes))))"
            "(func (export \"memory\") (param $to i32) (result i32)"
            "  (call $of_memory (i32.const 0) (i32.const 3) (local.get $to)) (i32.load (local.get $to)))");
    struct bytes digest;
    assert_true(guest_try_call(guest, "array", NULL, 0));
    assert_true(value_bytes(guest->results[0], &digest));
    assert_true(bytes_equal(digest, (struct bytes){(const uint8_t *)abc_digest, 32}));
    assert_int_equal((uint32_t)guest_call(guest, "memory", 65536 - 32), 0xbf1678ba);
    assert_fault(guest, guest_try_call(guest, "memory", (struct value[]){value_i32(65536 - 31)}, 1), FAULT_TRAP,
                 "sha256.of_memory: out of bounds");
    assert_fault(guest, guest_try_call(guest, "null", NULL, 0), FAULT_TRAP, "expected an array, but got null");
    assert_fault(guest, guest_try_load(guest, "(import \"sha256\" \"of_memory\" (func (param i32)))"), FAULT_UNLINKABLE,
                 "of_memory");
    guest_close(guest);

    assert_false(plugin_load(EXAMPLE_PLUGIN, &fault));
    assert_non_null(strstr(fault.message, "sha256.of_array is defined twice"));
}

static void nothing(void)
{
}

static const char *refuse(void)
{
    return "no licence";
}

static void expect_refusal(struct tenure_plugin plugin, const char *message)
{
    struct fault fault;
    assert_false(plugin_add(&plugin, &fault));
    if (!strstr(fault.message, message))
        fail_msg("\"%s\" lacks \"%s\"", fault.message, message);
}

static void a_faulty_plugin_is_refused_with_the_reason(void **state)
{
    (void)state;
    static const struct {
        struct tenure_function function;
        const char *message;
    } cases[] = {
        {{"m", "f", "ii", nothing, 0}, "m.f needs a signature"},
        {{"m", "f", "i:x", nothing, 0}, "m.f needs a signature"},
        {{"m", "f", NULL, nothing, 0}, "m.f needs a signature"},
        {{"m", NULL, ":", nothing, 0}, "lacks a module or a name"},
        {{"m", "f", ":", NULL, 0}, "has no address"},
        {{"m", "f", ":", nothing, 4}, "unknown flags"},
        {{"m", "f", ":", nothing, TENURE_LEAF | TENURE_SYNCHRONIZED}, "both leaf and synchronized"},
        {{"tenure", "gc", ":", nothing, 0}, "tenure.gc is defined twice"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal((struct tenure_plugin){TENURE_ABI_VERSION, &cases[i].function, 1, NULL}, cases[i].message);
    expect_refusal((struct tenure_plugin){.abi_version = 99}, "built for version 99");
    expect_refusal((struct tenure_plugin){.abi_version = TENURE_ABI_VERSION, .initialize = refuse}, "no licence");

    struct fault fault;
    assert_false(plugin_load("libm.so.6", &fault));
    assert_string_equal(fault.message, "cannot load the plug-in libm.so.6: it has no TENURE_PLUGIN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_example_hashes_arrays_and_memory),
        cmocka_unit_test(a_faulty_plugin_is_refused_with_the_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
