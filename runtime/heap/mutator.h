/* A thread that uses the heap, as the collector and generated code see it. A mutator is used by one system thread at
 * a time, but is not tied to it. Functions here are for that thread unless they say otherwise.
 *
 * A suspended call is a mutator in the native state. A pause that finds one there makes it dormant: later pauses do
 * not look at it, and its roots can go idle. Leaving the native state wakes it. */
#pragma once

#include "config/counters.h"
#include "runtime/heap/root_set.h"

struct heap;

enum mutator_state {
    MUTATOR_MANAGED, /* May touch references. A pause waits for it to reach a safepoint. */
    MUTATOR_NATIVE,  /* Touches no reference and none of its own roots. Pauses go on without it. */
    MUTATOR_PARKED,  /* Waits at a safepoint for a pause to end. */
};

/* Bits of `requests`. Those from REQUEST_OWNER up mean whatever the heap's owner likes. */
enum { REQUEST_SAFEPOINT = 1, REQUEST_OWNER = 2 };

enum { LARGEST_BUFFER_SIZE = 32 * 1024, BARRIER_QUEUE_CAPACITY = 256, HANDLE_BLOCK_CAPACITY = 60 };

/* To append: entries[count++] = entry; then, if count is BARRIER_QUEUE_CAPACITY, call the queue's flush function. */
struct barrier_queue {
    uint32_t count;
    uint32_t entries[BARRIER_QUEUE_CAPACITY];
};

struct handle_block {
    struct handle_block *previous;
    uint32_t count;
    gc_ref slots[HANDLE_BLOCK_CAPACITY];
};

struct mutator {
    /* The allocation buffer: zeroed, young and 8-aligned. Code may take [top, top + size) if top + size <= limit.
     * Both are 0 when there is none, and change at any safepoint. Bytes taken but left zero do no harm. */
    uintptr_t tlab_top, tlab_limit;
    /* `stack_limit`, or UINTPTR_MAX while there are requests. Code polls by testing sp < poll_limit, unsigned. */
    _Atomic uintptr_t poll_limit;
    uint8_t marking;        /* Not 0 while the pre barrier is on. Changes only at safepoints. */
    _Atomic uint32_t state; /* An enum mutator_state. */
    _Atomic uint32_t requests;
    uintptr_t stack_limit;
    struct heap *heap;

    /* Of the current or last call. `allocated_bytes` is exact after mutator_end_call. */
    uint64_t allocated_bytes;
    uint64_t collected_bytes; /* At least this much of that is gone. */
    uint64_t peak_bytes;      /* At most this much of it was in the heap at once. */
    int64_t paused_ns;
    int64_t collector_cpu_ns; /* What this thread spent on the collector's work. ACTIVITY_GC has it already. */

    /* Not yet added to the tenant's counters. */
    uint64_t enqueued[BARRIER_KIND_COUNT];
    uint64_t executions[BARRIER_KIND_COUNT][BARRIER_OUTCOME_COUNT];

    /* The heap's own. */
    struct link link;       /* Among all mutators. */
    struct link awake_link; /* Among those that are not dormant. */
    bool is_dormant;        /* Under the heap's lock. */
    struct mutator *next_waking;
    int64_t paused_ns_when_dormant; /* The heap's total at the time. */
    struct root_set roots;          /* Its handles, and what visit_mutator gives. */
    struct root_set *entered;       /* It holds this set once, for all of its entries into it. */
    uint32_t entry_count;
    size_t held_bytes; /* By its call, when memory last ran out. */
    uintptr_t tlab_start;
    uint32_t tlab_size;
    uint64_t hash_seed; /* Of the next identity hash, or 0 before a call's first. */
    _Atomic bool in_call;
    _Atomic bool condemned; /* Its call has been told to stop for lack of memory. */
    bool can_do_without;    /* What it is allocating is not worth stopping a call for. */
    struct handle_block *handles;
    struct handle_block first_handles;

    struct barrier_queue satb;        /* Overwritten references. */
    struct barrier_queue dirty_cards; /* Card numbers: address >> CARD_SHIFT. */
};

/* Initialises all of `mutator`, in the native state. Waits for a pause to end, so the calling thread must not be
 * managed through another mutator. Keep mutators in a pool: calls are cheaper than attaching. */
void mutator_attach(struct mutator *mutator, struct heap *heap);
/* From the native state, with the same condition. */
void mutator_detach(struct mutator *mutator);

/* Native to managed, and back. They bracket what the out-of-memory rule counts as a call. The first zeroes the
 * figures of the call and drops the owner's requests; the second publishes counters. Neither takes a lock, as a rule.
 */
void mutator_begin_call(struct mutator *mutator);
void mutator_end_call(struct mutator *mutator);

/* Managed to native, and back, which waits for a pause to end. A managed thread must go native before it waits for
 * anything that a thread at a safepoint may hold. The owner's requests stay pending. */
void mutator_enter_native(struct mutator *mutator);
void mutator_leave_native(struct mutator *mutator);

void mutator_set_stack_limit(struct mutator *mutator, uintptr_t limit);

/* From any thread or a signal handler: makes the mutator's next poll fire and report `requests`. */
void mutator_request(struct mutator *mutator, uint32_t requests);

/* A safepoint: parks while a pause wants it. Then takes and returns the owner's requests, and restores poll_limit.
 * It is the caller who checks for stack overflow. */
uint32_t mutator_poll(struct mutator *mutator);

/* Hand over the queue's entries and leave it empty. They need no stack map, but may use any C register. */
void mutator_flush_satb(struct mutator *mutator);
void mutator_flush_dirty_cards(struct mutator *mutator);

static inline bool mutator_is_managed(const struct mutator *mutator)
{
    return atomic_load_explicit(&mutator->state, memory_order_relaxed) == MUTATOR_MANAGED;
}

/* Whether a poll is due. That may be so with no request left, since the limit is raised after a request is made. */
static inline bool mutator_has_requests(const struct mutator *mutator)
{
    return atomic_load_explicit(&mutator->requests, memory_order_relaxed) != 0 ||
           atomic_load_explicit(&mutator->poll_limit, memory_order_relaxed) == UINTPTR_MAX;
}
