/* Remembered sets, and the refinement of dirty cards into them.
 *
 * If a mature slot points into another region that is young, a candidate or tracked as humongous, then either its card
 * is dirty and queued, or the slot is in that region's set. All young regions share one set.
 *
 * A set that grows too large is given up. A candidate or a humongous object then waits for the next marking, and the
 * young regions are promoted in place, which needs no set. */
#pragma once

#include "runtime/heap/mutator.h"
#include "runtime/heap/region.h"

struct remembered {
    /* The queue, in two parts so that the oldest cards go first: a card that has just been dirtied is the likeliest
     * to be dirtied again. */
    struct word_list new_cards; /* Under the heap's lock. */
    struct word_list old_cards;
    _Atomic size_t backlog; /* The length of both. */
    struct word_list young;
    _Atomic bool young_is_full; /* A pause could not deal with many more in time. */
    bool young_has_overflowed;  /* Slots are missing from it. */
    bool can_synchronize;       /* With running mutators, as refinement outside a pause has to. */
};

void remembered_init(struct remembered *remembered);
/* Empties a mutator's queue into the heap's. */
void remembered_take_cards(struct heap *heap, struct barrier_queue *queue);
/* Drops the queue and every set, and cleans the cards. */
void remembered_reset(struct heap *heap);

/* Keeps its memory, if that is little. */
void remembered_empty_set(struct heap *heap, struct word_list *set);
/* In a pause that leaves no young object. */
void remembered_drop_young(struct heap *heap);
/* In a pause: gives back the memory of lists that are empty. */
void remembered_trim(struct heap *heap);

/* The rest need the background lock. */

/* Gives up the set of a candidate or a humongous object. */
void remembered_stop_tracking(struct heap *heap, struct region *region);
/* Makes room in the young set for one more slot, or else notes that it has overflowed. */
MUST_CHECK bool remembered_grow_young(struct heap *heap);
/* `slot` is mature, and holds `value`. */
void remembered_add(struct heap *heap, uint32_t slot, gc_ref value);
/* For any slot in the heap. */
void remembered_add_if_mature(struct heap *heap, uint32_t slot, gc_ref value);
/* Remembers the slots in a range of whole cards that point into regions with one of the given attributes. */
void remembered_add_range(struct heap *heap, uint32_t from, uint32_t to, unsigned attrs);

/* Refines one batch of cards while mutators run. False if it cannot. */
bool remembered_refine_batch(struct heap *heap);
/* In a pause. Returns the number of cards. */
size_t remembered_refine_all(struct heap *heap);

/* In a pause: whether any mature slot still holds this tracked humongous object. */
bool remembered_holds_humongous(struct heap *heap, gc_ref object);
