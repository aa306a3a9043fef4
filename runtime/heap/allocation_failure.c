#include "runtime/heap/allocation_failure.h"

#include "base/clock.h"
#include "runtime/heap/collector.h"

enum remedy { REMEDY_YOUNG, REMEDY_CYCLE, REMEDY_FULL };

/* Other threads may take the room that a full collection has made, or it may be in pieces. */
enum { MOST_FULL_COLLECTIONS = 8 };

#define VICTIM_PATIENCE NS_PER_SECOND

static struct mutator *choose_victim(struct mutator *self, size_t size)
{
    struct mutator *victim = self;
    uint64_t most = self->allocated_bytes + size;
    for (struct mutator *mutator = self->heap->mutators; mutator; mutator = mutator->next) {
        /* One that is on its way out is about to make room. */
        if (mutator->in_call && mutator->condemned)
            return mutator;
        if (mutator->in_call && mutator->allocated_bytes > most) {
            victim = mutator;
            most = mutator->allocated_bytes;
        }
    }
    return victim;
}

static bool is_any_call_condemned(struct heap *heap)
{
    bool found = false;
    heap_lock(heap);
    for (const struct mutator *mutator = heap->mutators; mutator; mutator = mutator->next)
        found |= mutator->condemned;
    heap_unlock(heap);
    return found;
}

/* False if the victim does not end, as when it is stuck in native code. */
static bool wait_for_victim(struct mutator *self)
{
    int64_t deadline = clock_now() + VICTIM_PATIENCE;
    bool is_waiting;
    mutator_enter_native(self);
    while ((is_waiting = is_any_call_condemned(self->heap)) && clock_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 200 * NS_PER_US}, NULL);
    mutator_leave_native(self);
    return !is_waiting;
}

static bool has_greedier_rival(struct mutator *self, size_t size)
{
    pause_stop_world(self->heap, self);
    bool has_rival = choose_victim(self, size) != self;
    safepoint_end(self->heap);
    return has_rival;
}

/* After a collection that made no room, stops the running call that has allocated most. False if that is this one,
 * unless a rival from before the collection has ended since, and so made room by itself. */
static bool stop_greediest_call(struct mutator *self, size_t size, bool had_rival)
{
    struct heap *heap = self->heap;
    if (!heap->hooks.stop_call || self->can_do_without)
        return false;
    pause_stop_world(heap, self);
    struct mutator *victim = choose_victim(self, size);
    if (victim != self && !atomic_exchange(&victim->condemned, true))
        heap->hooks.stop_call(heap->hooks.context, victim);
    safepoint_end(heap);
    return victim == self ? had_rival : wait_for_victim(self);
}

/* A heap that is all but full would go from one full collection to the next, and get nothing done. */
static bool collect_fully(struct mutator *mutator, struct allocation_failure *failure)
{
    struct heap *heap = mutator->heap;
    bool had_rival = has_greedier_rival(mutator, failure->size);
    size_t room;
    if (!pause_full(heap, mutator, CAUSE_MEMORY_LIMIT, &room))
        return true;
    if (room >= failure->size + regions_mature_bytes(&heap->regions) / 64 / REGION_SIZE * REGION_SIZE)
        return failure->remedies_tried++ < REMEDY_FULL + MOST_FULL_COLLECTIONS;
    return stop_greediest_call(mutator, failure->size, had_rival);
}

bool allocation_failure_handle(struct mutator *mutator, struct allocation_failure *failure)
{
    struct heap *heap = mutator->heap;
    if (mutator->condemned)
        return false;
    switch (failure->remedies_tried) {
    case REMEDY_YOUNG:
        failure->remedies_tried += heap->eden_bytes + heap->humongous_bytes == 0 ||
                                   pause_young(heap, mutator, CAUSE_MEMORY_LIMIT, MARKING_IF_DUE);
        return true;
    case REMEDY_CYCLE:
        background_finish_cycle(mutator);
        while (heap->cycle.phase == CYCLE_MIXING && policy_room(heap) < failure->size + REGION_SIZE)
            pause_young(heap, mutator, CAUSE_MEMORY_LIMIT, MARKING_IF_DUE);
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

bool heap_make_room(struct mutator *mutator, size_t size)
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

bool heap_demand_room(struct mutator *mutator, size_t size)
{
    while (!release_until_available(mutator->heap, size)) {
        bool had_rival = has_greedier_rival(mutator, size);
        if (!heap_make_room(mutator, size) && (mutator->condemned || !stop_greediest_call(mutator, size, had_rival)))
            return false;
    }
    return true;
}
