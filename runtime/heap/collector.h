/* The whole state of the heap, for the collector's own files. docs/collector.md explains the design.
 *
 * Three things guard it. A pause owns everything. `background.lock` guards the work that goes on between pauses
 * (mapping, refinement and the marking cycle), which is done a short step at a time by one thread at a time. `lock`
 * guards what mutators share. They are taken in that order, and the lock of the regions last. */
#pragma once

#include "runtime/heap/background.h"
#include "runtime/heap/census.h"
#include "runtime/heap/concurrent_cycle.h"
#include "runtime/heap/evacuate.h"
#include "runtime/heap/handle_table.h"
#include "runtime/heap/heap.h"
#include "runtime/heap/holes.h"
#include "runtime/heap/identity_hash.h"
#include "runtime/heap/mark.h"
#include "runtime/heap/policy.h"
#include "runtime/heap/promote_in_place.h"
#include "runtime/heap/region.h"
#include "runtime/heap/remembered_set.h"
#include "runtime/heap/retirement.h"
#include "runtime/heap/root_registry.h"
#include "runtime/heap/safepoint.h"
#include "runtime/heap/scan.h"

struct heap {
    struct heap_options options; /* Change only in a pause. */
    struct heap_hooks hooks;
    struct budget *budget;
    struct counters *counters;
    struct static_arena statics;
    const struct shape *weak_shape;

    pthread_mutex_t lock;
    struct safepoint safepoint;
    struct link mutators, awake_mutators;
    struct root_registry root_sets;
    struct region *eden;            /* That allocation buffers are cut from, or NULL. */
    _Atomic size_t eden_bytes;      /* Handed out since the last young pause. */
    _Atomic size_t humongous_bytes; /* Likewise. */
    size_t most_humongous_bytes;    /* The most that has been, since the last remark. */
    struct handle_table global_handles, weak_handles;
    struct identity_table identities;

    struct region *promotion_region; /* The old region that evacuation goes on filling, or NULL. */
    struct evacuation_lists evacuation_lists;
    struct mapping mapping;
    uint64_t pause_count;
    int64_t paused_ns; /* In all. */
    struct census census;
    _Atomic unsigned condemned_calls;
    _Atomic uint64_t matured_bytes;
    uint64_t matured_at_snapshot;
    _Atomic size_t abandoned_bytes; /* At most this much has lost its roots since the snapshot. */

    struct background background;
    struct policy policy;
    struct remembered remembered;
    struct cycle cycle;
    struct retirements retirements;
    struct marker marker;
    struct holes holes; /* Between large tables, so that a small heap touches no more pages for it. */
    struct regions regions;
    struct counters private_counters; /* For an owner that brings none. */
};

#define EACH_MUTATOR(each, heap) LIST_EACH(each, &(heap)->mutators, struct mutator, link)
#define EACH_AWAKE_MUTATOR(each, heap) LIST_EACH(each, &(heap)->awake_mutators, struct mutator, awake_link)

/* In a pause: every strong root, or all but those in idle sets. */
void heap_visit_roots(struct heap *heap, struct root_visitor *visitor);
void heap_visit_active_roots(struct heap *heap, struct root_visitor *visitor);

/* In a pause: gives back the unused ends of mature regions, and the collector's own idle memory. */
void heap_shrink(struct heap *heap);

/* These three are for the mutator's own thread, or a pause. The first counts what has been taken from its buffer. The
 * last does both of the others, hands over its queues and drops its buffer. */
void mutator_count_allocation(struct mutator *mutator);
/* At the end of a pause, for a mutator that is in a call. */
void mutator_count_pause(struct mutator *mutator, const struct pause_report *report);
void mutator_publish_barrier_counts(struct mutator *mutator);
void mutator_flush(struct mutator *mutator);

/* Books the time since `start`, by clock_thread_cpu, to the collector. Returns that clock. `mutator` may be NULL. */
int64_t collector_charge_cpu(struct heap *heap, struct mutator *mutator, int64_t start);

static inline void heap_lock(struct heap *heap)
{
    pthread_mutex_lock(&heap->lock);
}

static inline void heap_unlock(struct heap *heap)
{
    pthread_mutex_unlock(&heap->lock);
}

/* `slot` is mature, and points into a young region. */
static inline void remembered_add_young(struct heap *heap, uint32_t slot)
{
    struct word_list *set = &heap->remembered.young;
    if (UNLIKELY(set->count == set->capacity)) {
        if (!remembered_grow_young(heap))
            return;
    }
    set->words[set->count++] = slot;
}

/* An enum region_attr for the region that `ref` points into; 0 for anything that is not in the heap. */
static inline TOLERATES_RACES unsigned attr_of(gc_ref ref)
{
    return *attr_at(ref_bits(ref)) & ((ref_bits(ref) & 1) - 1);
}
