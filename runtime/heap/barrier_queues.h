/* How barriers hand work to the collector: through the two queues of their mutator. None of this is a safepoint. */
#pragma once

#include "runtime/heap/collector.h"

static inline void mutator_enqueue_satb(struct mutator *mutator, enum barrier_kind kind, gc_ref ref)
{
    GC_ASSERT(mutator->marking && ref_is_in_heap(ref) && mutator->satb.count < BARRIER_QUEUE_CAPACITY);
    mutator->enqueued[kind]++;
    mutator->satb.entries[mutator->satb.count++] = ref_address(ref);
    if (mutator->satb.count == BARRIER_QUEUE_CAPACITY)
        mutator_flush_satb(mutator);
}

static inline void mutator_enqueue_card(struct mutator *mutator, enum barrier_kind kind, uint32_t card)
{
    GC_ASSERT(card >= HEAP_START >> CARD_SHIFT && mutator->dirty_cards.count < BARRIER_QUEUE_CAPACITY);
    mutator->enqueued[kind]++;
    mutator->dirty_cards.entries[mutator->dirty_cards.count++] = card;
    if (mutator->dirty_cards.count == BARRIER_QUEUE_CAPACITY)
        mutator_flush_dirty_cards(mutator);
}

/* Every barrier in C ends with this. */
static inline void mutator_count_barrier(struct mutator *mutator, enum barrier_kind kind, enum barrier_outcome outcome)
{
    GC_ASSERT(mutator_is_managed(mutator));
    if (UNLIKELY(mutator->heap->options.count_barriers))
        mutator->executions[kind][outcome]++;
}
