/* The life of a mutator and of its calls, and the figures that it keeps. Its states are in safepoint.c. */
#include "runtime/heap/mutator.h"

#include "base/clock.h"
#include "runtime/heap/collector.h"
#include "runtime/heap/handles.h"

static void lock_between_pauses(struct heap *heap)
{
    heap_lock(heap);
    while (heap->safepoint.is_stopping)
        pthread_cond_wait(&heap->safepoint.resumed, &heap->lock);
}

static void visit_own_roots(struct root_set *set, struct root_visitor *visitor)
{
    struct mutator *mutator = CONTAINER_OF(set, struct mutator, roots);
    const struct heap_hooks *hooks = &mutator->heap->hooks;
    if (!mutator->in_call)
        return;
    for (struct handle_block *block = mutator->handles; block; block = block->previous)
        visitor->visit(visitor, block->slots, block->count);
    if (hooks->visit_mutator)
        hooks->visit_mutator(hooks->context, mutator, visitor);
}

void mutator_attach(struct mutator *mutator, struct heap *heap)
{
    static const struct root_set_kind own_roots = {.visit = visit_own_roots};
    *mutator = (struct mutator){.state = MUTATOR_NATIVE, .heap = heap, .handles = &mutator->first_handles};
    lock_between_pauses(heap);
    mutator->marking = cycle_is_marking(&heap->cycle);
    list_append(&heap->mutators, &mutator->link);
    list_append(&heap->awake_mutators, &mutator->awake_link);
    root_registry_add(&heap->root_sets, &mutator->roots, &own_roots);
    mutator->roots.users = 1;
    heap_unlock(heap);
}

void mutator_detach(struct mutator *mutator)
{
    struct heap *heap = mutator->heap;
    mutator_begin_call(mutator);
    mutator_flush(mutator);
    root_set_remove(heap, &mutator->roots);
    mutator_end_call(mutator);
    lock_between_pauses(heap);
    list_remove(&mutator->link);
    list_remove(&mutator->awake_link);
    heap_unlock(heap);
}

void mutator_begin_call(struct mutator *mutator)
{
    mutator_leave_native(mutator);
    mutator_poll(mutator);
    mutator->allocated_bytes = 0;
    mutator->collected_bytes = 0;
    mutator->peak_bytes = 0;
    mutator->paused_ns = 0;
    mutator->held_bytes = 0;
    mutator->hash_seed = 0;
    mutator->collector_cpu_ns = 0;
    atomic_store_explicit(&mutator->in_call, true, memory_order_relaxed);
}

static void update_peak(struct mutator *mutator)
{
    mutator->peak_bytes = MAX(mutator->peak_bytes, mutator->allocated_bytes - mutator->collected_bytes);
}

/* Objects do not say which call made them, but no call can have more than the whole heap holds. */
void mutator_count_pause(struct mutator *mutator, const struct pause_report *report)
{
    mutator->paused_ns += report->duration_ns;
    update_peak(mutator);
    uint64_t left = 0;
    for (unsigned space = 0; space < SPACE_KIND_COUNT; space++)
        left += report->after[space];
    if (mutator->allocated_bytes - mutator->collected_bytes > left)
        mutator->collected_bytes = mutator->allocated_bytes - left;
}

void mutator_end_call(struct mutator *mutator)
{
    GC_ASSERT(!mutator->entered);
    handle_scope_close(mutator, (struct handle_scope){&mutator->first_handles, 0});
    mutator_count_allocation(mutator);
    update_peak(mutator);
    mutator_publish_barrier_counts(mutator);
    if (UNLIKELY(mutator->condemned)) {
        mutator->condemned = false;
        mutator->heap->condemned_calls--;
    }
    atomic_store_explicit(&mutator->in_call, false, memory_order_relaxed);
    mutator_enter_native(mutator);
}

void mutator_count_allocation(struct mutator *mutator)
{
    uintptr_t bytes = mutator->tlab_top - mutator->tlab_start;
    if (bytes == 0)
        return;
    mutator->tlab_start = mutator->tlab_top;
    mutator->allocated_bytes += bytes;
    counter_add(&mutator->heap->counters->allocated_bytes, bytes);
}

static void publish(counter *totals, uint64_t *counts, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (counts[i] == 0)
            continue;
        counter_add(&totals[i], counts[i]);
        counts[i] = 0;
    }
}

void mutator_publish_barrier_counts(struct mutator *mutator)
{
    struct counters *counters = mutator->heap->counters;
    publish(counters->barrier_enqueued, mutator->enqueued, BARRIER_KIND_COUNT);
    for (unsigned kind = 0; kind < BARRIER_KIND_COUNT; kind++)
        publish(counters->barrier_executions[kind], mutator->executions[kind], BARRIER_OUTCOME_COUNT);
}

void mutator_flush(struct mutator *mutator)
{
    mutator_count_allocation(mutator);
    mutator->tlab_start = mutator->tlab_top = mutator->tlab_limit = 0;
    mutator_publish_barrier_counts(mutator);
    marker_take_satb(mutator->heap, &mutator->satb);
    remembered_take_cards(mutator->heap, &mutator->dirty_cards);
}

int64_t collector_charge_cpu(struct heap *heap, struct mutator *mutator, int64_t start)
{
    int64_t now = clock_thread_cpu();
    counter_add(&heap->counters->cpu_time[ACTIVITY_GC], now - start);
    if (mutator)
        mutator->collector_cpu_ns += now - start;
    return now;
}
