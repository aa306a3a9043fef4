/* Allocation: thread-local allocation buffers (TLABs) and larger objects are bump-allocated in eden, and humongous
 * objects get regions of their own. */
#include "runtime/heap/allocation_failure.h"
#include "runtime/heap/collector.h"

enum {
    FIRST_TLAB_SIZE = 2 * 1024,
    /* A buffer is zeroed just before it is used, so it should still be in the cache when objects are written. */
    LARGEST_TLAB_OBJECT = LARGEST_BUFFER_SIZE / 4,
    STRESS_FULL_PERIOD = 101,
};

struct extent {
    uint32_t start, size;
};

enum outcome { GRANTED, PAUSE_DUE, NO_MEMORY };

/* The end of a buffer that nothing has been cut after goes back to eden. */
static void retire_tlab(struct mutator *mutator)
{
    struct heap *heap = mutator->heap;
    if (heap->eden && heap->eden->top == mutator->tlab_limit && mutator->tlab_top < mutator->tlab_limit &&
        same_region(mutator->tlab_top, region_bottom(&heap->regions, heap->eden))) {
        heap->eden->top = mutator->tlab_top;
        heap->eden_bytes -= mutator->tlab_limit - mutator->tlab_top;
    }
    mutator->tlab_start = mutator->tlab_top = mutator->tlab_limit = 0;
}

static uint32_t eden_left(const struct heap *heap)
{
    return heap->eden ? REGION_SIZE - region_used(&heap->regions, heap->eden) : 0;
}

static enum outcome allocate_in_eden(struct heap *heap, uint32_t least, uint32_t wanted, size_t limit,
                                     struct extent *extent)
{
    size_t used = heap->eden_bytes;
    if (used > 0 && (used + least > limit || heap->remembered.young_is_full))
        return PAUSE_DUE;
    if (eden_left(heap) < least) {
        if (used > 0 && used + eden_left(heap) + least > limit)
            return PAUSE_DUE;
        struct region *region = region_claim(&heap->regions, REGION_EDEN, policy_reserve(heap));
        if (!region)
            return NO_MEMORY;
        used += eden_left(heap);
        heap->eden = region;
    }
    GC_ASSERT(heap->eden->kind == REGION_EDEN && wanted % OBJECT_ALIGNMENT == 0);
    *extent = (struct extent){heap->eden->top, MIN(wanted, eden_left(heap))};
    heap->eden->top += extent->size;
    atomic_store_explicit(&heap->eden_bytes, used + extent->size, memory_order_relaxed);
    counter_set(&heap->counters->heap_bytes[SPACE_EDEN], used + extent->size);
    return GRANTED;
}

static void pause_for_allocation(struct mutator *mutator, enum pause_cause cause)
{
    struct heap *heap = mutator->heap;
    if (!heap->options.stress)
        pause_young(heap, mutator, heap->remembered.young_is_full ? CAUSE_CARDS : cause, MARKING_IF_DUE);
    else if (heap->pause_count % STRESS_FULL_PERIOD == STRESS_FULL_PERIOD - 1)
        pause_full(heap, mutator, CAUSE_STRESS, &(struct full_collection){0});
    else
        pause_young(heap, mutator, CAUSE_STRESS, MARKING_IF_DUE);
}

/* Zeroed young memory of `least` to `wanted` bytes. */
static bool take_young(struct mutator *mutator, uint32_t least, uint32_t wanted, struct extent *extent)
{
    struct heap *heap = mutator->heap;
    struct allocation_failure failure = {.size = REGION_SIZE};
    background_assist_cycle(mutator, wanted);
    for (;;) {
        size_t limit = policy_eden_limit(mutator);
        heap_lock(heap);
        enum outcome outcome = allocate_in_eden(
            heap, least, MAX(least, MIN(wanted, align_up(limit / 2, OBJECT_ALIGNMENT))), limit, extent);
        heap_unlock(heap);
        if (outcome == GRANTED)
            break;
        if (outcome == PAUSE_DUE)
            pause_for_allocation(mutator, CAUSE_ALLOCATION);
        else if (!allocation_failure_handle(mutator, &failure))
            return false;
    }
    memset(low_pointer(extent->start), 0, extent->size);
    return true;
}

bool heap_refill(struct mutator *mutator, uint32_t size)
{
    GC_ASSERT(mutator_is_managed(mutator) && size < HUMONGOUS_SIZE);
    mutator_count_allocation(mutator);
    heap_lock(mutator->heap);
    retire_tlab(mutator);
    heap_unlock(mutator->heap);
    mutator->tlab_size = MIN(MAX(2 * mutator->tlab_size, FIRST_TLAB_SIZE), LARGEST_BUFFER_SIZE);
    struct extent buffer;
    if (!take_young(mutator, align_up(size, OBJECT_ALIGNMENT), mutator->tlab_size, &buffer))
        return false;
    mutator->tlab_start = mutator->tlab_top = buffer.start;
    mutator->tlab_limit = buffer.start + buffer.size;
    return true;
}

