/* An object's first bit is set when it is pushed, and the rest when it is scanned. The stack holds references, and
 * pairs of a long array and the index to go on from, which is tagged like an i31.
 *
 * Both an object and its mark are likely to miss the cache. So marks are tested in batches, whose misses overlap, and
 * objects wait in a pipeline while they are fetched. */
#include "runtime/heap/mark.h"

#include "runtime/heap/collector.h"

enum {
    ARRAY_PIECE_LENGTH = 1024,
    PIPELINE_LENGTH = 32,
    BATCH_LENGTH = 64,
    SATB_BATCH_LENGTH = 1024,
    LEAST_OBJECT_WORK = 16,
    ROOT_SET_WORK = 256,
    MOST_OBJECT_WORK = ARRAY_PIECE_LENGTH * sizeof(gc_ref),
};

/* The marker's hot state, which stays in registers. */
struct tracer {
    struct heap *heap;
    uint64_t *marks;
    uint32_t *top;   /* Of the stack. */
    uint32_t *batch; /* BATCH_LENGTH references into the snapshot, whose marks have yet to be tested. */
    size_t batch_count;
    bool notes_static_pages;
};

static inline bool is_in_snapshot(const struct marker *marker, gc_ref ref)
{
    unsigned is_below_tams = ref_bits(ref) < marker->tams[ref_bits(ref) >> REGION_SHIFT];
    return is_below_tams & !ref_is_i31(ref);
}

static inline void note_static(struct marker *marker, uint32_t address)
{
    if (address < CARD_TABLE_START && !(address & 1))
        bitmap_set(marker->static_pages, address >> STATIC_PAGE_SHIFT);
}

/* Pairs stay. They take at most 8 bytes for each 4 KiB of the heap. */
static void overflow_objects(struct heap *heap)
{
    struct word_list *stack = &heap->marker.stack;
    size_t kept = 0;
    for (size_t i = 0; i < stack->count; i++) {
        bool is_in_pair = stack->words[i] & 1 || (i + 1 < stack->count && stack->words[i + 1] & 1);
        if (is_in_pair)
            stack->words[kept++] = stack->words[i];
        else
            mark_overflow_add(&heap->marker.overflow, &heap->regions.tables, ref_from_address(stack->words[i]));
    }
    stack->count = kept;
}

/* Leaves at least half of the stack free, so that overflow takes constant time for each push. */
static void make_room_on_stack(struct heap *heap, size_t room)
{
    struct word_list *stack = &heap->marker.stack;
    if (stack->capacity >= policy_mark_stack_limit(heap))
        overflow_objects(heap);
    word_list_reserve(stack, heap->budget, MAX(room, stack->count));
}

static ALWAYS_INLINE struct tracer tracer_open(struct heap *heap, uint32_t *batch)
{
    struct word_list *stack = &heap->marker.stack;
    if (UNLIKELY(stack->capacity == 0))
        make_room_on_stack(heap, 1);
    return (struct tracer){heap, heap->regions.tables.marks,     stack->words + stack->count, batch,
                           0,    heap->marker.notes_static_pages};
}

static ALWAYS_INLINE void tracer_close(const struct tracer *tracer)
{
    tracer->heap->marker.stack.count = tracer->top - tracer->heap->marker.stack.words;
}

static ALWAYS_INLINE void tracer_reserve(struct tracer *tracer, size_t room)
{
    const struct word_list *stack = &tracer->heap->marker.stack;
    if (UNLIKELY(tracer->top + room > stack->words + stack->capacity)) {
        tracer_close(tracer);
        make_room_on_stack(tracer->heap, room);
        tracer->top = stack->words + stack->count;
    }
}

/* Neither this nor `mark` branches on what it finds, which could not be predicted. The first pass only reads, since
 * mutators read the marks too. */
