/* The host's ends of streams and futures. */
#include "runtime/component/conduit.h"
#include "runtime/component/run/ends.h"
#include "runtime/component/run/transfer.h"

struct conduit *conduit_open(struct host_call *call, const struct component_type *type)
{
    return conduit_new(call->store, type, HELD_BY_HOST);
}

struct component_value conduit_give(struct conduit *conduit)
{
    conduit->ends[READER].holder = HELD_BY_GUEST;
    conduit->is_wanted = false;
    return (struct component_value){.conduit = conduit};
}

struct conduit *conduit_take(struct component_value value)
{
    value.conduit->ends[READER].holder = HELD_BY_HOST;
    return value.conduit;
}

static void watch(struct conduit_end *end, struct host_operation *operation)
{
    end->watcher = operation;
    operation->is_watching = true;
}

void conduit_watch_as_writer(struct conduit *conduit, struct host_operation *operation)
{
    watch(&conduit->ends[WRITER], operation);
}

void conduit_watch_as_reader(struct conduit *conduit, struct host_operation *operation)
{
    watch(&conduit->ends[READER], operation);
}

uint32_t conduit_demand(const struct conduit *conduit)
{
    const struct conduit_end *reader = &conduit->ends[READER];
    if (conduit->pending != reader)
        return !conduit->pending && conduit->is_wanted ? COMPONENT_MAX_LIST_SIZE : 0;
    /* A read of nothing waits until there is something. */
    return reader->length == 0 ? 1 : end_remaining(reader);
}

bool conduit_is_abandoned(const struct conduit *conduit)
{
    return conduit->ends[READER].holder == HELD_BY_NOBODY;
}

struct host_call conduit_builder(const struct host_call *call, struct conduit *conduit)
{
    assert(conduit->pending != &conduit->ends[WRITER]);
    arena_close(&conduit->arena);
    struct host_call builder = *call;
    builder.arena = &conduit->arena;
    return builder;
}

void conduit_send(struct host_call *call, struct conduit *conduit, struct component_value items)
{
    struct conduit_end *writer = &conduit->ends[WRITER];
    assert(conduit->pending != writer);
    if (!store_is_sound(call->store))
        return;
    conduit->sent = items;
    conduit->is_wanted = false;
    writer->length = items.count;
    writer->progress = 0;
    call->store->has_progressed = true;
    if (conduit_is_abandoned(conduit)) {
        conduit_discard_sent(conduit);
        return;
    }
    while (end_remaining(writer) > 0 && conduit->pending != writer)
        if (!conduit_rendezvous(conduit, writer))
            return;
}

void conduit_close_writer(struct conduit *conduit)
{
    conduit_release_end(conduit, WRITER);
}

/* The writer, if it has items to offer. One that only asks whether anybody reads is told so. */
static const struct conduit_end *offering_writer(struct conduit *conduit)
{
    const struct conduit_end *writer = conduit->pending;
    if (writer && end_remaining(writer) > 0)
        return writer;
    if (writer)
        conduit_complete_pending(conduit, COPY_COMPLETED);
    if (!conduit->is_wanted) {
        conduit->store->has_progressed = true;
        conduit_stir(conduit);
    }
    conduit->is_wanted = true;
    return NULL;
}

struct bytes conduit_peek(struct conduit *conduit)
{
    const struct conduit_end *writer = offering_writer(conduit);
    if (!writer)
        return (struct bytes){0};
    return (struct bytes){(writer->options ? writer->memory : conduit->sent.data) + writer->progress,
                          end_remaining(writer)};
}

void conduit_consume(struct conduit *conduit, size_t size)
{
    if (size == 0)
        return;
    conduit->store->has_progressed = true;
    conduit_advance_pending(conduit, size);
}

static bool read_item(struct host_call *call, struct conduit *conduit, const struct conduit_end *writer,
                      struct component_value *item)
{
    const struct component_type *type = conduit->type->element;
    size_t offset = (size_t)writer->progress * type->size;
    struct transfer transfer = {call->store, writer->options, call->arena, .is_for_host = true};
    if (writer->options)
        return lift_at(&transfer, type, writer->memory + offset, item);
    if (type_is_number(type))
        return lift_at(&transfer, type, (uint8_t *)conduit->sent.data + offset, item);
    *item = conduit->sent.items[writer->progress];
    return true;
}

bool conduit_receive(struct host_call *call, struct conduit *conduit, struct component_value *item)
{
    const struct conduit_end *writer = offering_writer(conduit);
    *item = NO_VALUE;
    if (!writer || (conduit->type->element && !read_item(call, conduit, writer, item)))
        return false;
    conduit_consume(conduit, 1);
    return true;
}

bool conduit_has_ended(const struct conduit *conduit)
{
    return conduit_is_broken(conduit, READER);
}

void conduit_close_reader(struct conduit *conduit)
{
    conduit_release_end(conduit, READER);
}
