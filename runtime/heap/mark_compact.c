/* The header has no room for both a shape and a new address, so addresses are computed from the mark map, as in
 * Kermany and Petrank's Compressor. The objects that start in one block move together, and an object goes to its
 * block's destination plus the marked bytes that precede it in the block. One pass can then both move and update.
 *
 * Humongous objects and pinned regions stay where they are. */
#include "runtime/heap/mark_compact.h"

#include "runtime/heap/collector.h"

struct compaction {
    struct heap *heap;
    struct region *target;         /* Being filled. */
    uint32_t filled[REGION_LIMIT]; /* Bytes that each region will hold. */
};

static bool is_movable(const struct region *region)
{
    return (region_is_young(region) || region->kind == REGION_OLD) && !region->pins;
}

static uint32_t marked_bytes_before(const struct side_tables *tables, uint32_t address)
{
    uint64_t earlier = (UINT64_C(1) << (address >> GRANULE_SHIFT) % 64) - 1;
    return (uint32_t)__builtin_popcountll(tables->marks[address >> BLOCK_SHIFT] & earlier) << GRANULE_SHIFT;
}

/* For a reference that is alive. */
static inline gc_ref forward(struct heap *heap, gc_ref ref)
{
    const struct side_tables *tables = &heap->regions.tables;
    if (!(attr_of(ref) & ATTR_IN_CSET))
        return ref;
    return ref_from_bits(tables->destinations[ref_bits(ref) >> BLOCK_SHIFT] +
                         marked_bytes_before(tables, ref_bits(ref)));
}

static gc_ref survivor_of(struct heap *heap, gc_ref ref)
{
    return forward(heap, marker_survivor(heap, ref));
}

/* Planning. */

/* Objects slide only into regions that are in use, so a few of them could keep the free addresses in two halves,
 * neither long enough for an array. This gives them the lowest free regions to go to, as far as the budget allows. */
static void claim_low_regions(struct heap *heap)
{
    size_t needed = 0, found = 0;
    EACH_REGION(region, &heap->regions)
        needed += is_movable(region) ? region->marked_bytes : 0;
    EACH_REGION(region, &heap->regions) {
        if (found < needed && region->kind == REGION_FREE)
            region_try_claim(&heap->regions, region, REGION_OLD, policy_reserve(heap));
        found += is_movable(region) ? region->capacity : 0;
    }
}

/* A group fits at the latest where it stands, so the target never passes the region being planned. */
static uint32_t place(struct compaction *compaction, uint32_t size)
{
    struct regions *regions = &compaction->heap->regions;
    for (;; compaction->target++) {
        uint32_t *filled = &compaction->filled[region_index(regions, compaction->target)];
        if (is_movable(compaction->target) && size <= compaction->target->capacity - *filled) {
            *filled += size;
            return region_bottom(regions, compaction->target) + *filled - size;
        }
    }
}

static void compute_region_addresses(struct compaction *compaction, const struct region *region)
{
    struct regions *regions = &compaction->heap->regions;
    const struct side_tables *tables = &regions->tables;
    uint32_t address = next_marked_object(tables->marks, region_bottom(regions, region), region->top);
    while (address < region->top) {
        uint32_t first = address, group_size = 0;
        do {
            uint32_t size = object_size(ref_from_address(address), object_shape(ref_from_address(address)));
            group_size += size;
            address = next_marked_object(tables->marks, address + size, region->top);
        } while (address < region->top && address >> BLOCK_SHIFT == first >> BLOCK_SHIFT);
        tables->destinations[first >> BLOCK_SHIFT] = place(compaction, group_size) - marked_bytes_before(tables, first);
    }
}

static void compute_addresses(struct compaction *compaction)
{
    struct heap *heap = compaction->heap;
    compaction->target = &heap->regions.all[FIRST_REGION];
    EACH_REGION(region, &heap->regions) {
        /* The post barrier passes over stores within a region, so it would miss those into another object's tail. */
        bool is_tracked = region->kind == REGION_HUMONGOUS && region->marked_bytes && region->tail_size == 0;
        *region_attr(&heap->regions, region) = is_movable(region) ? ATTR_IN_CSET : is_tracked ? ATTR_HUMONGOUS : 0;
        if (is_movable(region))
            compute_region_addresses(compaction, region);
        if (region->kind == REGION_OLD)
            region_clear_slots(&heap->regions, region);
    }
}

/* Updating. A root may come up twice, so the first visit sets bit 1 of what it forwards and a second round clears it.
 */

enum { FORWARDED_ROOT = 2 };

struct root_updater {
    struct root_visitor visitor;
    struct heap *heap;
    survivor_function *survivor;
};

