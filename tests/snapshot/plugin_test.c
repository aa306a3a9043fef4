/* What plug-ins do to a durable instance. */
#include "runtime/imports/plugin.h"
#include "tests/support/saving.h"

#include <sys/random.h>

enum action {
    SET_FIELD,
    SET_ELEMENT,
    WRITE_PINNED,
    WRITE_MEMORY,
    WRITE_BY_KERNEL,
    BORROW,
    KEEP_HANDLE,
    KEEP_PIN,
    LOOK_AT_HANDLE
};

static tenure_ref kept;

static int32_t act(tenure_call *call, int32_t action, tenure_ref box, tenure_ref bytes)
{
    size_t size;
    switch (action) {
    case SET_FIELD: return tenure_struct_set(call, box, 0, (tenure_value){.i32 = 1});
    case SET_ELEMENT: return tenure_array_set(call, bytes, 600, (tenure_value){.i32 = 2});
    case WRITE_PINNED:
        ((uint8_t *)tenure_array_pin(call, bytes, &size))[1999] = 4;
        tenure_array_unpin(call, bytes);
        return true;
    case WRITE_MEMORY: *(uint8_t *)tenure_memory(call, 9000, 1) = 8; return true;
    case WRITE_BY_KERNEL: return getrandom(tenure_memory(call, 20470, 20), 20, 0) == 20;
    case BORROW: tenure_global_free(call, tenure_global_new(call, box)); return true;
    case KEEP_HANDLE: kept = tenure_global_new(call, box); return true;
    case KEEP_PIN: return tenure_array_pin(call, bytes, &size) != NULL;
    default: return tenure_kind_of(call, kept);
    }
}

static const char source[] =
    "(type $box (struct (field (mut i32)))) (type $bytes (array (mut i8)))"
    "(import \"test\" \"act\" (func $act (param i32 anyref anyref) (result i32))) (memory 1)"
    "(global $box (ref $box) (struct.new_default $box))"
    "(global $bytes (ref $bytes) (array.new_default $bytes (i32.const 2000)))"
    "(func (export \"act\") (param i32) (result i32) (call $act (local.get 0) (global.get $box) (global.get $bytes)))"
    "(func (export \"sum\") (result i32) (i32.add (struct.get $box 0 (global.get $box)) (i32.load (i32.const 9000)))"
    "  (i32.add (array.get_u $bytes (global.get $bytes) (i32.const 600)))"
    "  (i32.add (array.get_u $bytes (global.get $bytes) (i32.const 1999))))";

static struct guest *start(struct buffer *state)
{
    struct guest *guest = guest_open("gc.verify=true");
    guest_make_durable(guest, bytes_of_string(source));
    guest_save(guest, state);
    return guest;
}

static void its_writes_are_saved(void **unused)
{
    (void)unused;
    struct buffer state = {0};
    struct guest *guest = start(&state);
    for (enum action action = SET_FIELD; action <= BORROW; action++) {
        assert_true(guest_call(guest, "act", action));
        assert_int_equal(guest_save(guest, &state), action == BORROW ? SAVED_NOTHING : SAVED_CHANGES);
    }
    guest_restore(guest, buffer_bytes(&state));
    assert_int_equal(guest_call(guest, "sum", 0), 15);
    buffer_free(&state);
    guest_close(guest);
}

static void what_it_keeps_fails_the_call(void **unused)
{
    (void)unused;
    struct buffer state = {0};
    struct guest *guest = start(&state);
    for (enum action action = KEEP_HANDLE; action <= KEEP_PIN; action++) {
        guest_call(guest, "act", action);
        bool is_saved =
            instance_save(guest->thread, guest->instance, false, &state, &(enum saved_record){0}, &guest->fault);
        assert_fault(guest, is_saved, FAULT_PRECONDITION, "plug-in still holds");
        guest_restore(guest, buffer_bytes(&state));
    }
    assert_int_equal(guest_call(guest, "act", LOOK_AT_HANDLE), TENURE_NULL);
    buffer_free(&state);
    guest_close(guest);
}

int main(void)
{
    static const struct tenure_function functions[] = {TENURE_FUNCTION("test", "act", "irr:i", act, 0)};
    static const struct tenure_plugin plugin = {TENURE_ABI_VERSION, functions, COUNT_OF(functions)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(its_writes_are_saved),
        cmocka_unit_test(what_it_keeps_fails_the_call),
    };
    struct fault fault;
    return plugin_add(&plugin, &fault) ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
