/* The table of handles of each component instance. */
#include "runtime/component/run/store.h"

static bool grow(struct store *store, struct instance_state *state, uint32_t index)
{
    if (index > COMPONENT_MAX_HANDLES)
        return store_trap(store, "a component instance has more than the limit of %d handles", COMPONENT_MAX_HANDLES);
    uint32_t capacity = 16;
    while (capacity <= index)
        capacity *= 2;
    struct handle *handles = store_alloc(store, capacity * sizeof *handles);
    if (!handles)
        return false;
    if (state->handles)
        memcpy(handles, state->handles, state->handle_count * sizeof *handles);
    budget_free(state->handles);
    state->handles = handles;
    state->handle_capacity = capacity;
    return true;
}

bool handles_reach(struct store *store, uint32_t instance, uint32_t index)
{
    struct instance_state *state = &store->instances[instance];
    if (index >= state->handle_capacity && !grow(store, state, index))
        return false;
    state->handle_count = MAX(state->handle_count, index + 1);
    return true;
}

static void set(struct store *store, uint32_t instance, uint32_t index, struct handle handle)
{
    struct handle *entry = &store->instances[instance].handles[index];
    if (store->is_durable && !entry->is_changed)
        saving_note_change(store, instance, index);
    *entry = handle;
    entry->is_changed = true;
}

uint32_t handles_add(struct store *store, uint32_t instance, struct handle handle)
{
    struct instance_state *state = &store->instances[instance];
    uint32_t index = state->first_free ? state->first_free : state->handle_count;
    if (state->first_free)
        state->first_free = state->handles[index].representation;
    else if (!handles_reach(store, instance, index))
        return 0;
    set(store, instance, index, handle);
    return index;
}

struct handle *handles_get_any(struct store *store, uint32_t instance, uint32_t index)
{
    const struct instance_state *state = &store->instances[instance];
    if (index != 0 && index < state->handle_count && state->handles[index].kind != HANDLE_FREE)
        return &state->handles[index];
    store_trap(store, "unknown handle index %u", index);
    return NULL;
}

struct handle *handles_get(struct store *store, uint32_t instance, uint32_t index, enum handle_kind kind)
{
    static const char *const names[] = {
        [HANDLE_RESOURCE] = "resource",         [HANDLE_SUBTASK] = "subtask",
        [HANDLE_READABLE_END] = "readable end", [HANDLE_WRITABLE_END] = "writable end",
        [HANDLE_WAITABLE_SET] = "waitable set",
    };
    struct handle *handle = handles_get_any(store, instance, index);
    if (!handle || handle->kind == kind)
        return handle;
    store_trap(store, "handle index %u used with the wrong type, expected a %s but found a %s", index, names[kind],
               names[handle->kind]);
    return NULL;
}

static const char *origin_of(const struct resource_definition *resource)
{
    return resource->instance == CANON_NONE ? "host" : "guest";
}

struct handle *handles_get_resource(struct store *store, uint32_t instance, uint32_t index,
                                    const struct resource_definition *resource)
{
    struct handle *handle = handles_get(store, instance, index, HANDLE_RESOURCE);
    if (!handle || handle->resource == resource)
        return handle;
    store_trap(store,
               "handle index %u used with the wrong type, expected %s-defined resource but found a different "
               "%s-defined resource",
               index, origin_of(resource), origin_of(handle->resource));
    return NULL;
}

void handles_remove(struct store *store, uint32_t instance, uint32_t index)
{
    struct instance_state *state = &store->instances[instance];
    set(store, instance, index, (struct handle){.kind = HANDLE_FREE, .representation = state->first_free});
    state->first_free = index;
}

bool handles_take_resource(struct store *store, uint32_t instance, uint32_t index,
                           const struct resource_definition *resource, struct handle *taken)
{
    const struct handle *handle = handles_get_resource(store, instance, index, resource);
    if (!handle)
        return false;
    if (handle->lends)
        return store_trap(store, "cannot remove owned resource while borrowed");
    *taken = *handle;
    handles_remove(store, instance, index);
    return true;
}