static ALWAYS_INLINE void mark_batch(struct tracer *tracer)
{
    size_t unmarked = 0;
    for (size_t i = 0; i < tracer->batch_count; i++) {
        uint32_t address = tracer->batch[unmarked] = tracer->batch[i];
        unmarked += !bitmap_test(tracer->marks, address >> GRANULE_SHIFT);
    }
    tracer_reserve(tracer, unmarked);
    for (size_t i = 0; i < unmarked; i++) {
        uint32_t address = *tracer->top = tracer->batch[i];
        tracer->top += !bitmap_test(tracer->marks, address >> GRANULE_SHIFT);
        bitmap_set(tracer->marks, address >> GRANULE_SHIFT);
    }
    tracer->batch_count = 0;
}

static ALWAYS_INLINE void mark(struct tracer *tracer, gc_ref ref)
{
    if (UNLIKELY(tracer->notes_static_pages))
        note_static(&tracer->heap->marker, ref_bits(ref));
    tracer->batch[tracer->batch_count] = ref_bits(ref);
    tracer->batch_count += is_in_snapshot(&tracer->heap->marker, ref);
    if (UNLIKELY(tracer->batch_count == BATCH_LENGTH))
        mark_batch(tracer);
}

static ALWAYS_INLINE void mark_slot(void *tracer, uint32_t slot)
{
    mark(tracer, slot_load(slot));
}

static void mark_all(struct heap *heap, const gc_ref *refs, size_t count)
{
    uint32_t batch[BATCH_LENGTH];
    struct tracer tracer = tracer_open(heap, batch);
    for (size_t i = 0; i < count; i++)
        mark(&tracer, refs[i]);
    mark_batch(&tracer);
    tracer_close(&tracer);
}

static ALWAYS_INLINE void scan_array_piece(struct tracer *tracer, gc_ref array, uint32_t from)
{
    uint32_t count = MIN(array_length(array) - from, ARRAY_PIECE_LENGTH);
    if (from + count < array_length(array)) {
        tracer_reserve(tracer, 2);
        *tracer->top++ = ref_bits(array);
        *tracer->top++ = (from + count) << 1 | 1;
    }
    visit_slot_range(ref_bits(array) + ARRAY_DATA_OFFSET + from * sizeof(gc_ref), count, mark_slot, tracer);
}

static void discover_weak_object(struct heap *heap, gc_ref object)
{
    gc_ref referent = slot_load(ref_address(object) + offsetof(struct weak_object, referent));
    note_static(&heap->marker, ref_bits(referent));
    if (ref_is_null(marker_survivor(heap, referent)) && !ref_is_null(referent))
        weak_list_add(&heap->marker.weak_objects, object);
}

/* Returns the work done, in bytes. */
static ALWAYS_INLINE size_t scan_object(struct tracer *tracer, gc_ref object)
{
    struct heap *heap = tracer->heap;
    /* A young pause may have freed a humongous array of numbers since it was pushed. */
    if (UNLIKELY(!is_in_snapshot(&heap->marker, object)))
        return LEAST_OBJECT_WORK;
    const struct shape *shape = object_shape(object);
    uint32_t size = object_size(object, shape);
    region_of(&heap->regions, ref_address(object))->marked_bytes += size;
    if (LIKELY(size < HUMONGOUS_SIZE))
        object_mark_whole(tracer->marks, object, size);
    if (UNLIKELY(tracer->notes_static_pages))
        note_static(&heap->marker, low_address(shape));
    if (!shape->has_references)
        return MIN(size, 4 * LEAST_OBJECT_WORK);
    if (shape->kind == SHAPE_ARRAY) {
        scan_array_piece(tracer, object, 0);
    } else if (UNLIKELY(shape->kind == SHAPE_WEAK)) {
        discover_weak_object(heap, object);
    } else {
        object_visit_slots(object, shape, mark_slot, tracer);
    }
    return MIN(size, MOST_OBJECT_WORK);
}

