#include "runtime/heap/census.h"

#include "runtime/heap/collector.h"

/* `*marked` is the total so far. */
static size_t measure_call(struct mutator *mutator, size_t *marked)
{
    struct heap *heap = mutator->heap;
    size_t marked_before = *marked, outside = 0;
    marker_scan_root_set(heap, &mutator->roots);
    struct root_set *entered = mutator->entered;
    if (entered) {
        marker_scan_root_set(heap, entered);
        outside = entered->kind->footprint ? entered->kind->footprint(entered) : 0;
    }
    *marked = marker_complete(heap);
    return *marked - marked_before + outside;
}

void census_take(struct heap *heap)
{
    size_t marked = 0;
    heap->census.most_held = 0;
    EACH_MUTATOR(mutator, heap) {
        if (!mutator->in_call)
            continue;
        size_t held = measure_call(mutator, &marked);
        /* A call that has failed leaves its instance a moment before it frees it. */
        mutator->held_bytes = mutator->entered ? held : MAX(held, mutator->held_bytes);
        heap->census.most_held = MAX(heap->census.most_held, mutator->held_bytes);
    }
    heap->census.count++;
}
