/* A breadth-first walk of all that is reachable, which leaves the collector's state alone. For a pause. */
#pragma once

#include "runtime/heap/heap.h"

struct walk {
    /* Each reference in a root or a reached object, before it is followed, which it is only if this returns true.
     * `slot` is 0 for a root. May be NULL. */
    bool (*check)(struct walk *walk, uint32_t slot, gc_ref ref);
    /* Each object once. `holder` is null for one that a root holds. */
    void (*reach)(struct walk *walk, gc_ref object, gc_ref holder);
};

/* Weak referents are checked but not followed. Fails when `budget` has no room for the walk. */
MUST_CHECK bool walk_heap(struct heap *heap, struct walk *walk, struct budget *budget);