static size_t drain_stack(struct heap *heap, size_t bytes)
{
    uint32_t batch[BATCH_LENGTH], pipeline[PIPELINE_LENGTH];
    struct tracer tracer = tracer_open(heap, batch);
    size_t work = 0, entered = 0, left = 0;
    for (;;) {
        while (entered - left < PIPELINE_LENGTH && tracer.top > heap->marker.stack.words && work < bytes) {
            uint32_t entry = *--tracer.top;
            if (UNLIKELY(entry & 1)) {
                gc_ref array = ref_from_address(*--tracer.top);
                scan_array_piece(&tracer, array, entry >> 1);
                work += MOST_OBJECT_WORK;
            } else {
                __builtin_prefetch(&tracer.marks[entry >> BLOCK_SHIFT], 1);
                __builtin_prefetch(low_pointer(entry));
                __builtin_prefetch(low_pointer(entry + CACHE_LINE_SIZE / 2));
                pipeline[entered++ % PIPELINE_LENGTH] = entry;
            }
        }
        if (left == entered && tracer.batch_count == 0)
            break;
        for (size_t end = MIN(entered, left + PIPELINE_LENGTH / 2); left < end; left++)
            work += scan_object(&tracer, ref_from_address(pipeline[left % PIPELINE_LENGTH]));
        mark_batch(&tracer);
    }
    tracer_close(&tracer);
    return work;
}

/* The SATB queue. */

static void set_backlog(struct heap *heap)
{
    atomic_store_explicit(&heap->marker.backlog, heap->marker.satb_queue.count, memory_order_relaxed);
    counter_set(&heap->counters->queue_depth[QUEUE_SATB], heap->marker.satb_queue.count);
}

TOLERATES_RACES bool marker_may_lack(const struct heap *heap, uint32_t address)
{
    uint32_t granule = address >> GRANULE_SHIFT;
    return address < heap->marker.tams[address >> REGION_SHIFT] &&
           !(heap->regions.tables.marks[granule / 64] >> granule % 64 & 1);
}

void marker_take_satb(struct heap *heap, struct barrier_queue *queue)
{
    if (queue->count == 0)
        return;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < queue->count; i++) {
        /* Marks only ever get set while mutators log, so a stale read merely keeps an entry that was not needed. */
        if (marker_may_lack(heap, queue->entries[i]))
            queue->entries[kept++] = queue->entries[i];
    }
    counter_add(&heap->counters->queue_processed[QUEUE_SATB], queue->count - kept);
    queue->count = 0;
    heap_lock(heap);
    word_list_append(&heap->marker.satb_queue, heap->budget, queue->entries, kept);
    set_backlog(heap);
    heap_unlock(heap);
}

static size_t drain_satb_queue(struct heap *heap)
{
    gc_ref batch[SATB_BATCH_LENGTH];
    size_t count = 0;
    heap_lock(heap);
    while (count < SATB_BATCH_LENGTH && heap->marker.satb_queue.count > 0)
        batch[count++] = ref_from_address(word_list_pop(&heap->marker.satb_queue));
    set_backlog(heap);
    heap_unlock(heap);
    mark_all(heap, batch, count);
    counter_add(&heap->counters->queue_processed[QUEUE_SATB], count);
    return count * sizeof(gc_ref);
}

/* Roots. */

struct root_marker {
    struct root_visitor visitor;
    struct heap *heap;
    size_t count;
};

static void mark_roots(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    struct root_marker *roots = CONTAINER_OF(visitor, struct root_marker, visitor);
    mark_all(roots->heap, slots, count);
    roots->count += count;
}

void marker_scan_active_roots(struct heap *heap)
{
    heap_visit_active_roots(heap, &(struct root_marker){{mark_roots}, heap}.visitor);
}

size_t marker_scan_root_set(struct heap *heap, struct root_set *set)
{
    struct root_marker roots = {{mark_roots}, heap};
    set->kind->visit(set, &roots.visitor);
    return ROOT_SET_WORK + roots.count * sizeof(gc_ref);
}

