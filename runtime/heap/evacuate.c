/* One thread copies, depth first, so an object lands next to its holder and nothing needs to be atomic.
 *
 * Copying waits mostly for memory. An object that lies near its holder is likely to be in the cache, and is copied at
 * once. Those far from it pass through a prefetch queue, so that several are on their way while such clusters stay
 * whole.
 *
 * A region that is pinned, or for whose objects there is no room, is retained: its remaining live objects are marked
 * where they stand, and it ends the pause as an old region. */
#include "runtime/heap/evacuate.h"

#include "runtime/heap/collector.h"
#include "runtime/heap/rollback.h"

/* Destinations 0 up to OLDEST_SURVIVOR_AGE - 1 are survivor regions of the age after that number. */
enum { TO_OLD = OLDEST_SURVIVOR_AGE, TO_STAY, DESTINATION_COUNT };
enum {
    NEAR_DISTANCE = 320,
    DESTINATION_PREFETCH_DISTANCE = 512,
    QUEUE_LENGTH = 8,
    REMEMBERED_BATCH_LENGTH = 64,
    SHORT_COPY_SIZE = 128,
    STRETCH_SIZE = 128 * 1024,
};

static_assert(TO_STAY == (int)ATTR_DESTINATION, "a destination fits in a region's attributes");

struct destination {
    uint32_t start, top, end; /* A stretch: a piece of the region, or a hole. */
    bool is_hole;
    struct region *region;
};

struct evacuation {
    struct root_visitor visitor;
    struct heap *heap;
    struct pause *pause;
    struct destination destinations[DESTINATION_COUNT];
    gc_ref weak_objects;
    struct word_list young_set;
    size_t visited_slots; /* Of that. */
    struct word_list copy_starts;
    uint64_t next_check; /* The bytes copied at which to look at the clock again. */
    bool is_out_of_room;
    bool may_cancel, is_cancelled;
    uint32_t survivors[REGION_LIMIT]; /* Bytes copied out of each region. */
};

/* The hot state, which stays in registers. */
struct copier {
    struct evacuation *evacuation;
    struct heap *heap;
    uint32_t *near, *far; /* The tops of the stacks. */
    /* Of the slots being scanned. */
    uint32_t holder_origin;
    bool holder_is_old;
};

/* Destinations. */

static void open_destination(struct evacuation *evacuation, unsigned index, struct region *region)
{
    word_list_push(&evacuation->copy_starts, evacuation->heap->budget, region->top);
    evacuation->destinations[index] = (struct destination){.region = region};
}

static void close_stretch(struct evacuation *evacuation, unsigned index)
{
    struct destination *destination = &evacuation->destinations[index];
    evacuation->pause->report.copied_bytes += destination->top - destination->start;
    if (destination->is_hole)
        holes_give_back(evacuation->heap, (struct hole){destination->start, destination->end}, destination->top);
    else if (destination->start)
        destination->region->top = destination->top;
    *destination = (struct destination){.region = destination->region};
}

static uint32_t room_in(struct regions *regions, const struct region *region)
{
    return region ? region->capacity - region_used(regions, region) : 0;
}

static bool claim_destination(struct evacuation *evacuation, unsigned index)
{
    struct regions *regions = &evacuation->heap->regions;
    struct region *region =
        evacuation->is_out_of_room ? NULL : region_claim(regions, index == TO_OLD ? REGION_OLD : REGION_SURVIVOR, 0);
    if (!region) {
        evacuation->is_out_of_room = evacuation->pause->report.evacuation_failed = true;
        return false;
    }
    region->age = index + 1;
    open_destination(evacuation, index, region);
    return true;
}

static void consider_cancelling(struct evacuation *evacuation)
{
    uint64_t copied = evacuation->pause->report.copied_bytes;
    if (!evacuation->may_cancel || copied < evacuation->next_check)
        return;
    evacuation->next_check = evacuation->heap->options.stress ? 0 : copied + STRETCH_SIZE / 2;
    evacuation->is_cancelled = policy_cancels_evacuation(evacuation->pause);
}

