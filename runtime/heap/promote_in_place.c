#include "runtime/heap/promote_in_place.h"

#include "runtime/heap/collector.h"

enum { PREFETCH_AHEAD = 1024 };

/* For an evacuation that is being taken back: the original gets its header, and the copy the original's address. */
static void reverse_forwarding(gc_ref original)
{
    gc_ref copy = ref_from_address(*object_header(original));
    *object_header(original) = *object_header(copy);
    *object_header(copy) = ref_address(original);
}

/* Dead objects are entered too. What they point to was alive after the last pause, and so is still there. */
static void map_slots(struct regions *regions, const struct region *region)
{
    uint64_t *slot_map = regions->tables.slots;
    for (uint32_t address = region_bottom(regions, region); address < region->top;) {
        gc_ref object = ref_from_address(address);
        if (UNLIKELY(header_is_forwarded(*object_header(object))))
            reverse_forwarding(object);
        /* The unused end of an allocation buffer is zero. */
        if (UNLIKELY(*object_header(object) == 0)) {
            address += OBJECT_ALIGNMENT;
            continue;
        }
        const struct shape *shape = object_shape(object);
        __builtin_prefetch(object_at(object, PREFETCH_AHEAD));
        object_map_slots(slot_map, object, shape);
        address += object_size(object, shape);
    }
}

static unsigned tracked_attrs(struct regions *regions)
{
    unsigned attrs = 0;
    EACH_REGION(region, regions)
        attrs |= *region_attr(regions, region);
    return attrs & MATURE_ATTRS;
}

void promote_young_regions(struct pause *pause)
{
    struct heap *heap = pause->heap;
    struct regions *regions = &heap->regions;
    unsigned attrs = tracked_attrs(regions);
    EACH_REGION(region, regions) {
        if (!region_is_young(region))
            continue;
        map_slots(regions, region);
        if (attrs)
            remembered_add_range(heap, region_bottom(regions, region), region->top, attrs);
        region_make_old(regions, region);
        pause->report.promoted_bytes += region_used(regions, region);
    }
    remembered_drop_young(heap);
    pause->work.promoted_in_place = true;
    pause_lap(pause, PHASE_PROMOTE);
}
