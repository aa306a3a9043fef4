/* Looking into the heap, for tools. */
#pragma once

#include "runtime/heap/heap.h"

struct region_summary {
    uint32_t address;
    bool is_free;
    enum space_kind space;
    uint32_t used_bytes;
    uint32_t live_bytes; /* By the last marking, or `used_bytes` if the region is newer than that. */
    uint32_t remembered_slots;
    bool pinned;
    bool candidate; /* Waits for a mixed collection. */
};

/* Any callback may be NULL. They run under the rules for heap hooks. */
struct heap_inspector {
    void *context;
    /* Each region up to the last in use, by address. */
    void (*region)(void *context, const struct region_summary *region);
    /* Each reachable object once, breadth first. `holder` is the object through which it was first reached, and has
     * been reported before; it is null for an object that a root holds. */
    void (*object)(void *context, gc_ref object, uint32_t size, gc_ref holder);
};

/* A safepoint that stops all mutators, but moves nothing. Fails when there is no memory for the walk. */
MUST_CHECK bool heap_inspect(struct mutator *mutator, const struct heap_inspector *inspector);