/* Makes room for `size` bytes. */
static bool renew_destination(struct evacuation *evacuation, unsigned index, uint32_t size)
{
    struct heap *heap = evacuation->heap;
    struct destination *destination = &evacuation->destinations[index];
    if (index == TO_STAY || evacuation->is_cancelled)
        return false;
    close_stretch(evacuation, index);
    consider_cancelling(evacuation);
    if (evacuation->is_cancelled)
        return false;
    struct hole hole = index == TO_OLD ? holes_take(heap, size) : (struct hole){0};
    if (hole.start) {
        *destination = (struct destination){hole.start, hole.start, hole.end, true, destination->region};
        return true;
    }
    if (room_in(&heap->regions, destination->region) < size) {
        if (!claim_destination(evacuation, index))
            return false;
    }
    /* The next object may fit a hole, though this one does not. */
    bool is_single = heap->options.stress || (index == TO_OLD && holes_are_available(heap));
    destination->start = destination->top = destination->region->top;
    destination->end =
        destination->top + MIN(size + (is_single ? 0 : STRETCH_SIZE), room_in(&heap->regions, destination->region));
    return true;
}

static ALWAYS_INLINE bool ensure_room(struct evacuation *evacuation, unsigned index, uint32_t size)
{
    const struct destination *destination = &evacuation->destinations[index];
    if (LIKELY(size <= destination->end - destination->top))
        return true;
    return renew_destination(evacuation, index, size);
}

/* Returns whether the object is met for the first time. */
static bool leave_in_place(struct evacuation *evacuation, gc_ref object, uint32_t size)
{
    struct heap *heap = evacuation->heap;
    struct region *region = region_of(&heap->regions, ref_address(object));
    if (evacuation->is_cancelled || object_is_marked(heap->regions.tables.marks, object))
        return false;
    evacuation->may_cancel = false;
    object_mark_whole(heap->regions.tables.marks, object, size);
    region->marked_bytes += size;
    *region_attr(&heap->regions, region) = ATTR_IN_CSET | TO_STAY;
    return true;
}

/* Copying. */

static ALWAYS_INLINE struct copier copier_open(struct evacuation *evacuation, size_t room)
{
    struct heap *heap = evacuation->heap;
    struct word_list *near = &heap->evacuation_lists.near, *far = &heap->evacuation_lists.far;
    word_list_reserve(near, heap->budget, room + 1);
    word_list_reserve(far, heap->budget, room + 1);
    return (struct copier){evacuation, heap, near->words + near->count, far->words + far->count};
}

static ALWAYS_INLINE void copier_close(const struct copier *copier)
{
    struct evacuation_lists *lists = &copier->heap->evacuation_lists;
    lists->near.count = copier->near - lists->near.words;
    lists->far.count = copier->far - lists->far.words;
}

static ALWAYS_INLINE void copier_reserve(struct copier *copier, size_t room)
{
    const struct word_list *near = &copier->heap->evacuation_lists.near, *far = &copier->heap->evacuation_lists.far;
    if (UNLIKELY(copier->near + room > near->words + near->capacity ||
                 copier->far + room > far->words + far->capacity)) {
        copier_close(copier);
        *copier = copier_open(copier->evacuation, room);
    }
}

static void reach_humongous(struct heap *heap, gc_ref ref, unsigned attr)
{
    if (attr & ATTR_HUMONGOUS)
        region_of(&heap->regions, ref_bits(ref))->is_reached = true;
}

static ALWAYS_INLINE void scan_slot(void *context, uint32_t slot)
{
    struct copier *copier = context;
    gc_ref value = *slot_at(slot);
    unsigned attr = attr_of(value);
    if (attr & ATTR_IN_CSET) {
        __builtin_prefetch(low_pointer(ref_bits(value)), 1);
        /* A branch here could not be predicted. */
        bool is_near = ref_bits(value) - copier->holder_origin + NEAR_DISTANCE <= 2 * NEAR_DISTANCE;
        *copier->near = *copier->far = slot;
        copier->near += is_near;
        copier->far += !is_near;
    } else if (UNLIKELY(attr)) {
        if (copier->holder_is_old)
            remembered_add(copier->heap, slot, value);
        else
            reach_humongous(copier->heap, value, attr);
    }
}

static ALWAYS_INLINE void scan_object(struct copier *copier, gc_ref object, gc_ref original, const struct shape *shape,
                                      uint32_t size, bool is_old)
{
    if (!shape->has_references)
        return;
    if (is_old)
        object_map_slots(copier->heap->regions.tables.slots, object, shape);
    if (UNLIKELY(shape->kind == SHAPE_WEAK) && attr_of(weak_object_of(object)->referent) & ATTR_IN_CSET) {
        weak_list_add(&copier->evacuation->weak_objects, object);
        return;
    }
    copier_reserve(copier, size / sizeof(gc_ref));
    copier->holder_origin = ref_address(original);
    copier->holder_is_old = is_old;
    object_visit_slots(object, shape, scan_slot, copier);
}

