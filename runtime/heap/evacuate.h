/* Copying the live objects out of the young regions, or out of candidates. Both also free dead humongous objects, and
 * need that no card is dirty and nothing waits for mapping. */
#pragma once

#include "runtime/heap/pause.h"
#include "runtime/heap/word_list.h"

enum { OLDEST_SURVIVOR_AGE = 2 };

/* Empty between evacuations, and kept for their memory. */
struct evacuation_lists {
    struct word_list near, far; /* Stacks of slots that point into collected regions. */
    struct word_list young_set; /* Changes places with the one that refinement has filled. */
    struct word_list originals; /* Of the copies, for a rollback. */
};

/* Objects that have survived `tenuring_age` pauses before become old. If there is too much to copy, this promotes in
 * place instead. */
void evacuate_young_regions(struct pause *pause, unsigned tenuring_age);
/* With no young object left: takes as many candidates as there is time for, if the cycle has any. */
void evacuate_candidates(struct pause *pause);
void evacuation_free_lists(struct heap *heap);
