/* Weak references: loading them, and updating them once a tracer knows what is alive. */
#pragma once

#include "runtime/heap/heap.h"
#include "runtime/heap/scan.h"

/* Where a reference points after the collection, or null if its object has died. It is given any gc_ref. */
typedef gc_ref survivor_function(struct heap *heap, gc_ref ref);

static inline void weak_list_add(gc_ref *list, gc_ref object)
{
    weak_object_of(object)->next_discovered = *list;
    *list = object;
}

/* Reads a weak slot, with its barrier. */
gc_ref weak_load(struct mutator *mutator, const gc_ref *slot);

/* In a pause: updates or clears the weak objects in `list`, and all weak handles. */
void weak_process(struct heap *heap, gc_ref list, survivor_function *survivor);

/* In `statics`, or NULL. */
const struct shape *weak_shape_new(struct static_arena *statics);
