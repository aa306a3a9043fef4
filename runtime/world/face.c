#include "runtime/world/face.h"

#include "base/text.h"
#include "base/utf8.h"
#include "runtime/wasi/files.h"

void face_block(struct host_call *call)
{
    wasi_files(face_wasi(call), call->thread);
    vm_block(call->thread);
}

void face_unblock(struct host_call *call)
{
    vm_unblock(call->thread);
}

bool face_stop(struct host_call *call)
{
    if (thread_check_interruption(call->thread))
        thread_fail(call->thread, FAULT_CANCELLED, "the call was stopped");
    return false;
}

/* ---- Memory */

void *face_alloc(struct host_call *call, size_t size)
{
    struct budget *budget = face_wasi(call)->resources.budget;
    void *memory = budget_alloc(budget, size);
    if (!memory && vm_make_room(call->thread, MEMORY_INSTANCES, size + KIB))
        memory = budget_alloc(budget, size);
    if (!memory)
        thread_out_of_memory(call->thread);
    return memory;
}

char *face_copy_text(struct host_call *call, struct bytes text)
{
    char *copy = face_alloc(call, text.size + 1);
    return copy && text.size ? memcpy(copy, text.data, text.size) : copy;
}

bool face_reserve(struct host_call *call, struct buffer *buffer, size_t size)
{
    buffer->budget = face_wasi(call)->resources.budget;
    if (size == 0 || buffer_reserve(buffer, size))
        return true;
    buffer->failed = !vm_make_room(call->thread, MEMORY_INSTANCES, 2 * (buffer->size + size) + KIB);
    return buffer_reserve(buffer, size) ? true : thread_out_of_memory(call->thread);
}

/* ---- Resources */

static struct component_value add(struct host_call *call, const struct resource_type *type, void *object)
{
    struct resource_table *table = &face_wasi(call)->resources;
    if (table->first_free == NO_HANDLE && table->size == table->capacity)
        vm_make_room(call->thread, MEMORY_INSTANCES, sizeof *table->entries * 2 * table->capacity + KIB);
    uint32_t handle = resource_table_add(table, type, object);
    if (handle == NO_HANDLE)
        thread_out_of_memory(call->thread);
    return value_of_number(handle);
}

struct component_value face_add(struct host_call *call, const struct resource_type *type, void *object)
{
    return object ? add(call, type, object) : value_of_number(NO_HANDLE);
}

struct component_value face_add_flags(struct host_call *call, const struct resource_type *type, uint32_t flags)
{
    struct component_value handle = add(call, type, NULL);
    if (handle.number != NO_HANDLE)
        resource_table_get(&face_wasi(call)->resources, handle.number)->flags = flags;
    return handle;
}

struct resource *face_resource(struct host_call *call, struct component_value handle, const struct resource_type *type)
{
    struct resource *resource = resource_table_get(&face_wasi(call)->resources, handle.number);
    if (resource && resource->type == type)
        return resource;
    thread_fail(call->thread, FAULT_TRAP, "the resource was closed when its instance was saved");
    return NULL;
}

void *face_object(struct host_call *call, struct component_value handle, const struct resource_type *type)
{
    const struct resource *resource = face_resource(call, handle, type);
    return resource ? resource->object : NULL;
}

void face_drop(struct wasi *wasi, uint32_t handle)
{
    if (handle >= WASI_STANDARD_STREAMS)
        resource_table_remove(&wasi->resources, handle);
}

struct component_value face_call_method(struct host_call *call, const struct component_value *arguments)
{
    const struct method *method = call->closure;
    void *self = face_object(call, arguments[0], method->type);
    return self ? method->body(call, self, arguments + 1) : NO_VALUE;
}

struct component_value face_call_consumer(struct host_call *call, const struct component_value *arguments)
{
    struct component_value result = face_call_method(call, arguments);
    face_drop(face_wasi(call), arguments[0].number);
    return result;
}

/* ---- Values */

struct component_value face_bare_case(uint32_t tag)
{
    static const struct component_value nones[2], payload = {.items = nones, .tag = TAG_NONE};
    return (struct component_value){.items = &payload, .tag = tag};
}

struct component_value face_named_case(const struct component_type *type, const char *name)
{
    struct bytes wanted = bytes_of_string(name);
    for (uint32_t tag = 0; tag < type->count; tag++)
        if (bytes_equal(type->members[tag].name, wanted))
            return face_bare_case(tag);
    UNREACHABLE();
}

struct component_value face_error(struct host_call *call, const char *name)
{
    return host_case(call, TAG_ERR, face_named_case(payload_type(call->type->element, TAG_ERR), name));
}

struct component_value face_text(struct host_call *call, struct bytes text)
{
    if (utf8_is_valid(text))
        return value_of_bytes(text);
    char *copy = host_alloc(call, text.size + 1);
    if (!copy)
        return NO_VALUE;
    text_copy(copy, text.size + 1, text);
    return value_of_bytes(bytes_of_string(copy));
}
