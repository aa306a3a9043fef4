/* The barriers, in C. Generated code does the same, and the order of the tests below is the order in which
 * gc.count_barriers tells outcomes apart; when not counting, any order will do. No safepoint may fall between a store
 * and its barriers. None of these functions is a safepoint, and all are for managed threads.
 *
 *   pre, before the store                          post, after the store
 *   !mutator->marking          inactive            value is not in the heap      null
 *   old value not in the heap  null                (slot ^ value) >> REGION_SHIFT == 0   same_region
 *   card is CARD_YOUNG         young               card is CARD_YOUNG            young
 *   else append the old value to `satb`            attr_at(value) is 0           old
 *                                                  card is CARD_DIRTY            dirty
 *                                                  else set CARD_DIRTY, append slot >> CARD_SHIFT to `dirty_cards`
 *
 * "Not in the heap" is null, i31 or static: see ref_is_in_heap. The card is the slot's, but all cards of a young
 * object are CARD_YOUNG, and a store into one needs neither barrier, so one test of its region for ATTR_YOUNG can skip
 * both. A region that holds objects gains an attribute only in a pause, after which the references into it are searched
 * for. Each append adds 1 to mutator->enqueued[kind]; under gc.count_barriers each run adds 1 to mutator->executions.
 *
 * The barrier on loads of weak references is part of heap_weak_get and handle_get_weak. */
#pragma once

#include "runtime/heap/card_table.h"
#include "runtime/heap/mutator.h"

void barrier_pre(struct mutator *mutator, const gc_ref *slot);
void barrier_post(struct mutator *mutator, const gc_ref *slot);
void barrier_array_pre(struct mutator *mutator, const gc_ref *slots, uint32_t count);
void barrier_array_post(struct mutator *mutator, const gc_ref *slots, uint32_t count);

/* Stores into heap objects, with their barriers. The caller has checked bounds. It cuts a long range into pieces of
 * about BARRIER_RANGE_STEP and polls between them. */
enum { BARRIER_RANGE_STEP = 1 << 16 };

void barrier_store(struct mutator *mutator, gc_ref *slot, gc_ref value);
void barrier_fill(struct mutator *mutator, gc_ref *slots, gc_ref value, uint32_t count);
/* The ranges may overlap, and `from` may lie outside the heap. */
void barrier_copy(struct mutator *mutator, gc_ref *to, const gc_ref *from, uint32_t count);
