/* A mutator writes its state and then reads its requests; a pause writes the requests and then reads the states. All
 * four are sequentially consistent, so at least one side sees the other, and neither takes a lock when no pause is
 * near. */
#include "runtime/heap/safepoint.h"

#include "runtime/heap/collector.h"

static bool is_wanted(const struct mutator *mutator)
{
    return mutator->requests & REQUEST_SAFEPOINT;
}

/* It is the pause that makes the mutator managed again. So the next pause has to wait for it, and a run of pauses
 * cannot starve it. */
static void park_locked(struct mutator *mutator)
{
    struct heap *heap = mutator->heap;
    if (!heap->safepoint.is_stopping)
        return;
    mutator->state = MUTATOR_PARKED;
    pthread_cond_signal(&heap->safepoint.arrived);
    while (mutator->state == MUTATOR_PARKED)
        pthread_cond_wait(&heap->safepoint.resumed, &heap->lock);
}

/* Dormancy. A dormant mutator keeps its request for a safepoint, so it comes here when it leaves the native state. */

static void make_dormant(struct mutator *mutator)
{
    mutator->is_dormant = true;
    list_remove(&mutator->awake_link);
    mutator->paused_ns_when_dormant = mutator->heap->paused_ns;
    root_set_release(&mutator->roots);
    if (mutator->entered)
        root_set_release(mutator->entered);
}

void safepoint_find_dormant(struct heap *heap)
{
    heap_lock(heap);
    EACH_AWAKE_MUTATOR(mutator, heap) {
        if (mutator->state == MUTATOR_NATIVE)
            make_dormant(mutator);
    }
    heap_unlock(heap);
}

static void rejoin(struct mutator *mutator)
{
    struct heap *heap = mutator->heap;
    mutator->is_dormant = false;
    list_append(&heap->awake_mutators, &mutator->awake_link);
    mutator->marking = cycle_is_marking(&heap->cycle);
    mutator->requests &= ~(uint32_t)REQUEST_SAFEPOINT;
    if (mutator->in_call)
        mutator->paused_ns += heap->paused_ns - mutator->paused_ns_when_dormant;
}

/* A pause walks the list of mutators without the lock, so one that wakes meanwhile is put back when it ends. */
static void wake_locked(struct mutator *mutator)
{
    struct safepoint *safepoint = &mutator->heap->safepoint;
    if (!safepoint->is_stopping) {
        rejoin(mutator);
        return;
    }
    mutator->next_waking = safepoint->waking;
    safepoint->waking = mutator;
    park_locked(mutator);
}

static void hold_root_sets(struct mutator *mutator)
{
    root_set_hold(mutator->heap, &mutator->roots);
    if (mutator->entered)
        root_set_hold(mutator->heap, mutator->entered);
}

/* Stopping and resuming. */

void safepoint_yield(struct mutator *mutator)
{
    if (LIKELY(!is_wanted(mutator)))
        return;
    heap_lock(mutator->heap);
    bool was_dormant = mutator->is_dormant;
    if (was_dormant)
        wake_locked(mutator);
    else
        park_locked(mutator);
    heap_unlock(mutator->heap);
    if (was_dormant)
        hold_root_sets(mutator);
}

static bool others_are_stopped(const struct heap *heap, const struct mutator *self)
{
    EACH_AWAKE_MUTATOR(mutator, heap) {
        if (mutator != self && mutator->state == MUTATOR_MANAGED)
            return false;
    }
    return true;
}

static void stop_others(struct heap *heap, const struct mutator *self)
{
    heap->safepoint.is_stopping = true;
    EACH_AWAKE_MUTATOR(mutator, heap) {
        if (mutator != self)
            mutator_request(mutator, REQUEST_SAFEPOINT);
    }
    while (!others_are_stopped(heap, self))
        pthread_cond_wait(&heap->safepoint.arrived, &heap->lock);
}

bool safepoint_begin(struct heap *heap, struct mutator *self)
{
    heap_lock(heap);
    bool is_first = !heap->safepoint.is_stopping;
    if (is_first)
        stop_others(heap, self);
    else if (self)
        park_locked(self);
    else
        pthread_cond_wait(&heap->safepoint.resumed, &heap->lock);
    heap_unlock(heap);
    if (is_first)
        background_lock(heap);
    return is_first;
}

void safepoint_end(struct heap *heap)
{
    background_unlock(heap);
    heap_lock(heap);
    heap->safepoint.is_stopping = false;
    for (; heap->safepoint.waking; heap->safepoint.waking = heap->safepoint.waking->next_waking)
        rejoin(heap->safepoint.waking);
    EACH_AWAKE_MUTATOR(mutator, heap) {
        mutator->requests &= ~(uint32_t)REQUEST_SAFEPOINT;
        if (mutator->state == MUTATOR_PARKED)
            mutator->state = MUTATOR_MANAGED;
    }
    pthread_cond_broadcast(&heap->safepoint.resumed);
    heap_unlock(heap);
}

void mutator_enter_native(struct mutator *mutator)
{
    mutator->state = MUTATOR_NATIVE;
    if (LIKELY(!is_wanted(mutator)))
        return;
    heap_lock(mutator->heap);
    pthread_cond_signal(&mutator->heap->safepoint.arrived);
    heap_unlock(mutator->heap);
}

void mutator_leave_native(struct mutator *mutator)
{
    mutator->state = MUTATOR_MANAGED;
    safepoint_yield(mutator);
}

void mutator_request(struct mutator *mutator, uint32_t requests)
{
    mutator->requests |= requests;
    mutator->poll_limit = UINTPTR_MAX;
}

/* A request that this misses sets the limit again itself. */
static void restore_poll_limit(struct mutator *mutator)
{
    mutator->poll_limit = mutator->stack_limit;
    if (mutator->requests)
        mutator->poll_limit = UINTPTR_MAX;
}

void mutator_set_stack_limit(struct mutator *mutator, uintptr_t limit)
{
    mutator->stack_limit = limit;
    restore_poll_limit(mutator);
}

uint32_t mutator_poll(struct mutator *mutator)
{
    safepoint_yield(mutator);
    if (!mutator_has_requests(mutator))
        return 0;
    uint32_t requests = atomic_fetch_and(&mutator->requests, REQUEST_SAFEPOINT);
    restore_poll_limit(mutator);
    return requests & ~(uint32_t)REQUEST_SAFEPOINT;
}