static void count_outside_tlab(struct mutator *mutator, uint32_t size)
{
    mutator->allocated_bytes += size;
    counter_add(&mutator->heap->counters->allocated_bytes, size);
}

static gc_ref allocate_young(struct mutator *mutator, uint32_t size)
{
    GC_ASSERT(mutator_is_managed(mutator) && mutator->tlab_top <= mutator->tlab_limit);
    GC_ASSERT(size >= OBJECT_ALIGNMENT && size % OBJECT_ALIGNMENT == 0 && size < HUMONGOUS_SIZE);
    if (UNLIKELY(size > mutator->tlab_limit - mutator->tlab_top)) {
        if (size > LARGEST_TLAB_OBJECT) {
            struct extent extent;
            if (!take_young(mutator, size, size, &extent))
                return NULL_REF;
            count_outside_tlab(mutator, size);
            return ref_from_address(extent.start);
        }
        if (!heap_refill(mutator, size))
            return NULL_REF;
    }
    gc_ref object = ref_from_address((uint32_t)mutator->tlab_top);
    GC_ASSERT(*object_header(object) == 0);
    mutator->tlab_top += size;
    return object;
}

static struct region *reserve_humongous(struct mutator *mutator, uint32_t size)
{
    struct heap *heap = mutator->heap;
    struct allocation_failure failure = {.size = align_up(size, REGION_SIZE)};
    background_assist_cycle(mutator, size);
    if (policy_is_humongous_pause_due(heap, size))
        pause_for_allocation(mutator, CAUSE_HUMONGOUS);
    for (;;) {
        struct region *first = regions_reserve(&heap->regions, size, policy_reserve(heap));
        if (first)
            return first;
        if (!allocation_failure_handle(mutator, &failure))
            return NULL;
    }
}

static gc_ref new_humongous_array(struct mutator *mutator, const struct shape *shape, uint32_t length)
{
    struct heap *heap = mutator->heap;
    uint64_t size = array_size(shape, length);
    if (length > INT32_MAX || size > HEAP_END - HEAP_START || (heap->budget && size > heap->budget->limit))
        return NULL_REF;
    struct region *first = reserve_humongous(mutator, size);
    if (!first)
        return NULL_REF;
    gc_ref array = ref_from_address(region_bottom(&heap->regions, first));
    /* Pauses pass over reserved regions, so they need not wait for this. */
    mutator_enter_native(mutator);
    regions_zero_reserved(&heap->regions, first, size);
    *object_header(array) = low_address(shape);
    *(uint32_t *)object_at(array, ARRAY_LENGTH_OFFSET) = length;
    mutator_leave_native(mutator);
    object_map_slots(heap->regions.tables.slots, array, shape);
    regions_make_humongous(&heap->regions, first, size);
    if (policy_is_short_of_room(heap))
        region_trim(&heap->regions, region_of(&heap->regions, ref_address(array) + size - 1));
    heap->humongous_bytes += align_up(size, REGION_SIZE);
    heap->matured_bytes += size;
    counter_add(&heap->counters->heap_bytes[SPACE_HUMONGOUS], size);
    count_outside_tlab(mutator, size);
    return array;
}

gc_ref heap_new_struct(struct mutator *mutator, const struct shape *shape)
{
    GC_ASSERT(shape->kind != SHAPE_ARRAY);
    gc_ref object = allocate_young(mutator, shape->size);
    if (LIKELY(!ref_is_null(object)))
        *object_header(object) = low_address(shape);
    return object;
}

gc_ref heap_new_array(struct mutator *mutator, const struct shape *shape, uint32_t length)
{
    GC_ASSERT(mutator_is_managed(mutator) && shape->kind == SHAPE_ARRAY);
    uint64_t size = array_size(shape, length);
    if (UNLIKELY(size >= HUMONGOUS_SIZE))
        return new_humongous_array(mutator, shape, length);
    gc_ref array = allocate_young(mutator, size);
    if (LIKELY(!ref_is_null(array))) {
        *object_header(array) = low_address(shape);
        *(uint32_t *)object_at(array, ARRAY_LENGTH_OFFSET) = length;
    }
    return array;
}

gc_ref heap_try_new_array(struct mutator *mutator, const struct shape *shape, uint32_t length)
{
    mutator->can_do_without = true;
    gc_ref array = heap_new_array(mutator, shape, length);
    mutator->can_do_without = false;
    return array;
}
