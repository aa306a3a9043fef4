#include "runtime/heap/allocation_failure.h"

#include "base/clock.h"
#include "runtime/heap/collector.h"

enum remedy { REMEDY_YOUNG, REMEDY_CYCLE, REMEDY_FULL };

/* Other threads may take the room that a full collection has made, or it may be in pieces. */
enum { MOST_FULL_COLLECTIONS = 8 };

#define VICTIM_PATIENCE NS_PER_SECOND

/* `census` is the number of the one that left no room. Returns NULL if there may be room by now: a later collection
 * has made some, or the call that held most has ended. */
static struct mutator *choose_victim(struct mutator *self, size_t size, uint64_t census)
{
    struct heap *heap = self->heap;
    if (heap->census.count != census && policy_room(heap) >= policy_room_to_go_on(heap, size))
        return NULL;
    struct mutator *victim = self;
    size_t most = self->held_bytes + size;
    EACH_MUTATOR(mutator, heap) {
        /* One that is on its way out is about to make room. */
        if (mutator->in_call && mutator->condemned)
            return mutator;
        if (mutator->in_call && mutator->held_bytes > most) {
            victim = mutator;
            most = mutator->held_bytes;
        }
    }
    return most < heap->census.most_held ? NULL : victim;
}

static void condemn(struct mutator *victim)
{
    struct heap *heap = victim->heap;
    victim->condemned = true;
    heap->condemned_calls++;
    heap->hooks.stop_call(heap->hooks.context, victim);
}

/* False if the victim does not end, as when it is stuck in native code. */
static bool wait_for_victim(struct mutator *self)
{
    int64_t deadline = clock_now() + VICTIM_PATIENCE;
    mutator_enter_native(self);
    while (self->heap->condemned_calls > 0 && !self->condemned && clock_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 200 * NS_PER_US}, NULL);
    bool has_ended = self->heap->condemned_calls == 0;
    mutator_leave_native(self);
    return has_ended;
}

/* Stops the call that holds most. False if that is this one, with its request. */
static bool stop_largest_call(struct mutator *self, size_t size, uint64_t census)
{
    struct heap *heap = self->heap;
    if (!heap->hooks.stop_call || self->can_do_without)
        return false;
    pause_stop_world(heap, self);
    struct mutator *victim = choose_victim(self, size, census);
    if (victim && victim != self && !victim->condemned)
        condemn(victim);
    safepoint_end(heap);
    if (victim == self)
        return false;
    return victim ? wait_for_victim(self) : true;
}

static bool ask_owner_for_room(struct mutator *mutator, size_t size)
{
    const struct heap_hooks *hooks = &mutator->heap->hooks;
    return hooks->reclaim ? hooks->reclaim(hooks->context, mutator, size) : false;
}

static bool collect_fully(struct mutator *mutator, struct allocation_failure *failure)
{
    struct heap *heap = mutator->heap;
    struct full_collection collection = {.wanted = failure->size};
    uint64_t census = heap->census.count + 1;
    if (!pause_full(heap, mutator, CAUSE_MEMORY_LIMIT, &collection))
        return true;
    if (collection.has_made_room && failure->remedies_tried < REMEDY_FULL + MOST_FULL_COLLECTIONS) {
        failure->remedies_tried++;
        return true;
    }
    if (ask_owner_for_room(mutator, failure->size))
        return true;
    return stop_largest_call(mutator, failure->size, census);
}

static void finish_cycle_and_mix(struct mutator *mutator, size_t size)
{
    struct heap *heap = mutator->heap;
    background_finish_cycle(mutator);
    while (heap->cycle.phase == CYCLE_MIXING && policy_room(heap) < size + REGION_SIZE)
        pause_young(heap, mutator, CAUSE_MEMORY_LIMIT, MARKING_IF_DUE);
}

/* Room that is in holes takes one more cycle to turn into regions, which spares the other calls a full collection. */
static void collect_concurrently(struct mutator *mutator, size_t size)
{
    struct heap *heap = mutator->heap;
    finish_cycle_and_mix(mutator, size);
    if (policy_room(heap) >= size || heap->holes.bytes <= size)
        return;
    pause_young(heap, mutator, CAUSE_MEMORY_LIMIT, size > REGION_SIZE ? MARKING_THOROUGH : MARKING_NOW);
    finish_cycle_and_mix(mutator, size);
}

bool allocation_failure_handle(struct mutator *mutator, struct allocation_failure *failure)
{
    struct heap *heap = mutator->heap;
    if (mutator->condemned)
        return false;
    switch (failure->remedies_tried) {
    case REMEDY_YOUNG:
        if (heap->eden_bytes + heap->humongous_bytes == 0)
            failure->remedies_tried++;
        else
            failure->remedies_tried += pause_young(heap, mutator, CAUSE_MEMORY_LIMIT, MARKING_IF_DUE);
        return true;
    case REMEDY_CYCLE:
        collect_concurrently(mutator, failure->size);
        failure->remedies_tried++;
        return true;
    default: return collect_fully(mutator, failure);
    }
}

static bool release_until_available(struct heap *heap, size_t size)
{
    while (budget_available(heap->budget) < size) {
        if (!regions_release_spare(&heap->regions, 0, 1))
            return false;
    }
    return true;
}

/* An upper bound on what would be available after collecting. Only the size of regions is known here. */
static size_t most_available(struct heap *heap)
{
    heap_lock(heap);
    bool has_hashes = heap->identities.capacity > 0;
    heap_unlock(heap);
    bool has_retirements = heap->retirements.waiting || heap->retirements.new_bytes || cycle_is_running(&heap->cycle);
    return has_hashes || has_retirements ? heap->budget->limit : budget_available(heap->budget) + heap->regions.charged;
}

static bool collect_for_room(struct mutator *mutator, size_t size)
{
    struct heap *heap = mutator->heap;
    if (release_until_available(heap, size))
        return true;
    if (size > most_available(heap))
        return false;
    heap_collect(mutator, COLLECTION_YOUNG, CAUSE_MEMORY_LIMIT);
    if (release_until_available(heap, size))
        return true;
    heap_collect(mutator, COLLECTION_FULL, CAUSE_MEMORY_LIMIT);
    return release_until_available(heap, size);
}

bool heap_make_room(struct mutator *mutator, size_t size)
{
    while (!collect_for_room(mutator, size)) {
        if (!ask_owner_for_room(mutator, size))
            return false;
    }
    return true;
}

static bool is_only_call(struct mutator *self)
{
    unsigned calls = 0;
    heap_lock(self->heap);
    EACH_MUTATOR(mutator, self->heap)
        calls += mutator->in_call;
    heap_unlock(self->heap);
    return calls <= 1;
}

bool heap_demand_room(struct mutator *mutator, size_t size)
{
    struct heap *heap = mutator->heap;
    for (;;) {
        uint64_t census = heap->census.count + 1;
        if (heap_make_room(mutator, size))
            return true;
        if (mutator->condemned)
            return false;
        /* The memory is outside the heap, so there has been no collection. It takes one to weigh the calls. */
        if (heap->census.count < census) {
            if (is_only_call(mutator))
                return release_until_available(heap, size);
            heap_collect(mutator, COLLECTION_FULL, CAUSE_MEMORY_LIMIT);
            if (release_until_available(heap, size))
                return true;
        }
        if (!stop_largest_call(mutator, size, census))
            return false;
    }
}
