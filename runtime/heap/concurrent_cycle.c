#include "runtime/heap/concurrent_cycle.h"

#include "base/clock.h"
#include "runtime/heap/collector.h"

#include <stdlib.h>

enum {
    REMARK_STEP = 32 * 1024,
    WEAK_OBJECT_WORK = 32, /* What clearing one costs, as bytes marked. */
    /* What the later phases cost for one region, as bytes marked. */
    SCRUB_WORK = 16 * 1024,
    HOLE_WORK = 32,
    FREE_WORK = 4 * 1024,
    REBUILD_PIECE = 128 * 1024,
    REBUILD_WORK = REBUILD_PIECE / 4,
};

static void enter_phase(struct cycle *cycle, enum cycle_phase phase)
{
    cycle->cursor = HEAP_START;
    cycle->phase = phase;
}

static void switch_pre_barrier(struct heap *heap, bool is_on)
{
    EACH_AWAKE_MUTATOR(mutator, heap)
        mutator->marking = is_on;
}

void cycle_abandon(struct heap *heap)
{
    struct cycle *cycle = &heap->cycle;
    if (cycle->phase == CYCLE_IDLE)
        return;
    switch_pre_barrier(heap, false);
    marker_reset(heap);
    EACH_REGION(region, &heap->regions) {
        region->is_dead = region->is_tail_dead = false;
        region->top_at_rebuild_start = 0;
        if (*region_attr(&heap->regions, region) & ATTR_CANDIDATE) {
            *region_attr(&heap->regions, region) = 0;
            word_list_free(&region->remembered, heap->budget);
        }
    }
    word_list_free(&cycle->candidates, heap->budget);
    enter_phase(cycle, CYCLE_IDLE);
}

void cycle_start(struct heap *heap, bool is_thorough)
{
    struct cycle *cycle = &heap->cycle;
    cycle_abandon(heap);
    cycle->is_thorough = is_thorough;
    cycle->work_done = 0;
    cycle->started++;
    marker_start(heap);
    marker_scan_active_roots(heap);
    switch_pre_barrier(heap, true);
    policy_note_cycle_start(heap);
    cycle->time_spent = 0;
    enter_phase(cycle, CYCLE_MARKING);
}

/* Remark. */

bool cycle_finish_marking(struct heap *heap, int64_t deadline)
{
    while (marker_step(heap, REMARK_STEP)) {
        if (clock_now() > deadline) {
            heap->cycle.phase = CYCLE_MARKING;
            return false;
        }
    }
    return true;
}

/* Returns the bytes of the snapshot that are alive in it. */
static size_t count_live(struct heap *heap, struct region *region)
{
    uint32_t tams = heap->marker.tams[region_index(&heap->regions, region)];
    if (tams == 0)
        return 0;
    region->is_dead = region->marked_bytes == 0 && region->top == tams;
    if (region->kind == REGION_OLD)
        region->dead_bytes = tams - region_bottom(&heap->regions, region) - region->marked_bytes;
    return region->marked_bytes;
}

static bool is_worth_evacuating(struct heap *heap, const struct region *region)
{
    if (region->kind != REGION_OLD || region->is_dead || region->pins)
        return false;
    if (region->popular_bytes && !policy_favors_space(heap))
        return region_live_bytes(&heap->regions, region) < region->popular_bytes / 2;
    /* The space left in the promotion region is not wasted yet. */
    bool is_open = region == heap->promotion_region && !heap->cycle.is_thorough;
    uint32_t size = is_open ? region_used(&heap->regions, region) : REGION_SIZE;
    return region_live_bytes(&heap->regions, region) < policy_live_threshold(heap) * size;
}

static int compare_descending(const void *first, const void *second)
{
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    return (a < b) - (a > b);
}

/* To sort them, each index has its region's live bytes above it. */
static void list_candidates(struct heap *heap)
{
    struct regions *regions = &heap->regions;
    struct word_list *candidates = &heap->cycle.candidates;
    EACH_REGION(region, regions) {
        if (is_worth_evacuating(heap, region))
            word_list_push(candidates, heap->budget,
                           region_live_bytes(regions, region) * REGION_LIMIT + region_index(regions, region));
    }
    if (candidates->count)
        qsort(candidates->words, candidates->count, sizeof *candidates->words, compare_descending);
    for (size_t i = 0; i < candidates->count; i++)
        candidates->words[i] %= REGION_LIMIT;
}

