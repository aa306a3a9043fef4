/* The built-ins of streams and futures. */
#include "runtime/component/run/ends.h"
#include "runtime/component/run/transfer.h"

static enum side side_of(const struct canon *canon)
{
    return canon_forms[canon->opcode].traits & IS_READER ? READER : WRITER;
}

uint32_t channel_add_handle(struct channel *channel, enum side side, uint32_t instance)
{
    struct waitable *waitable = &channel->ends[side].waitable;
    channel->ends[side].instance = instance;
    waitable->index =
        handles_add(channel->store, instance, (struct handle){handle_kind_of(side), .waitable = waitable});
    return waitable->index;
}

static struct channel *find_channel(struct store *store, uint32_t instance, uint32_t index, enum side side,
                                    const struct component_type *type)
{
    const struct handle *handle = handles_get(store, instance, index, handle_kind_of(side));
    if (!handle)
        return NULL;
    struct channel *channel =
        CONTAINER_OF(CONTAINER_OF(handle->waitable, struct channel_end, waitable) - side, struct channel, ends);
    if (types_are_equal(channel->type, type))
        return channel;
    store_trap(store, "handle index %u used with the wrong type, which is another stream or future", index);
    return NULL;
}

/* Why an end that is done cannot be used. */
static const char *explain_done(const struct channel *channel, enum side side)
{
    if (channel->type->kind == TYPE_FUTURE)
        return side == READER ? "after previous read succeeded"
                              : "after previous write succeeded or readable end dropped";
    return side == READER ? "after being notified that the writable end dropped"
                          : "after being notified that the readable end dropped";
}

struct channel *channel_lift(struct store *store, uint32_t instance, uint32_t index, const struct component_type *type)
{
    struct channel *channel = find_channel(store, instance, index, READER, type);
    if (!channel)
        return NULL;
    const struct channel_end *end = &channel->ends[READER];
    const char *kind = type_kind_name(type->kind);
    if (end->state == END_DONE)
        store_trap(store, "cannot lift %s %s", kind, explain_done(channel, READER));
    else if (end->state == END_COPYING)
        store_trap(store, "cannot remove busy %s", kind);
    else if (end->waitable.set)
        store_trap(store, "cannot lift %s while it's in a waitable set", kind);
    else
        handles_remove(store, instance, index);
    channel->ends[READER].waitable.index = 0;
    return store_is_sound(store) ? channel : NULL;
}

bool channel_builtin_new(struct store *store, const struct canon *canon, uint64_t *flat)
{
    struct channel *channel = channel_new(store, canon->type, HELD_BY_GUEST);
    uint64_t reader = channel ? channel_add_handle(channel, READER, canon->options.instance) : 0;
    uint64_t writer = reader ? channel_add_handle(channel, WRITER, canon->options.instance) : 0;
    flat[0] = reader | writer << 32;
    return writer;
}

static bool set_buffer(struct store *store, const struct canon *canon, struct channel_end *end, struct range buffer)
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

bool channel_builtin_copy(struct store *store, const struct canon *canon, uint64_t *flat)
{
    enum side side = side_of(canon);
    struct channel *channel = find_channel(store, canon->options.instance, flat[0], side, canon->type);
    if (!channel)
        return false;
    struct channel_end *end = &channel->ends[side];
    if (end->state == END_DONE)
        return store_trap(store, "cannot %s %s %s", side == READER ? "read from" : "write to",
                          type_kind_name(canon->type->kind), explain_done(channel, side));
    if (end->state == END_COPYING)
        return store_trap(store, "cannot have concurrent operations active on a future/stream");
    struct range buffer = {flat[1], canon->type->kind == TYPE_FUTURE ? 1 : flat[2]};
    if (!waitable_check_use(store, &end->waitable, canon->options.is_async) || !set_buffer(store, canon, end, buffer))
        return false;
    end->state = END_COPYING;
    if (!channel_rendezvous(channel, end))
        return false;
    if (!end->waitable.has_event && channel->ends[!side].holder == HELD_BY_HOST)
        host_advance(store);
    if (!store_is_sound(store) || (!canon->options.is_async && !waitable_await(store, &end->waitable)))
        return false;
    flat[0] = end->waitable.has_event ? waitable_take_event(store, &end->waitable).payload : BLOCKED;
    return true;
}

/* No copy is ever half done, so this never has to wait. */
bool channel_builtin_cancel(struct store *store, const struct canon *canon, uint64_t *flat)
{
    enum side side = side_of(canon);
    struct channel *channel = find_channel(store, canon->options.instance, flat[0], side, canon->type);
    if (!channel)
        return false;
    struct channel_end *end = &channel->ends[side];
    if (end->state != END_COPYING)
        return store_trap(store, "cannot cancel a read or write that is not under way");
    if (!waitable_check_use(store, &end->waitable, canon->options.is_async))
        return false;
    if (channel->pending == end)
        channel_complete_pending(channel, COPY_CANCELLED);
    flat[0] = waitable_take_event(store, &end->waitable).payload;
    return true;
}

bool channel_builtin_drop(struct store *store, const struct canon *canon, uint64_t *flat)
{
    enum side side = side_of(canon);
    struct channel *channel = find_channel(store, canon->options.instance, flat[0], side, canon->type);
    if (!channel)
        return false;
    struct channel_end *end = &channel->ends[side];
    if (side == WRITER && canon->type->kind == TYPE_FUTURE && end->state != END_DONE)
        return store_trap(store, "cannot drop future write end without first writing a value");
    if (end->state == END_COPYING)
        return store_trap(store, "cannot %s busy %s", side == READER ? "remove" : "drop",
                          type_kind_name(canon->type->kind));
    waitable_join(store, &end->waitable, NULL);
    handles_remove(store, canon->options.instance, flat[0]);
    end->waitable.index = 0;
    channel_release_end(channel, side);
    return true;
}