static ALWAYS_INLINE void copy_bytes(char *to, const char *from, uint32_t size)
{
    if (UNLIKELY(size > SHORT_COPY_SIZE)) {
        memcpy(to, from, size);
        return;
    }
    if (size == OBJECT_ALIGNMENT) {
        memcpy(to, from, OBJECT_ALIGNMENT);
        return;
    }
    for (uint32_t offset = 0; offset < size - 16; offset += 16)
        memcpy(to + offset, from + offset, 16);
    memcpy(to + size - 16, from + size - 16, 16);
}

/* Returns where an object of a collected region now is. */
static ALWAYS_INLINE gc_ref move_object(struct copier *copier, gc_ref object, unsigned attr)
{
    uint32_t header = *object_header(object);
    if (header_is_forwarded(header))
        return ref_from_address(header);
    struct evacuation *evacuation = copier->evacuation;
    const struct shape *shape = low_pointer(header);
    uint32_t size = object_size(object, shape);
    unsigned index = attr & ATTR_DESTINATION;
    struct destination *destination = &evacuation->destinations[index];
    gc_ref moved = object;
    if (ensure_room(evacuation, index, size)) {
        moved = ref_from_address(destination->top);
        destination->top += size;
        __builtin_prefetch(low_pointer(destination->top + DESTINATION_PREFETCH_DISTANCE), 1);
        evacuation->survivors[ref_address(object) >> REGION_SHIFT] += size;
        copy_bytes(object_at(moved, 0), object_at(object, 0), size);
        *object_header(object) = ref_address(moved);
        if (evacuation->may_cancel)
            word_list_push(&copier->heap->evacuation_lists.originals, copier->heap->budget, ref_address(object));
    } else if (leave_in_place(evacuation, object, size)) {
        index = TO_STAY;
    } else {
        return object;
    }
    scan_object(copier, moved, object, shape, size, index >= TO_OLD);
    return moved;
}

/* A slot may come up twice, and then no longer points into a collected region. */
static ALWAYS_INLINE void update_slot(struct copier *copier, uint32_t slot)
{
    gc_ref value = *slot_at(slot);
    unsigned attr = *attr_at(ref_bits(value));
    if (UNLIKELY(!(attr & ATTR_IN_CSET)))
        return;
    gc_ref moved = move_object(copier, value, attr);
    *slot_at(slot) = moved;
    if (*attr_at(ref_address(moved)) & ~*attr_at(slot) & ATTR_YOUNG)
        remembered_add_young(copier->heap, slot);
}

