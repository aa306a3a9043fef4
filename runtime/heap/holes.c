/* Each small size has a class of its own. Larger ones have eight for each doubling, and are listed with their ends.
 */
#include "runtime/heap/holes.h"

#include "runtime/heap/collector.h"

enum {
    LARGE_SHIFT = 9,
    LARGE_SIZE = 1 << LARGE_SHIFT,
    SUBCLASS_BITS = 3,
    FIRST_LARGE_CLASS = LARGE_SIZE / OBJECT_ALIGNMENT,
    PREFETCH_DISTANCE = 5, /* In words. Odd, so that among pairs it meets a start. */
};

static_assert(FIRST_LARGE_CLASS + ((REGION_SHIFT + 1 - LARGE_SHIFT) << SUBCLASS_BITS) <= HOLE_CLASS_COUNT,
              "every size has a class");

static unsigned class_of(uint32_t size)
{
    if (size < LARGE_SIZE)
        return size / OBJECT_ALIGNMENT;
    unsigned shift = 31 - __builtin_clz(size), subclass = (size >> (shift - SUBCLASS_BITS)) % (1 << SUBCLASS_BITS);
    return FIRST_LARGE_CLASS + ((shift - LARGE_SHIFT) << SUBCLASS_BITS) + subclass;
}

static unsigned first_class_that_fits(uint32_t size)
{
    return class_of(size - OBJECT_ALIGNMENT) + 1;
}

/* Only the holder of the lock writes a total. */
static void adjust(_Atomic size_t *total, ptrdiff_t change)
{
    atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + change, memory_order_relaxed);
}

void holes_reset(struct heap *heap, uint32_t least_size)
{
    struct holes *holes = &heap->holes;
    for (unsigned size_class = 0; size_class < HOLE_CLASS_COUNT; size_class++) {
        if (holes->classes[size_class].capacity)
            word_list_free(&holes->classes[size_class], heap->budget);
    }
    memset(holes->nonempty_classes, 0, sizeof holes->nonempty_classes);
    holes->bytes = holes->listed_bytes = 0;
    holes->least_size = least_size;
}

/* One that the budget has no room to list waits for the next cycle. */
static void add(struct heap *heap, struct hole hole)
{
    struct holes *holes = &heap->holes;
    uint32_t size = hole.end - hole.start;
    if (size < holes->least_size)
        return;
    unsigned size_class = class_of(size);
    struct word_list *list = &holes->classes[size_class];
    if (size >= LARGE_SIZE && !word_list_try_push(list, heap->budget, hole.end))
        return;
    if (!word_list_try_push(list, heap->budget, hole.start)) {
        list->count -= size >= LARGE_SIZE;
        return;
    }
    bitmap_set(holes->nonempty_classes, size_class);
    adjust(&holes->bytes, size);
}

size_t holes_list(struct heap *heap, const struct region *region, uint32_t tams)
{
    const uint64_t *marks = heap->regions.tables.marks;
    size_t count = 0, before = heap->holes.bytes;
    for (uint32_t address = region_bottom(&heap->regions, region); address < tams; count++) {
        uint32_t start = bitmap_next_clear(marks, address >> GRANULE_SHIFT, tams >> GRANULE_SHIFT) << GRANULE_SHIFT;
        address = next_marked_object(marks, start, tams);
        add(heap, (struct hole){start, address});
    }
    heap->holes.listed_bytes += heap->holes.bytes - before;
    return count;
}

static ALWAYS_INLINE void prefetch_hole(const struct side_tables *tables, uint32_t start)
{
    for (uint32_t offset = 0; offset < 4 * CACHE_LINE_SIZE; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(low_pointer(start + offset), 1);
    __builtin_prefetch(&tables->slots[start >> CARD_SHIFT], 1);
    __builtin_prefetch(&tables->marks[start >> BLOCK_SHIFT], 1);
}

/* Until scrubbing is over, the slot map may have dead slots that point into a hole. */
bool holes_are_available(const struct heap *heap)
{
    return heap->holes.bytes > 0 && heap->cycle.phase != CYCLE_SCRUBBING;
}

struct hole holes_take(struct heap *heap, uint32_t size)
{
    struct holes *holes = &heap->holes;
    unsigned size_class = bitmap_next(holes->nonempty_classes, first_class_that_fits(size), HOLE_CLASS_COUNT);
    if (size_class == HOLE_CLASS_COUNT || !holes_are_available(heap))
        return (struct hole){0};
    struct word_list *list = &holes->classes[size_class];
    struct hole hole = {.start = word_list_pop(list)};
    hole.end = size_class < FIRST_LARGE_CLASS ? hole.start + size_class * OBJECT_ALIGNMENT : word_list_pop(list);
    if (list->count == 0)
        bitmap_clear(holes->nonempty_classes, size_class);
    if (list->count >= PREFETCH_DISTANCE)
        prefetch_hole(&heap->regions.tables, list->words[list->count - PREFETCH_DISTANCE]);
    adjust(&holes->bytes, -(ptrdiff_t)(hole.end - hole.start));
    GC_ASSERT(hole.end - hole.start >= size && region_of(&heap->regions, hole.start)->kind == REGION_OLD);
    return hole;
}

void holes_give_back(struct heap *heap, struct hole hole, uint32_t top)
{
    struct region *region = region_of(&heap->regions, hole.start);
    uint32_t filled = top - hole.start;
    GC_ASSERT(region->dead_bytes >= filled);
    region->dead_bytes -= filled;
    adjust(&heap->holes.filled_bytes, filled);
    if (cycle_is_marking(&heap->cycle)) {
        bitmap_set_range(heap->regions.tables.marks, hole.start >> GRANULE_SHIFT, filled >> GRANULE_SHIFT);
        region->marked_bytes += filled;
    }
    add(heap, (struct hole){top, hole.end});
}
