/* The host's ends of streams and futures. */
#include "runtime/component/channel.h"
#include "runtime/component/run/ends.h"
#include "runtime/component/run/transfer.h"

struct channel *channel_open(struct host_call *call, const struct component_type *type)
{
    return channel_new(call->store, type, HELD_BY_HOST);
}

struct component_value channel_give(struct channel *channel)
{
    channel->ends[READER].holder = HELD_BY_GUEST;
    channel->is_wanted = false;
    return (struct component_value){.channel = channel};
}

struct channel *channel_take(struct component_value value)
{
    value.channel->ends[READER].holder = HELD_BY_HOST;
    return value.channel;
}

uint32_t channel_demand(const struct channel *channel)
{
    const struct channel_end *reader = &channel->ends[READER];
    if (channel->pending != reader)
        return !channel->pending && channel->is_wanted ? COMPONENT_MAX_LIST_SIZE : 0;
    /* A read of nothing waits until there is something. */
    return reader->length == 0 ? 1 : end_remaining(reader);
}

bool channel_is_abandoned(const struct channel *channel)
{
    return channel->ends[READER].holder == HELD_BY_NOBODY;
}

struct host_call channel_builder(const struct host_call *call, struct channel *channel)
{
    assert(channel->pending != &channel->ends[WRITER]);
    arena_close(&channel->arena);
    struct host_call builder = *call;
    builder.arena = &channel->arena;
    return builder;
}

void channel_send(struct host_call *call, struct channel *channel, struct component_value items)
{
    struct channel_end *writer = &channel->ends[WRITER];
    assert(channel->pending != writer);
    if (!store_is_sound(call->store))
        return;
    channel->sent = items;
    channel->is_wanted = false;
    writer->length = items.count;
    writer->progress = 0;
    call->store->has_progressed = true;
    if (channel_is_abandoned(channel)) {
        channel_discard_sent(channel);
        return;
    }
    while (end_remaining(writer) > 0 && channel->pending != writer)
        if (!channel_rendezvous(channel, writer))
            return;
}

void channel_close_writer(struct channel *channel)
{
    channel_release_end(channel, WRITER);
}

/* The writer, if it has items to offer. One that only asks whether anybody reads is told so. */
static const struct channel_end *offering_writer(struct channel *channel)
{
    const struct channel_end *writer = channel->pending;
    if (writer && end_remaining(writer) > 0)
        return writer;
    if (writer)
        channel_complete_pending(channel, COPY_COMPLETED);
    channel->store->has_progressed |= !channel->is_wanted;
    channel->is_wanted = true;
    return NULL;
}

struct bytes channel_peek(struct channel *channel)
{
    const struct channel_end *writer = offering_writer(channel);
    if (!writer)
        return (struct bytes){0};
    return (struct bytes){(writer->options ? writer->memory : channel->sent.data) + writer->progress,
                          end_remaining(writer)};
}

void channel_consume(struct channel *channel, size_t size)
{
    if (size == 0)
        return;
    channel->store->has_progressed = true;
    channel_advance_pending(channel, size);
}

static bool read_item(struct host_call *call, struct channel *channel, const struct channel_end *writer,
                      struct component_value *item)
{
    const struct component_type *type = channel->type->element;
    size_t offset = (size_t)writer->progress * type->size;
    struct transfer transfer = {call->store, writer->options, call->arena, .is_for_host = true};
    if (writer->options)
        return lift_at(&transfer, type, writer->memory + offset, item);
    if (type_is_number(type))
        return lift_at(&transfer, type, (uint8_t *)channel->sent.data + offset, item);
    *item = channel->sent.items[writer->progress];
    return true;
}

bool channel_receive(struct host_call *call, struct channel *channel, struct component_value *item)
{
    const struct channel_end *writer = offering_writer(channel);
    *item = NO_VALUE;
    if (!writer || (channel->type->element && !read_item(call, channel, writer, item)))
        return false;
    channel_consume(channel, 1);
    return true;
}

bool channel_has_ended(const struct channel *channel)
{
    return channel_is_broken(channel, READER);
}

void channel_close_reader(struct channel *channel)
{
    channel_release_end(channel, READER);
}