/* Returns the bytes that evacuating those that are kept would gain. */
static size_t keep_best_candidates(struct heap *heap, size_t limit)
{
    struct word_list *candidates = &heap->cycle.candidates;
    size_t first = candidates->count, live = 0;
    while (first > 0 && live < limit)
        live += region_live_bytes(&heap->regions, &heap->regions.all[candidates->words[--first]]);
    candidates->count -= first;
    if (first > 0)
        memmove(candidates->words, candidates->words + first, candidates->count * sizeof *candidates->words);
    return candidates->count * REGION_SIZE - live;
}

static size_t choose_candidates(struct heap *heap, size_t limit)
{
    struct word_list *candidates = &heap->cycle.candidates;
    list_candidates(heap);
    size_t gain = keep_best_candidates(heap, limit);
    if (!policy_favors_space(heap) && !policy_is_worth_mixing(heap, gain)) {
        candidates->count = 0;
        return 0;
    }
    for (size_t i = 0; i < candidates->count; i++)
        *attr_at(candidates->words[i] << REGION_SHIFT) = ATTR_CANDIDATE;
    return gain;
}

static bool may_have_holes(const struct heap *heap, const struct region *region)
{
    return region->dead_bytes > 0 && !region->is_dead && !(*region_attr(&heap->regions, region) & ATTR_CANDIDATE);
}

static size_t count_reusable(struct heap *heap)
{
    size_t bytes = 0;
    EACH_REGION(region, &heap->regions)
        bytes += may_have_holes(heap, region) ? region->dead_bytes : 0;
    return bytes;
}

void cycle_remark(struct heap *heap)
{
    struct cycle *cycle = &heap->cycle;
    switch_pre_barrier(heap, false);
    marker_finish(heap);
    size_t live = 0, dead = 0;
    bool is_last_humongous_dead = false;
    EACH_REGION(region, &heap->regions) {
        live += count_live(heap, region);
        region->is_tail_dead = region->tail_size > 0 && is_last_humongous_dead;
        if (region->kind == REGION_HUMONGOUS)
            is_last_humongous_dead = region->is_dead;
        bool is_dead = region_is_all_dead(region);
        region->top_at_rebuild_start = region_is_mature(region) && !is_dead ? region->top : 0;
        dead += is_dead ? REGION_SIZE : 0;
    }
    size_t reusable = count_reusable(heap);
    cycle->compaction = policy_compaction(heap, dead, reusable);
    policy_note_live(heap, live, dead + choose_candidates(heap, policy_candidate_limit(heap, reusable)));
    heap->most_humongous_bytes = 0;
    holes_reset(heap, policy_least_hole_size(heap));
    struct region *open = heap->promotion_region;
    if (open && (open->is_dead || *region_attr(&heap->regions, open)))
        heap->promotion_region = NULL;
    cycle->snapshot_end = heap->regions.end;
    enter_phase(cycle, ref_is_null(heap->marker.weak_objects) ? CYCLE_SCRUBBING : CYCLE_CLEARING);
}

/* The concurrent phases. Each function deals with the region at the cursor, and returns the work done. Mutators claim
 * regions meanwhile, so none looks further into a region than the fields that remark has set. */

static size_t scrub_region(struct heap *heap, struct region *region)
{
    uint32_t tams = heap->marker.tams[region_index(&heap->regions, region)];
    heap->cycle.cursor += REGION_SIZE;
    region_clear_dead_slots(&heap->regions, region);
    if (!region->is_dead && tams && region->dead_bytes)
        region_scrub(&heap->regions, region, tams);
    if (!tams)
        return 1;
    identities_update(heap, region, marker_survivor);
    size_t hole_count = may_have_holes(heap, region) ? holes_list(heap, region, tams) : 0;
    marker_forget_region(heap, region);
    return SCRUB_WORK + hole_count * HOLE_WORK;
}

static size_t free_region(struct heap *heap, struct region *region)
{
    heap->cycle.cursor += REGION_SIZE;
    if (!region->is_dead)
        return 1;
    gc_ref humongous = ref_from_bits(region->humongous);
    uint32_t size =
        region->humongous ? object_size(humongous, object_shape(humongous)) : region_used(&heap->regions, region);
    counter_subtract(&heap->counters->heap_bytes[region_space(region)], size);
    region_free(&heap->regions, region);
    return FREE_WORK;
}