static void forward_roots(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    const struct root_updater *updater = CONTAINER_OF(visitor, struct root_updater, visitor);
    for (size_t i = 0; i < count; i++) {
        if (ref_is_in_heap(slots[i]) && !(ref_bits(slots[i]) & FORWARDED_ROOT))
            slots[i] = ref_from_bits(ref_bits(updater->survivor(updater->heap, slots[i])) | FORWARDED_ROOT);
    }
}

static void untag_roots(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    (void)visitor;
    for (size_t i = 0; i < count; i++) {
        if (ref_is_in_heap(slots[i]))
            slots[i] = ref_from_bits(ref_bits(slots[i]) & ~(uint32_t)FORWARDED_ROOT);
    }
}

void mark_compact_update_roots(struct heap *heap, survivor_function *survivor)
{
    heap_visit_roots(heap, &(struct root_updater){{forward_roots}, heap, survivor}.visitor);
    heap_visit_roots(heap, &(struct root_visitor){untag_roots});
    weak_process(heap, NULL_REF, survivor);
}

static ALWAYS_INLINE void update_slot(void *heap, uint32_t slot)
{
    gc_ref value = *slot_at(slot);
    unsigned attr = attr_of(value);
    if (attr & ATTR_IN_CSET)
        *slot_at(slot) = forward(heap, value);
    else if (attr)
        remembered_add(heap, slot, value);
}

static void move_objects(struct heap *heap, const struct region *region)
{
    const struct side_tables *tables = &heap->regions.tables;
    uint32_t address = region_bottom(&heap->regions, region);
    while ((address = next_marked_object(tables->marks, address, region->top)) < region->top) {
        gc_ref object = ref_from_address(address), moved = forward(heap, object);
        const struct shape *shape = object_shape(object);
        uint32_t size = object_size(object, shape);
        if (!ref_equal(moved, object))
            memmove(object_at(moved, 0), object_at(object, 0), size);
        object_map_slots(tables->slots, moved, shape);
        object_visit_slots(moved, shape, update_slot, heap);
        address += size;
    }
}

/* Afterwards. */

static void finish_region(struct compaction *compaction, struct region *region)
{
    struct heap *heap = compaction->heap;
    struct regions *regions = &heap->regions;
    uint32_t filled = compaction->filled[region_index(regions, region)], marked = region->marked_bytes;
    bool is_empty = is_movable(region) ? filled == 0 : marked == 0;
    marker_forget_region(heap, region);
    if (is_empty) {
        region_free(regions, region);
    } else if (is_movable(region)) {
        region->top = region_bottom(regions, region) + filled;
        region->dead_bytes = region->popular_bytes = 0;
        region_make_old(regions, region);
        heap->promotion_region = region;
    } else if (region->kind != REGION_HUMONGOUS) {
        region->dead_bytes = region_used(regions, region) - marked;
        region_make_old(regions, region);
    }
}

static size_t mark_everything(struct heap *heap, enum pause_cause cause)
{
    cycle_abandon(heap);
    remembered_reset(heap);
    holes_reset(heap, REGION_SIZE);
    root_registry_activate_all(&heap->root_sets);
    marker_start(heap);
    if (cause == CAUSE_MEMORY_LIMIT)
        census_take(heap);
    marker_scan_active_roots(heap);
    size_t live = marker_complete(heap);
    marker_finish(heap);
    marker_clear_weak_objects(heap, SIZE_MAX);
    return live;
}

void mark_compact(struct pause *pause)
{
    struct heap *heap = pause->heap;
    struct compaction compaction = {.heap = heap};
    heap->matured_bytes += pause->report.before[SPACE_EDEN] + pause->report.before[SPACE_SURVIVOR];
    size_t live = mark_everything(heap, pause->report.cause);
    pause_lap(pause, PHASE_MARK);

    if (pause->report.cause == CAUSE_MEMORY_LIMIT)
        claim_low_regions(heap);
    compute_addresses(&compaction);
    mark_compact_update_roots(heap, survivor_of);
    /* Hashes only move down, to regions that have had their turn. */
    EACH_REGION(region, &heap->regions) {
        if (!region_holds_objects(region))
            continue;
        identities_update(heap, region, survivor_of);
        move_objects(heap, region);
    }
    pause_lap(pause, PHASE_COMPACT);

    heap->promotion_region = NULL;
    EACH_REGION(region, &heap->regions) {
        if (region_holds_objects(region))
            finish_region(&compaction, region);
    }
    side_tables_discard_destinations(&heap->regions.tables);
    retirements_judge(&heap->retirements, heap->marker.static_pages);
    if (pause->report.cause == CAUSE_MEMORY_LIMIT)
        heap_shrink(heap);
    policy_note_live(heap, live, 0);
}
