/* Settling weak references once a tracer knows what is alive. */
#pragma once

#include "runtime/heap/heap.h"
#include "runtime/heap/scan.h"

/* Where a reference points after the collection, or null if its object has died. It is given any gc_ref. */
typedef gc_ref survivor_function(struct heap *heap, gc_ref ref);

static inline void weak_list_add(gc_ref *list, gc_ref object)
{
    ((struct weak_object *)object_at(object, 0))->next_found = *list;
    *list = object;
}

/* In a pause: updates or clears the weak objects in `list`, and all weak handles. */
void weak_settle(struct heap *heap, gc_ref list, survivor_function *survivor);

/* In `statics`, or NULL. */
const struct shape *weak_shape_new(struct static_arena *statics);