static size_t rebuild_piece(struct heap *heap, struct region *region)
{
    uint32_t from = heap->cycle.cursor;
    if (from >= region->top_at_rebuild_start) {
        region->top_at_rebuild_start = 0;
        heap->cycle.cursor = region_bottom(&heap->regions, region) + REGION_SIZE;
        return 1;
    }
    heap->cycle.cursor += REBUILD_PIECE;
    remembered_add_range(heap, from, MIN(from + REBUILD_PIECE, region->top_at_rebuild_start), ATTR_CANDIDATE);
    return REBUILD_WORK;
}

/* The pre barrier ignores static references, so a guest could hide one from a concurrent marker. But a reference gets
 * from a retired module to a running one only through a global or weak handle. */
static const uint64_t *trustworthy_static_pages(struct heap *heap)
{
    heap_lock(heap);
    bool may_be_shared = heap->global_handles.chunk_count || heap->weak_handles.chunk_count;
    heap_unlock(heap);
    return may_be_shared ? NULL : heap->marker.static_pages;
}

static void finish_phase(struct heap *heap)
{
    struct cycle *cycle = &heap->cycle;
    if (cycle->phase == CYCLE_SCRUBBING) {
        enter_phase(cycle, CYCLE_FREEING);
    } else if (cycle->phase == CYCLE_FREEING) {
        retirements_judge(&heap->retirements, trustworthy_static_pages(heap));
        counter_add(&heap->counters->collections[COLLECTION_MARK], 1);
        enter_phase(cycle, cycle->candidates.count ? CYCLE_REBUILDING : CYCLE_IDLE);
    } else {
        enter_phase(cycle, CYCLE_MIXING);
    }
}

static size_t sweep(struct heap *heap, size_t bytes, size_t (*advance)(struct heap *, struct region *))
{
    struct cycle *cycle = &heap->cycle;
    size_t work = 0;
    while (work < bytes && cycle->cursor >> REGION_SHIFT < cycle->snapshot_end)
        work += advance(heap, region_of(&heap->regions, cycle->cursor));
    if (cycle->cursor >> REGION_SHIFT >= cycle->snapshot_end)
        finish_phase(heap);
    return work;
}

static size_t clear_weak_objects(struct heap *heap, size_t bytes)
{
    size_t count = marker_clear_weak_objects(heap, bytes / WEAK_OBJECT_WORK + 1);
    if (ref_is_null(heap->marker.weak_objects)) {
        enter_phase(&heap->cycle, CYCLE_SCRUBBING);
        atomic_thread_fence(memory_order_release); /* Before scrubbing drops any mark: see load_while_clearing. */
    }
    return count * WEAK_OBJECT_WORK;
}

void cycle_step(struct heap *heap, size_t bytes)
{
    struct cycle *cycle = &heap->cycle;
    size_t work = 0;
    int64_t start = clock_now();
    switch (atomic_load(&cycle->phase)) {
    case CYCLE_MARKING:
    case CYCLE_MARKED:
        work = marker_step(heap, bytes);
        cycle->phase = work ? CYCLE_MARKING : CYCLE_MARKED;
        break;
    case CYCLE_CLEARING: work = clear_weak_objects(heap, bytes); break;
    case CYCLE_SCRUBBING: work = sweep(heap, bytes, scrub_region); break;
    case CYCLE_FREEING: work = sweep(heap, bytes, free_region); break;
    case CYCLE_REBUILDING: work = sweep(heap, bytes, rebuild_piece); break;
    default: break;
    }
    cycle->work_done += work;
    cycle->time_spent += clock_now() - start;
}

/* Mixed pauses. */

struct region *cycle_next_candidate(struct heap *heap)
{
    struct word_list *candidates = &heap->cycle.candidates;
    for (; candidates->count; candidates->count--) {
        struct region *region = &heap->regions.all[candidates->words[candidates->count - 1]];
        if (*region_attr(&heap->regions, region) & ATTR_CANDIDATE && !region->pins)
            return region;
    }
    return NULL;
}

void cycle_take_candidate(struct heap *heap)
{
    heap->cycle.candidates.count--;
}