static size_t scan_idle_root_sets(struct heap *heap, size_t bytes)
{
    struct root_registry *registry = &heap->root_sets;
    size_t work = 0;
    while (registry->unmarked_count > 0 && work < bytes)
        work += marker_scan_root_set(heap, registry->idle[--registry->unmarked_count].set);
    return work;
}

size_t marker_step(struct heap *heap, size_t bytes)
{
    struct marker *marker = &heap->marker;
    size_t work = marker->backlog ? drain_satb_queue(heap) : 0;
    if (marker->stack.count == 0 && marker->overflow.is_used)
        mark_overflow_take(&marker->overflow, &heap->regions.tables, &marker->stack, marker->stack.capacity / 8);
    if (marker->stack.count == 0)
        work += scan_idle_root_sets(heap, bytes);
    return work + drain_stack(heap, bytes);
}

size_t marker_complete(struct heap *heap)
{
    while (marker_step(heap, SIZE_MAX))
        continue;
    size_t marked = 0;
    EACH_REGION(region, &heap->regions)
        marked += region->marked_bytes;
    return marked;
}

/* Beginning and end. */

static void note_weak_statics(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        note_static(&CONTAINER_OF(visitor, struct root_marker, visitor)->heap->marker, ref_bits(slots[i]));
}

void marker_start(struct heap *heap)
{
    struct marker *marker = &heap->marker;
    EACH_REGION(region, &heap->regions) {
        marker->tams[region_index(&heap->regions, region)] = region_holds_objects(region) ? region->top : 0;
        region->marked_bytes = 0;
    }
    heap->matured_at_snapshot = heap->matured_bytes;
    heap->abandoned_bytes = heap->holes.filled_bytes = 0;
    marker->notes_static_pages = retirements_examine(&heap->retirements);
    if (marker->notes_static_pages) {
        memset(marker->static_pages, 0, sizeof marker->static_pages);
        handle_table_visit(&heap->weak_handles, &(struct root_marker){{note_weak_statics}, heap}.visitor);
    }
    heap->root_sets.unmarked_count = heap->root_sets.idle_count;
}

gc_ref marker_survivor(struct heap *heap, gc_ref ref)
{
    return is_in_snapshot(&heap->marker, ref) && !object_is_marked(heap->regions.tables.marks, ref) ? NULL_REF : ref;
}

static void drop_lists(struct heap *heap)
{
    counter_add(&heap->counters->queue_processed[QUEUE_SATB], heap->marker.satb_queue.count);
    word_list_free(&heap->marker.stack, heap->budget);
    word_list_free(&heap->marker.satb_queue, heap->budget);
    mark_overflow_reset(&heap->marker.overflow, &heap->regions.tables);
    heap->root_sets.unmarked_count = 0;
    set_backlog(heap);
}

void marker_finish(struct heap *heap)
{
    weak_process(heap, NULL_REF, marker_survivor);
    drop_lists(heap);
}

TOLERATES_RACES size_t marker_clear_weak_objects(struct heap *heap, size_t most)
{
    gc_ref next = heap->marker.weak_objects;
    size_t count = 0;
    for (; count < most && !ref_is_null(next); count++) {
        struct weak_object *weak = weak_object_of(next);
        gc_ref referent = slot_load(low_address(&weak->referent));
        if (!ref_equal(marker_survivor(heap, referent), referent))
            weak->referent = NULL_REF;
        next = weak->next_discovered;
    }
    heap->marker.weak_objects = next;
    return count;
}

void marker_forget_region(struct heap *heap, struct region *region)
{
    uint32_t *top = &heap->marker.tams[region_index(&heap->regions, region)];
    if (*top == 0)
        return;
    *top = 0;
    region->marked_bytes = 0;
    region_clear_marks(&heap->regions, region);
}

void marker_reset(struct heap *heap)
{
    EACH_REGION(region, &heap->regions)
        marker_forget_region(heap, region);
    heap->marker.weak_objects = NULL_REF;
    drop_lists(heap);
}
