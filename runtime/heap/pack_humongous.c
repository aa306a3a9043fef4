/* Objects keep their order, and stop at pinned ones and at old regions, which compaction has just moved as low as they
 * go. What the collector knows of a humongous object it keeps by region, so no two may start in one. */
#include "runtime/heap/pack_humongous.h"

#include "runtime/heap/collector.h"
#include "runtime/heap/mark_compact.h"

/* Where the object at `address` is to go, or 0 if it stays. */
static uint32_t *destination_of(struct heap *heap, uint32_t address)
{
    return &heap->regions.tables.destinations[address >> BLOCK_SHIFT];
}

static gc_ref forward(struct heap *heap, gc_ref ref)
{
    uint32_t destination = ref_is_in_heap(ref) ? *destination_of(heap, ref_address(ref)) : 0;
    return destination ? ref_from_address(destination) : ref;
}

static uint32_t humongous_size(const struct region *region)
{
    gc_ref object = region_humongous_object(region);
    return object_size(object, object_shape(object));
}

/* Says whether anything is to move. */
static bool compute_addresses(struct heap *heap)
{
    uint32_t next = HEAP_START;
    bool has_moves = false;
    EACH_REGION(region, &heap->regions) {
        if (region->kind == REGION_OLD || region->kind == REGION_RESERVED)
            next = region_bottom(&heap->regions, region) + REGION_SIZE;
        if (region->kind != REGION_HUMONGOUS)
            continue;
        uint32_t address = region->pins ? region->humongous : next;
        if (address != region->humongous) {
            *destination_of(heap, region->humongous) = address;
            has_moves = true;
        }
        /* Aligned so that no two objects share a word of a side table. */
        next = MAX(align_up(address + humongous_size(region), BLOCK_SIZE), align_up(address + 1, REGION_SIZE));
    }
    return has_moves;
}

static ALWAYS_INLINE void update_slot(void *heap, uint32_t slot)
{
    gc_ref value = *slot_at(slot), moved = forward(heap, value);
    if (!ref_equal(moved, value))
        *slot_at(slot) = moved;
}

/* Remembered slots may be about to move, so no object stays tracked. Marking will find the dead ones. */
static void update_slots(struct heap *heap)
{
    struct regions *regions = &heap->regions;
    EACH_REGION(region, regions) {
        if (!region_is_mature(region))
            continue;
        remembered_stop_tracking(heap, region);
        for (uint32_t card = region_bottom(regions, region); card < region->top; card += CARD_SIZE)
            visit_slot_word(card, regions->tables.slots[card >> CARD_SHIFT], update_slot, heap);
    }
}

static void move_objects(struct heap *heap)
{
    struct regions *regions = &heap->regions;
    EACH_REGION(region, regions) {
        uint32_t to = region->humongous ? *destination_of(heap, region->humongous) : 0;
        if (!to)
            continue;
        regions_move_humongous(regions, region, humongous_size(region), to);
        gc_ref moved = ref_from_address(to);
        object_map_slots(regions->tables.slots, moved, object_shape(moved));
        identities_update(heap, region_of(regions, to), forward);
    }
}

void pack_humongous(struct pause *pause)
{
    struct heap *heap = pause->heap;
    if (compute_addresses(heap)) {
        mark_compact_update_roots(heap, forward);
        update_slots(heap);
        move_objects(heap);
    }
    side_tables_discard_destinations(&heap->regions.tables);
    pause_lap(pause, PHASE_COMPACT);
}
