/* The built-ins of streams and futures. */
#include "runtime/component/run/ends.h"
#include "runtime/component/run/transfer.h"

static enum side side_of(const struct canon *canon)
{
    return canon_forms[canon->opcode].traits & IS_READER ? READER : WRITER;
}

uint32_t conduit_add_handle(struct conduit *conduit, enum side side, uint32_t instance)
{
    struct waitable *waitable = &conduit->ends[side].waitable;
    conduit->ends[side].instance = instance;
    waitable->index =
        handles_add(conduit->store, instance, (struct handle){handle_kind_of(side), .waitable = waitable});
    return waitable->index;
}

static struct conduit *find_conduit(struct store *store, uint32_t instance, uint32_t index, enum side side,
                                    const struct component_type *type)
{
    const struct handle *handle = handles_get(store, instance, index, handle_kind_of(side));
    if (!handle)
        return NULL;
    struct conduit *conduit =
        CONTAINER_OF(CONTAINER_OF(handle->waitable, struct conduit_end, waitable) - side, struct conduit, ends);
    if (types_are_equal(conduit->type, type))
        return conduit;
    store_trap(store, "handle index %u used with the wrong type, which is another stream or future", index);
    return NULL;
}

/* Why an end that is done cannot be used. */
static const char *explain_done(const struct conduit *conduit, enum side side)
{
    if (conduit->type->kind == TYPE_FUTURE)
        return side == READER ? "after previous read succeeded"
                              : "after previous write succeeded or readable end dropped";
    return side == READER ? "after being notified that the writable end dropped"
                          : "after being notified that the readable end dropped";
}

struct conduit *conduit_lift(struct store *store, uint32_t instance, uint32_t index, const struct component_type *type)
{
    struct conduit *conduit = find_conduit(store, instance, index, READER, type);
    if (!conduit)
        return NULL;
    const struct conduit_end *end = &conduit->ends[READER];
    const char *kind = type_kind_name(type->kind);
    if (end->state == END_DONE)
        store_trap(store, "cannot lift %s %s", kind, explain_done(conduit, READER));
    else if (end->state == END_COPYING)
        store_trap(store, "cannot remove busy %s", kind);
    else if (end->waitable.set)
        store_trap(store, "cannot lift %s while it's in a waitable set", kind);
    else
        handles_remove(store, instance, index);
    conduit->ends[READER].waitable.index = 0;
    return store_is_sound(store) ? conduit : NULL;
}

bool conduit_builtin_new(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct conduit *conduit = conduit_new(store, canon->type, HELD_BY_GUEST);
    uint64_t reader = conduit ? conduit_add_handle(conduit, READER, canon->options.instance) : 0;
    uint64_t writer = reader ? conduit_add_handle(conduit, WRITER, canon->options.instance) : 0;
    flat[0] = reader | writer << 32;
    return writer;
}

static bool set_buffer(struct store *store, const struct canon *canon, struct conduit_end *end, struct range buffer)
{
    const struct component_type *element = canon->type->element;
    if (buffer.length > COMPONENT_MAX_LIST_SIZE)
        return store_trap(store, "a stream's buffer has more than the limit of %d items", COMPONENT_MAX_LIST_SIZE);
    end->options = &canon->options;
    end->length = buffer.length;
    end->progress = 0;
    if (!element || buffer.length == 0)
        return true;
    end->memory = transfer_range(&(struct transfer){store, &canon->options}, buffer.address,
                                 (uint64_t)buffer.length * element->size, element->alignment, ADAPTER_TRAP_LIST_BOUNDS);
    return end->memory;
}

bool conduit_builtin_copy(struct store *store, const struct canon *canon, uint64_t *flat)
{
    enum side side = side_of(canon);
    struct conduit *conduit = find_conduit(store, canon->options.instance, flat[0], side, canon->type);
    if (!conduit)
        return false;
    struct conduit_end *end = &conduit->ends[side];
    if (end->state == END_DONE)
        return store_trap(store, "cannot %s %s %s", side == READER ? "read from" : "write to",
                          type_kind_name(canon->type->kind), explain_done(conduit, side));
    if (end->state == END_COPYING)
        return store_trap(store, "cannot have concurrent operations active on a future/stream");
    struct range buffer = {flat[1], canon->type->kind == TYPE_FUTURE ? 1 : flat[2]};
    if (!waitable_check_use(store, &end->waitable, canon->options.is_async) || !set_buffer(store, canon, end, buffer))
        return false;
    end->state = END_COPYING;
    if (!conduit_rendezvous(conduit, end))
        return false;
    if (!end->waitable.has_event && conduit->ends[!side].holder == HELD_BY_HOST)
        host_advance(store);
    if (!store_is_sound(store) || (!canon->options.is_async && !waitable_await(store, &end->waitable)))
        return false;
    flat[0] = end->waitable.has_event ? waitable_take_event(store, &end->waitable).payload : BLOCKED;
    return true;
}

/* No copy is ever half done, so this never has to wait. */
bool conduit_builtin_cancel(struct store *store, const struct canon *canon, uint64_t *flat)
{
    enum side side = side_of(canon);
    struct conduit *conduit = find_conduit(store, canon->options.instance, flat[0], side, canon->type);
    if (!conduit)
        return false;
    struct conduit_end *end = &conduit->ends[side];
    if (end->state != END_COPYING)
        return store_trap(store, "cannot cancel a read or write that is not under way");
    if (!waitable_check_use(store, &end->waitable, canon->options.is_async))
        return false;
    if (conduit->pending == end)
        conduit_complete_pending(conduit, COPY_CANCELLED);
    flat[0] = waitable_take_event(store, &end->waitable).payload;
    return true;
}

bool conduit_builtin_drop(struct store *store, const struct canon *canon, uint64_t *flat)
{
    enum side side = side_of(canon);
    struct conduit *conduit = find_conduit(store, canon->options.instance, flat[0], side, canon->type);
    if (!conduit)
        return false;
    struct conduit_end *end = &conduit->ends[side];
    if (side == WRITER && canon->type->kind == TYPE_FUTURE && end->state != END_DONE)
        return store_trap(store, "cannot drop future write end without first writing a value");
    if (end->state == END_COPYING)
        return store_trap(store, "cannot %s busy %s", side == READER ? "remove" : "drop",
                          type_kind_name(canon->type->kind));
    waitable_join(store, &end->waitable, NULL);
    handles_remove(store, canon->options.instance, flat[0]);
    end->waitable.index = 0;
    conduit_release_end(conduit, side);
    return true;
}
