#include "runtime/heap/promote_in_place.h"

#include "runtime/heap/collector.h"

enum { PREFETCH_AHEAD = 1024 };

void promote_young_regions(struct pause *pause)
{
    struct heap *heap = pause->heap;
    struct regions *regions = &heap->regions;
    GC_ASSERT(heap->mapping.bytes_left == 0);
    heap->mapping.cursor = HEAP_START;
    EACH_REGION(region, regions) {
        if (!region_is_young(region))
            continue;
        region_make_old(regions, region);
        region->unmapped_top = region_used(regions, region) ? region->top : 0;
        heap->mapping.bytes_left += region_used(regions, region);
    }
    pause->report.promoted_bytes += heap->mapping.bytes_left;
    remembered_drop_young(heap);
    pause->work.promoted_in_place = true;
    pause_lap(pause, PHASE_PROMOTE);
}

/* Maps the objects that start below `end`, and returns where the last one ends. What a dead one points to was alive
 * after the pause before, and so is still there. */
static TOLERATES_RACES uint32_t map_objects(uint64_t *slot_map, uint32_t address, uint32_t end)
{
    while (address < end) {
        gc_ref object = ref_from_address(address);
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
    return address;
}

static TOLERATES_RACES unsigned tracked_attrs(struct regions *regions)
{
    unsigned attrs = 0;
    EACH_REGION(region, regions)
        attrs |= *region_attr(regions, region);
    return attrs & MATURE_ATTRS;
}

/* Returns the bytes mapped. References to young objects are left to the cards, which were clean at the promotion. */
static size_t map_piece(struct heap *heap, size_t most, unsigned attrs)
{
    struct region *region = region_of(&heap->regions, heap->mapping.cursor);
    uint32_t from = heap->mapping.cursor, to = from;
    if (from < region->unmapped_top)
        to = map_objects(heap->regions.tables.slots, from, from + MIN(most, region->unmapped_top - from));
    if (attrs && to > from)
        remembered_add_range(heap, from, to, attrs);
    heap->mapping.cursor = to;
    if (to >= region->unmapped_top) {
        region->unmapped_top = 0;
        heap->mapping.cursor = region_bottom(&heap->regions, region) + REGION_SIZE;
    }
    return to - from;
}

bool mapping_step(struct heap *heap, size_t bytes)
{
    size_t wanted = MIN(bytes, heap->mapping.bytes_left), done = 0;
    if (wanted == 0)
        return false;
    unsigned attrs = tracked_attrs(&heap->regions);
    while (done < wanted)
        done += map_piece(heap, wanted - done, attrs);
    heap->mapping.bytes_left -= done;
    return true;
}

bool mapping_is_pending(const struct heap *heap, uint32_t address)
{
    return address >= heap->mapping.cursor && address < heap->regions.all[address >> REGION_SHIFT].unmapped_top;
}
