/* Static memory on its way out. A marking that begins after a retirement notes which static pages it meets; the
 * arenas that it never meets are released once no dead object can lead a pause to them. */
#pragma once

#include "runtime/heap/heap.h"

struct retirements {
    struct retirement *_Atomic waiting;
    struct retirement *examined; /* By the marking in progress. */
    struct retirement *unused;   /* To be released in the next pause. */
    _Atomic size_t new_bytes;    /* An estimate of what has been retired since marking last began. */
};

/* When marking begins. Says whether it has to note static pages. */
bool retirements_examine(struct retirements *retirements);
/* When dead objects have gone. `met_pages` is NULL if the marking proves nothing. */
void retirements_judge(struct retirements *retirements, const uint64_t *met_pages);
/* In a pause. */
void retirements_release_unused(struct retirements *retirements);
void retirements_release_all(struct retirements *retirements);
