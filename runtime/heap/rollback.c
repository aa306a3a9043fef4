#include "runtime/heap/rollback.h"

#include "runtime/heap/collector.h"

enum { PREFETCH_DISTANCE = 16 };

/* Each original gets its header back, and its copy the original's address. Old copies leave the slot map. */
static void reverse_forwarding(const struct word_list *originals, uint64_t *slot_map)
{
    for (size_t i = 0; i < originals->count; i++) {
        if (i + PREFETCH_DISTANCE < originals->count)
            __builtin_prefetch(low_pointer(originals->words[i + PREFETCH_DISTANCE]), 1);
        gc_ref original = ref_from_address(originals->words[i]), copy = ref_from_address(*object_header(original));
        *object_header(original) = *object_header(copy);
        *object_header(copy) = ref_address(original);
        if (!(attr_of(copy) & ATTR_YOUNG))
            bitmap_clear_range(slot_map, ref_address(copy) >> SLOT_SHIFT,
                               object_size(original, object_shape(original)) >> SLOT_SHIFT);
    }
}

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
        region->top = start;
}

void rollback_evacuation(struct pause *pause, const struct evacuation_log *log)
{
    struct heap *heap = pause->heap;
    reverse_forwarding(log->originals, heap->regions.tables.slots);
    heap_visit_active_roots(heap, &(struct root_visitor){point_roots_back});
    for (size_t i = 0; i < log->slot_count; i++) {
        if (bitmap_test(heap->regions.tables.slots, log->slots[i] >> SLOT_SHIFT))
            point_back(slot_at(log->slots[i]));
    }
    for (size_t i = 0; i < log->copy_starts->count; i++)
        discard_copies(&heap->regions, log->copy_starts->words[i]);
    promote_young_regions(pause);
    pause->work.rolled_back = true;
}
