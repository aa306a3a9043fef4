/* What happens when the two ends of a conduit meet, whoever holds them. */
#include "runtime/component/run/ends.h"
#include "runtime/component/run/transfer.h"

static struct conduit *conduit_of(struct conduit_end *end)
{
    return CONTAINER_OF(end - end->side, struct conduit, ends);
}

static struct event deliver_event(struct store *store, struct waitable *waitable)
{
    (void)store;
    struct conduit_end *end = CONTAINER_OF(waitable, struct conduit_end, waitable);
    struct conduit *conduit = conduit_of(end);
    if (conduit->pending == end)
        conduit->pending = NULL;
    if (conduit->type->kind == TYPE_FUTURE) {
        end->state = end->result == COPY_CANCELLED ? END_IDLE : END_DONE;
        return (struct event){EVENT_FUTURE_READ + end->side, waitable->index, end->result};
    }
    end->state = end->result == COPY_DROPPED ? END_DONE : END_IDLE;
    return (struct event){EVENT_STREAM_READ + end->side, waitable->index, end->result | end->progress << 4};
}

struct conduit *conduit_new(struct store *store, const struct component_type *type, enum holder holder)
{
    struct conduit *conduit = store_alloc_apart(store->thread, sizeof *conduit);
    if (!conduit)
        return NULL;
    *conduit = (struct conduit){.store = store, .type = type, .arena = arena_open(store->account.parent)};
    for (int side = READER; side <= WRITER; side++)
        conduit->ends[side] = (struct conduit_end){{deliver_event}, side, holder};
    list_append(&store->conduits, &conduit->link);
    return conduit;
}

bool conduit_is_broken(const struct conduit *conduit, enum side side)
{
    const struct conduit_end *other = &conduit->ends[!side];
    return other->holder == HELD_BY_NOBODY && conduit->pending != other;
}

void conduit_stir(struct conduit *conduit)
{
    for (int side = READER; side <= WRITER; side++)
        if (conduit->ends[side].watcher && conduit->store)
            host_wake(conduit->store, conduit->ends[side].watcher);
}

static void notify(struct conduit *conduit, struct conduit_end *end, enum copy_result result)
{
    end->result = result;
    conduit_stir(conduit);
    if (end->options)
        waitable_post(conduit->store, &end->waitable);
}

void conduit_complete_pending(struct conduit *conduit, enum copy_result result)
{
    struct conduit_end *end = conduit->pending;
    conduit->pending = NULL;
    notify(conduit, end, result);
}

/* A guest's buffer stays pending until it hears of the progress, so that more can be copied meanwhile. */
void conduit_advance_pending(struct conduit *conduit, uint32_t count)
{
    struct conduit_end *end = conduit->pending;
    end->progress += count;
    if (end->options ? conduit->type->kind == TYPE_FUTURE : end_remaining(end) == 0)
        conduit_complete_pending(conduit, COPY_COMPLETED);
    else
        notify(conduit, end, COPY_COMPLETED);
}

static uint8_t *next_item(const struct conduit_end *end, const struct component_type *type)
{
    return end->memory + (size_t)end->progress * type->size;
}

/* The reader is a guest. */
static bool copy_items(struct conduit *conduit, uint32_t count)
{
    const struct component_type *type = conduit->type->element;
    const struct conduit_end *reader = &conduit->ends[READER], *writer = &conduit->ends[WRITER];
    if (!type)
        return true;
    struct transfer to = {conduit->store, reader->options};
    if (!writer->options)
        return lower_items(&to, type, conduit->sent, writer->progress, count, next_item(reader, type));
    struct scratch scratch;
    struct transfer from = {conduit->store, writer->options, scratch_open(&scratch, conduit->store)};
    struct component_value items;
    bool is_copied = lift_items(&from, type, next_item(writer, type), count, &items) &&
                     lower_items(&to, type, items, 0, count, next_item(reader, type));
    scratch_close(&scratch, conduit->store);
    return is_copied;
}

/* Within one memory, lowering an item could overwrite what a later one is lifted from. */
static bool check_instances(struct conduit *conduit)
{
    const struct canon_options *reader = conduit->ends[READER].options, *writer = conduit->ends[WRITER].options;
    const struct component_type *element = conduit->type->element;
    return !writer || reader->instance != writer->instance || !element || type_is_number(element) ||
           store_trap(conduit->store,
                      "cannot read from and write to intra-component %s with items that are not numbers",
                      type_kind_name(conduit->type->kind));
}

bool conduit_rendezvous(struct conduit *conduit, struct conduit_end *end)
{
    struct conduit_end *pending = conduit->pending;
    conduit_stir(conduit);
    if (conduit_is_broken(conduit, end->side)) {
        notify(conduit, end, COPY_DROPPED);
        return true;
    }
    if (pending && !check_instances(conduit))
        return false;
    if (pending && end_remaining(pending) > 0) {
        uint32_t count = MIN(end_remaining(pending), end_remaining(end));
        if (count > 0 && !copy_items(conduit, count))
            return false;
        if (count > 0)
            conduit_advance_pending(conduit, count);
        end->progress += count;
        notify(conduit, end, COPY_COMPLETED);
    } else if (pending && end->side == WRITER && end->length == 0 && pending->length == 0) {
        /* Each only asks whether the other is there. The writer gives way, so that they do not take turns for ever. */
        notify(conduit, end, COPY_COMPLETED);
    } else {
        if (pending)
            conduit_complete_pending(conduit, COPY_COMPLETED);
        conduit->pending = end;
    }
    return true;
}

static void free_if_unheld(struct conduit *conduit)
{
    if (conduit->ends[READER].holder != HELD_BY_NOBODY || conduit->ends[WRITER].holder != HELD_BY_NOBODY)
        return;
    list_remove(&conduit->link);
    arena_close(&conduit->arena);
    budget_free(conduit);
}

void conduit_discard_sent(struct conduit *conduit)
{
    struct conduit_end *writer = &conduit->ends[WRITER];
    const struct component_type *element = conduit->type->element;
    for (; element && element->traits & HAS_HANDLES && writer->progress < writer->length; writer->progress++)
        value_discard(conduit->store, element, conduit->sent.items[writer->progress]);
}

void conduit_release_end(struct conduit *conduit, enum side side)
{
    struct conduit_end *other = &conduit->ends[!side];
    conduit->ends[side].watcher = NULL;
    conduit_stir(conduit);
    if (conduit->pending == other) {
        conduit_complete_pending(conduit, COPY_DROPPED);
        if (!other->options)
            conduit_discard_sent(conduit);
    }
    conduit->ends[side].holder = HELD_BY_NOBODY;
    if (conduit->store)
        conduit->store->has_progressed = true;
    free_if_unheld(conduit);
}

void conduit_detach(struct conduit *conduit)
{
    list_remove(&conduit->link);
    conduit->store = NULL;
    conduit->pending = NULL;
    for (int side = READER; side <= WRITER; side++)
        if (conduit->ends[side].holder == HELD_BY_GUEST)
            conduit->ends[side].holder = HELD_BY_NOBODY;
    free_if_unheld(conduit);
}
