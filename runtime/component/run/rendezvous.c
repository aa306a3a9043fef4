/* What happens when the two ends of a channel meet, whoever holds them. */
#include "runtime/component/run/ends.h"
#include "runtime/component/run/transfer.h"

static struct channel *channel_of(struct channel_end *end)
{
    return CONTAINER_OF(end - end->side, struct channel, ends);
}

static struct event deliver_event(struct store *store, struct waitable *waitable)
{
    (void)store;
    struct channel_end *end = CONTAINER_OF(waitable, struct channel_end, waitable);
    struct channel *channel = channel_of(end);
    if (channel->pending == end)
        channel->pending = NULL;
    if (channel->type->kind == TYPE_FUTURE) {
        end->state = end->result == COPY_CANCELLED ? END_IDLE : END_DONE;
        return (struct event){EVENT_FUTURE_READ + end->side, waitable->index, end->result};
    }
    end->state = end->result == COPY_DROPPED ? END_DONE : END_IDLE;
    return (struct event){EVENT_STREAM_READ + end->side, waitable->index, end->result | end->progress << 4};
}

struct channel *channel_new(struct store *store, const struct component_type *type, enum holder holder)
{
    struct channel *channel = store_alloc(store, sizeof *channel);
    if (!channel)
        return NULL;
    *channel = (struct channel){.store = store, .type = type, .arena = arena_open(store->budget)};
    for (int side = READER; side <= WRITER; side++)
        channel->ends[side] = (struct channel_end){{deliver_event}, side, holder};
    list_append(&store->channels, &channel->link);
    return channel;
}

bool channel_is_broken(const struct channel *channel, enum side side)
{
    const struct channel_end *other = &channel->ends[!side];
    return other->holder == HELD_BY_NOBODY && channel->pending != other;
}

static void notify(struct channel *channel, struct channel_end *end, enum copy_result result)
{
    end->result = result;
    if (end->options)
        waitable_post(channel->store, &end->waitable);
}

void channel_complete_pending(struct channel *channel, enum copy_result result)
{
    struct channel_end *end = channel->pending;
    channel->pending = NULL;
    notify(channel, end, result);
}

/* A guest's buffer stays pending until it hears of the progress, so that more can be copied meanwhile. */
void channel_advance_pending(struct channel *channel, uint32_t count)
{
    struct channel_end *end = channel->pending;
    end->progress += count;
    if (end->options ? channel->type->kind == TYPE_FUTURE : end_remaining(end) == 0)
        channel_complete_pending(channel, COPY_COMPLETED);
    else
        notify(channel, end, COPY_COMPLETED);
}

static uint8_t *next_item(const struct channel_end *end, const struct component_type *type)
{
    return end->memory + (size_t)end->progress * type->size;
}

/* The reader is a guest. */
static bool copy_items(struct channel *channel, uint32_t count)
{
    const struct component_type *type = channel->type->element;
    const struct channel_end *reader = &channel->ends[READER], *writer = &channel->ends[WRITER];
    if (!type)
        return true;
    struct transfer to = {channel->store, reader->options};
    if (!writer->options)
        return lower_items(&to, type, channel->sent, writer->progress, count, next_item(reader, type));
    struct scratch scratch;
    struct transfer from = {channel->store, writer->options, scratch_open(&scratch, channel->store)};
    struct component_value items;
    bool is_copied = lift_items(&from, type, next_item(writer, type), count, &items) &&
                     lower_items(&to, type, items, 0, count, next_item(reader, type));
    scratch_close(&scratch, channel->store);
    return is_copied;
}

/* Within one memory, lowering an item could overwrite what a later one is lifted from. */
static bool check_instances(struct channel *channel)
{
    const struct canon_options *reader = channel->ends[READER].options, *writer = channel->ends[WRITER].options;
    const struct component_type *element = channel->type->element;
    return !writer || reader->instance != writer->instance || !element || type_is_number(element) ||
           store_trap(channel->store,
                      "cannot read from and write to intra-component %s with items that are not numbers",
                      type_kind_name(channel->type->kind));
}

bool channel_rendezvous(struct channel *channel, struct channel_end *end)
{
    struct channel_end *pending = channel->pending;
    if (channel_is_broken(channel, end->side)) {
        notify(channel, end, COPY_DROPPED);
        return true;
    }
    if (pending && !check_instances(channel))
        return false;
    if (pending && end_remaining(pending) > 0) {
        uint32_t count = MIN(end_remaining(pending), end_remaining(end));
        if (count > 0 && !copy_items(channel, count))
            return false;
        if (count > 0)
            channel_advance_pending(channel, count);
        end->progress += count;
        notify(channel, end, COPY_COMPLETED);
    } else if (pending && end->side == WRITER && end->length == 0 && pending->length == 0) {
        /* Each only asks whether the other is there. The writer gives way, so that they do not take turns for ever. */
        notify(channel, end, COPY_COMPLETED);
    } else {
        if (pending)
            channel_complete_pending(channel, COPY_COMPLETED);
        channel->pending = end;
    }
    return true;
}

static void free_if_unheld(struct channel *channel)
{
    if (channel->ends[READER].holder != HELD_BY_NOBODY || channel->ends[WRITER].holder != HELD_BY_NOBODY)
        return;
    list_remove(&channel->link);
    arena_close(&channel->arena);
    budget_free(channel);
}

void channel_discard_sent(struct channel *channel)
{
    struct channel_end *writer = &channel->ends[WRITER];
    const struct component_type *element = channel->type->element;
    for (; element && element->traits & HAS_HANDLES && writer->progress < writer->length; writer->progress++)
        value_discard(channel->store, element, channel->sent.items[writer->progress]);
}

void channel_release_end(struct channel *channel, enum side side)
{
    struct channel_end *other = &channel->ends[!side];
    if (channel->pending == other) {
        channel_complete_pending(channel, COPY_DROPPED);
        if (!other->options)
            channel_discard_sent(channel);
    }
    channel->ends[side].holder = HELD_BY_NOBODY;
    if (channel->store)
        channel->store->has_progressed = true;
    free_if_unheld(channel);
}

void channel_detach(struct channel *channel)
{
    list_remove(&channel->link);
    channel->store = NULL;
    channel->pending = NULL;
    for (int side = READER; side <= WRITER; side++)
        if (channel->ends[side].holder == HELD_BY_GUEST)
            channel->ends[side].holder = HELD_BY_NOBODY;
    free_if_unheld(channel);
}
