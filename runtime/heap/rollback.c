#include "runtime/heap/rollback.h"

#include "runtime/heap/collector.h"
#include "runtime/heap/promote_in_place.h"

/* Promotion has left the address of each original in the header of its copy. */
static void point_back(gc_ref *slot)
{
    if (ref_is_in_heap(*slot) && header_is_forwarded(*object_header(*slot)))
        *slot = ref_from_address(*object_header(*slot));
}

static void point_roots_back(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    (void)visitor;
    for (size_t i = 0; i < count; i++)
        point_back(&slots[i]);
}

static void discard_copies(struct regions *regions, uint32_t start)
{
    struct region *region = region_of(regions, start);
    if (start == region_bottom(regions, region))
        region_free(regions, region);
    else
        region_truncate(regions, region, start);
}

void rollback_evacuation(struct pause *pause, const struct word_list *copy_starts, const struct word_list *young_set)
{
    struct heap *heap = pause->heap;
    struct regions *regions = &heap->regions;
    /* So that promotion passes over them. */
    for (size_t i = 0; i < copy_starts->count; i++) {
        if (region_is_young(region_of(regions, copy_starts->words[i])))
            region_make_old(regions, region_of(regions, copy_starts->words[i]));
    }
    promote_young_regions(pause);
    heap_visit_active_roots(heap, &(struct root_visitor){point_roots_back});
    for (size_t i = 0; i < young_set->count; i++) {
        if (bitmap_test(regions->tables.slots, young_set->words[i] >> SLOT_SHIFT))
            point_back(slot_at(young_set->words[i]));
    }
    for (size_t i = 0; i < copy_starts->count; i++)
        discard_copies(regions, copy_starts->words[i]);
    pause->work.rolled_back = true;
    pause_lap(pause, PHASE_PROMOTE);
}
