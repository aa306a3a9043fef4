#include "runtime/heap/walk.h"

#include "runtime/heap/collector.h"

struct walker {
    struct root_visitor visitor;
    struct walk *walk;
    struct budget *budget;
    uint64_t *seen;         /* By granule, from HEAP_START. */
    struct word_list found; /* The next level. */
    gc_ref holder;
    bool has_failed;
};

static bool passes_check(struct walker *walker, uint32_t slot, gc_ref ref)
{
    return !walker->walk->check || walker->walk->check(walker->walk, slot, ref);
}

static void follow(struct walker *walker, uint32_t slot, gc_ref ref)
{
    size_t granule = (ref_bits(ref) - HEAP_START) >> GRANULE_SHIFT;
    if (!passes_check(walker, slot, ref) || !ref_is_in_heap(ref) || bitmap_test(walker->seen, granule))
        return;
    bitmap_set(walker->seen, granule);
    walker->walk->reach(walker->walk, ref, walker->holder);
    if (object_shape(ref)->has_references)
        walker->has_failed |= !word_list_try_push(&walker->found, walker->budget, ref_bits(ref));
}

static void follow_roots(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        follow(CONTAINER_OF(visitor, struct walker, visitor), 0, slots[i]);
}

static ALWAYS_INLINE void follow_slot(void *context, uint32_t slot)
{
    struct walker *walker = context;
    if (object_shape(walker->holder)->kind == SHAPE_WEAK)
        passes_check(walker, slot, *slot_at(slot));
    else
        follow(walker, slot, *slot_at(slot));
}

bool walk_heap(struct heap *heap, struct walk *walk, struct budget *budget)
{
    size_t granules = (size_t)(heap->regions.end - FIRST_REGION) << (REGION_SHIFT - GRANULE_SHIFT);
    struct walker walker = {
        .visitor = {follow_roots}, .walk = walk, .budget = budget, .seen = budget_alloc(budget, granules / 8)};
    if (!walker.seen)
        return false;
    heap_visit_roots(heap, &walker.visitor);
    struct word_list level = {0};
    while (walker.found.count && !walker.has_failed) {
        struct word_list emptied = {level.words, 0, level.capacity};
        level = walker.found;
        walker.found = emptied;
        for (size_t i = 0; i < level.count; i++) {
            walker.holder = ref_from_address(level.words[i]);
            object_visit_slots(walker.holder, object_shape(walker.holder), follow_slot, &walker);
        }
    }
    word_list_free(&level, budget);
    word_list_free(&walker.found, budget);
    budget_free(walker.seen);
    return !walker.has_failed;
}