/* What an object holds was most often made just before it, or just after. */
static ALWAYS_INLINE void prefetch_cluster(gc_ref object)
{
    for (int offset = -NEAR_DISTANCE; offset <= NEAR_DISTANCE; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(low_pointer(ref_bits(object) + offset), 1);
}

static void drain(struct evacuation *evacuation)
{
    struct copier copier = copier_open(evacuation, 0);
    struct evacuation_lists *lists = &copier.heap->evacuation_lists;
    uint32_t queue[QUEUE_LENGTH];
    for (unsigned entered = 0, left = 0;;) {
        if (copier.near == lists->near.words) {
            while (entered - left < QUEUE_LENGTH && copier.far > lists->far.words) {
                queue[entered++ % QUEUE_LENGTH] = *--copier.far;
                prefetch_cluster(*slot_at(*copier.far));
            }
            if (entered == left || evacuation->is_cancelled)
                break;
            *copier.near++ = queue[left++ % QUEUE_LENGTH];
        }
        update_slot(&copier, *--copier.near);
    }
    lists->near.count = lists->far.count = 0;
}

/* Roots. */

static void visit_roots(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    struct copier copier = copier_open(CONTAINER_OF(visitor, struct evacuation, visitor), 0);
    for (size_t i = 0; i < count; i++) {
        unsigned attr = attr_of(slots[i]);
        if (attr & ATTR_IN_CSET)
            slots[i] = move_object(&copier, slots[i], attr);
        else
            reach_humongous(copier.heap, slots[i], attr);
    }
    copier_close(&copier);
}

static bool is_root_slot(const struct heap *heap, uint32_t slot)
{
    return bitmap_test(heap->regions.tables.slots, slot >> SLOT_SHIFT) && !(*attr_at(slot) & ATTR_IN_CSET) &&
           attr_of(*slot_at(slot)) & ATTR_IN_CSET;
}

/* Each batch of slots is fetched from memory during the one before. Returns how many were visited. */
static size_t visit_remembered(struct evacuation *evacuation, const struct word_list *set)
{
    struct heap *heap = evacuation->heap;
    size_t i = 0;
    while (i < set->count && !evacuation->is_cancelled) {
        for (size_t end = MIN(i + REMEMBERED_BATCH_LENGTH, set->count); i < end; i++) {
            uint32_t later = set->words[MIN(i + REMEMBERED_BATCH_LENGTH, set->count - 1)];
            __builtin_prefetch(low_pointer(later), 1);
            __builtin_prefetch(&heap->regions.tables.slots[later >> CARD_SHIFT]);
            if (is_root_slot(heap, set->words[i]))
                word_list_push(&heap->evacuation_lists.far, heap->budget, set->words[i]);
        }
        drain(evacuation);
    }
    evacuation->pause->work.slots += i;
    return i;
}

/* The collection set. */

static bool is_in_cset(struct heap *heap, const struct region *region)
{
    return *region_attr(&heap->regions, region) & ATTR_IN_CSET;
}

static void select_young_regions(struct heap *heap, unsigned tenuring_age)
{
    EACH_REGION(region, &heap->regions) {
        if (!region_is_young(region))
            continue;
        unsigned destination = region->age < tenuring_age ? region->age : TO_OLD;
        *region_attr(&heap->regions, region) = ATTR_IN_CSET | (region->pins ? TO_STAY : destination);
    }
}

static void select_candidates(struct pause *pause)
{
    struct heap *heap = pause->heap;
    struct mixed_allowance allowance = policy_mixed_allowance(pause);
    uint64_t selected[REGION_LIMIT / 64] = {0};
    for (struct region *region = cycle_next_candidate(heap); region; region = cycle_next_candidate(heap)) {
        if (!policy_admit(heap, &allowance, region))
            break;
        bitmap_set(selected, region_index(&heap->regions, region));
        cycle_take_candidate(heap);
        *region_attr(&heap->regions, region) = ATTR_IN_CSET | TO_OLD;
        pause->work.old_slots += region->remembered.count;
        pause->report.kind = PAUSE_MIXED;
    }
    root_registry_activate_for(&heap->root_sets, selected);
}

/* Afterwards. */

static gc_ref survivor_of(struct heap *heap, gc_ref ref)
{
    if (!(attr_of(ref) & ATTR_IN_CSET))
        return ref;
    if (header_is_forwarded(*object_header(ref)))
        return ref_from_address(*object_header(ref));
    return object_is_marked(heap->regions.tables.marks, ref) ? ref : NULL_REF;
}

static void count_survivors(struct evacuation *evacuation, const struct region *region)
{
    struct regions *regions = &evacuation->heap->regions;
    struct pause *pause = evacuation->pause;
    uint32_t copied = evacuation->survivors[region_index(regions, region)], alive = copied + region->marked_bytes;
    if (region->kind == REGION_OLD) {
        pause->work.old_survivors += alive;
        return;
    }
    *(region->kind == REGION_EDEN ? &pause->work.eden_bytes : &pause->work.aged_bytes) += region_used(regions, region);
    *(region->kind == REGION_EDEN ? &pause->work.eden_survivors : &pause->work.aged_survivors) += alive;
    pause->report.promoted_bytes += alive;
}

static void retain(struct heap *heap, struct region *region)
{
    region_scrub(&heap->regions, region, region->top);
    region_clear_marks(&heap->regions, region);
    region->dead_bytes = region_used(&heap->regions, region) - region->marked_bytes;
    region->marked_bytes = 0;
    word_list_free(&region->remembered, heap->budget);
    region_make_old(&heap->regions, region);
}

static void free_collection_set(struct evacuation *evacuation)
{
    struct heap *heap = evacuation->heap;
    size_t still_young = 0;
    EACH_REGION(region, &heap->regions) {
        if (!is_in_cset(heap, region)) {
            still_young += region_is_young(region) ? region_used(&heap->regions, region) : 0;
            continue;
        }
        count_survivors(evacuation, region);
        identities_update(heap, region, survivor_of);
        if (region->marked_bytes)
            retain(heap, region);
        else
            region_free(&heap->regions, region);
    }
    evacuation->pause->report.promoted_bytes -= still_young;
}

static gc_ref nothing_survives(struct heap *heap, gc_ref ref)
{
    (void)heap;
    (void)ref;
    return NULL_REF;
}

/* The marker may need the references in an object from its snapshot, and what it has found dead is its to free. */
static bool is_dead_humongous(struct heap *heap, const struct region *region)
{
    if (!(*region_attr(&heap->regions, region) & ATTR_HUMONGOUS) || region->is_reached || region->pins ||
        region->is_dead)
        return false;
    gc_ref object = region_humongous_object(region);
    bool is_in_snapshot = cycle_is_marking(&heap->cycle) && heap->marker.tams[region_index(&heap->regions, region)];
    return !(is_in_snapshot && object_shape(object)->has_references) && !remembered_holds_humongous(heap, object);
}

static void reclaim_humongous(struct heap *heap)
{
    EACH_REGION(region, &heap->regions) {
        if (!is_dead_humongous(heap, region))
            continue;
        identities_update(heap, region, nothing_survives);
        marker_forget_region(heap, region);
        region_free(&heap->regions, region);
    }
}

/* A humongous object that a weak handle names is left to marking, which can clear the handle. */
static void visit_weak_handles(struct root_visitor *visitor, gc_ref *slots, size_t count)
{
    struct heap *heap = CONTAINER_OF(visitor, struct evacuation, visitor)->heap;
    for (size_t i = 0; i < count; i++)
        reach_humongous(heap, slots[i], attr_of(slots[i]));
}

static void trace(struct evacuation *evacuation)
{
    struct heap *heap = evacuation->heap;
    EACH_REGION(region, &heap->regions)
        region->is_reached = false;
    if (heap->promotion_region && room_in(&heap->regions, heap->promotion_region) > 0)
        open_destination(evacuation, TO_OLD, heap->promotion_region);
    evacuation->visitor.visit = visit_roots;
    heap_visit_active_roots(heap, &evacuation->visitor);
    evacuation->visitor.visit = visit_weak_handles;
    handle_table_visit(&heap->weak_handles, &evacuation->visitor);
    pause_lap(evacuation->pause, PHASE_ROOTS);

    drain(evacuation);
    evacuation->visited_slots = visit_remembered(evacuation, &evacuation->young_set);
    EACH_REGION(region, &heap->regions) {
        if (is_in_cset(heap, region))
            visit_remembered(evacuation, &region->remembered);
    }
    for (unsigned index = 0; index < DESTINATION_COUNT; index++)
        close_stretch(evacuation, index);
    pause_lap(evacuation->pause, PHASE_COPY);
}

static void finish(struct evacuation *evacuation)
{
    struct heap *heap = evacuation->heap;
    heap->promotion_region = evacuation->destinations[TO_OLD].region;
    weak_process(heap, evacuation->weak_objects, survivor_of);
    free_collection_set(evacuation);
    reclaim_humongous(heap);
    evacuation->pause->work.evacuated = true;
    pause_lap(evacuation->pause, PHASE_CLEANUP);
}

static void evacuate(struct evacuation *evacuation)
{
    struct heap *heap = evacuation->heap;
    GC_ASSERT(heap->mapping.bytes_left == 0);
    evacuation->young_set = heap->remembered.young;
    heap->remembered.young = heap->evacuation_lists.young_set;
    trace(evacuation);
    struct evacuation_log log = {&heap->evacuation_lists.originals, &evacuation->copy_starts,
                                 evacuation->young_set.words, evacuation->visited_slots};
    if (evacuation->is_cancelled)
        rollback_evacuation(evacuation->pause, &log);
    else
        finish(evacuation);
    heap->evacuation_lists.originals.count = 0;
    heap->evacuation_lists.young_set = evacuation->young_set;
    remembered_empty_set(heap, &heap->evacuation_lists.young_set);
    word_list_free(&evacuation->copy_starts, heap->budget);
}

void evacuate_young_regions(struct pause *pause, unsigned tenuring_age)
{
    select_young_regions(pause->heap, tenuring_age);
    evacuate(
        &(struct evacuation){.heap = pause->heap, .pause = pause, .may_cancel = policy_may_cancel_evacuation(pause)});
}

void evacuate_candidates(struct pause *pause)
{
    struct heap *heap = pause->heap;
    size_t filled_by_promotion = heap->holes.filled_bytes;
    if (heap->cycle.phase == CYCLE_MIXING)
        select_candidates(pause);
    evacuate(&(struct evacuation){.heap = heap, .pause = pause});
    heap->holes.filled_bytes = filled_by_promotion;
}

void evacuation_free_lists(struct heap *heap)
{
    word_list_free(&heap->evacuation_lists.near, heap->budget);
    word_list_free(&heap->evacuation_lists.far, heap->budget);
    word_list_free(&heap->evacuation_lists.young_set, heap->budget);
    word_list_free(&heap->evacuation_lists.originals, heap->budget);
}
