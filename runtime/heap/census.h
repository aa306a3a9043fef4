/* How much each running call holds, for choosing the one to stop when memory has run out. */
#pragma once

#include "runtime/heap/mutator.h"

struct census {
    _Atomic uint64_t count;
    size_t most_held; /* By any call, at the last one. */
};

/* In a full collection, before anything is marked. Sets each call's `held_bytes` by marking from its roots and from the
 * set that it has entered, so it costs no tracing of its own. What calls share counts for the first of them. */
void census_take(struct heap *heap);
