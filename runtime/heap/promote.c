#include "runtime/heap/promote.h"

#include "runtime/heap/collector.h"

enum { PREFETCH_AHEAD = 1024 };

/* For an evacuation that is being taken back: the original gets its header, and the copy the original's address. */
static void reverse_forwarding(gc_ref original)
{
    gc_ref copy = {*object_header(original)};
    *object_header(original) = *object_header(copy);
    *object_header(copy) = original.bits;
}

/* Dead objects are entered too. What they point to was alive after the last pause, and so is still there. */
static void map_slots(struct regions *regions, const struct region *region)
{
    uint64_t *slot_map = regions->tables.slots;
    for (gc_ref object = {region_bottom(regions, region)}; object.bits < region->top;) {
        if (UNLIKELY(header_is_forwarded(*object_header(object))))
            reverse_forwarding(object);
        const struct shape *shape = object_shape(object);
        if (UNLIKELY(!shape)) {
            object.bits += OBJECT_ALIGNMENT;
            continue;
        }
        __builtin_prefetch(object_at(object, PREFETCH_AHEAD));
        object_map_slots(slot_map, object, shape);
        object.bits += object_size(object, shape);
    }
}

static unsigned tracked_interests(struct regions *regions)
{
    unsigned interests = 0;
    EACH_REGION(region, regions)
        interests |= *region_interest(regions, region);
    return interests & MATURE_INTERESTS;
}

void promote_young_regions(struct pause *pause)
{
    struct heap *heap = pause->heap;
    struct regions *regions = &heap->regions;
    unsigned interests = tracked_interests(regions);
    EACH_REGION(region, regions) {
        if (!region_is_young(region))
            continue;
        map_slots(regions, region);
        if (interests)
            remembered_add_range(heap, region_bottom(regions, region), region->top, interests);
        region_make_old(regions, region);
        pause->report.promoted_bytes += region_used(regions, region);
    }
    remembered_drop_young(heap);
    pause->work.promoted_in_place = true;
    pause_lap(pause, PHASE_PROMOTE);
}
