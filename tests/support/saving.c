#include "tests/support/saving.h"

#include <stdio.h>

static void require(const struct guest *guest, bool succeeded)
{
    if (!succeeded)
        fail_msg("%s: %s", fault_kind_name(guest->fault.kind), guest->fault.message);
}

void guest_make_durable(struct guest *guest, struct bytes source)
{
    guest->module = vm_load_durable(guest->thread, source, &guest->fault);
    require(guest, guest->module);
    require(guest, guest_try_instantiate(guest));
}

enum saved_record guest_save(struct guest *guest, struct buffer *state)
{
    size_t before = state->size;
    enum saved_record saved = SAVED_NOTHING;
    require(guest, instance_save(guest->thread, guest->instance, false, state, &saved, &guest->fault));
    assert_int_equal(saved == SAVED_NOTHING, state->size == before);
    if (saved == SAVED_IMAGE)
        buffer_drop_front(state, before);
    return saved;
}

bool guest_try_restore(struct guest *guest, struct bytes state)
{
    if (guest->instance)
        instance_release(guest->thread, guest->instance);
    guest->instance = vm_restore(guest->thread, guest->module, NULL, state, &guest->fault);
    return guest->instance;
}

void guest_restore(struct guest *guest, struct bytes state)
{
    require(guest, guest_try_restore(guest, state));
}

struct buffer read_test_file(const char *path)
{
    struct buffer contents = {0};
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    for (size_t size; (size = fread(buffer_reserve(&contents, KIB), 1, KIB, file));)
        contents.size += size;
    fclose(file);
    return contents;
}
