#include "runtime/heap/cycle_policy.h"

#include "base/clock.h"
#include "runtime/heap/collector.h"

/* Mature space grows by a multiple of what is alive before it is marked again: the least that keeps cycles to their
 * share of the time. */
#define LEAST_GROWTH_FACTOR 0.8
#define MOST_GROWTH_FACTOR 2.0
#define CYCLES_SHARE 0.4

/* With little room, a cycle that starts later frees more. It starts when this many times what is left has been used. */
#define HOLE_RUNWAY_FACTOR 5
#define HEAVY_ASSIST_RATIO 16
#define MOST_ASSIST_RATIO 64
#define LEAST_HOLE_SIZE 256 /* Smaller ones would scatter objects that belong together. */
#define LEAST_TIGHT_HOLE_SIZE 24

#define LEAST_IDLE_GAIN (64 * KIB)
#define LEAST_GAIN_PER_SLOT 8    /* Bytes freed, for each slot that evacuating a candidate has to update. */
#define LONE_CANDIDATE_SHARE 0.6 /* Of a planned pause. */

void policy_init_cycle(struct heap *heap)
{
    heap->policy.growth_factor = LEAST_GROWTH_FACTOR;
    policy_note_live(heap, 0, 0);
}

/* When to mark, and how fast. */

static size_t unexamined_bytes(const struct heap *heap)
{
    return heap->matured_bytes - heap->matured_at_snapshot;
}

bool policy_is_marking_due(const struct heap *heap)
{
    const struct policy *policy = &heap->policy;
    size_t mature = regions_mature_bytes(&heap->regions) + heap->retirements.new_bytes;
    if (heap->cycle.phase == CYCLE_MIXING)
        return mature > policy->marking_threshold + policy->cycle_start_bytes;
    if (heap->options.stress || mature > policy->marking_threshold)
        return true;
    /* The budget is shared, so room can shrink without the heap growing. */
    size_t room = policy_room(heap) + heap->eden_bytes, unexamined = unexamined_bytes(heap);
    return unexamined > room + heap->holes.filled_bytes ||
           unexamined > HOLE_RUNWAY_FACTOR * (heap->holes.bytes + room / 2) ||
           heap->abandoned_bytes > MAX(mature / 2, LEAST_GROWTH / 2);
}

bool policy_is_marking_due_when_idle(const struct heap *heap)
{
    size_t suspect = unexamined_bytes(heap) + heap->abandoned_bytes + heap->eden_bytes +
                     regions_bytes(&heap->regions, REGION_SURVIVOR);
    return heap->retirements.new_bytes || heap->cycle.phase != CYCLE_IDLE ||
           suspect > MAX(heap->policy.live_bytes / 8, LEAST_IDLE_GAIN);
}

void policy_note_cycle_start(struct heap *heap)
{
    struct policy *policy = &heap->policy;
    int64_t now = clock_now();
    double share = (double)heap->cycle.time_spent / (double)(now - policy->last_cycle_start + 1);
    policy->growth_factor =
        clamp(policy->growth_factor * (1 + share / CYCLES_SHARE) / 2, LEAST_GROWTH_FACTOR, MOST_GROWTH_FACTOR);
    policy->last_cycle_start = now;
    policy->cycle_start_bytes = regions_mature_bytes(&heap->regions);
    policy->cycle_runway =
        MIN(MAX(policy->cycle_start_bytes / 3, LEAST_GROWTH), (policy_room(heap) + heap->holes.bytes) / 2);
}

bool policy_is_cycle_behind(const struct heap *heap)
{
    const struct policy *policy = &heap->policy;
    /* From remark until scrubbing is over there are no holes, and promotion uses up the free regions. */
    if ((heap->cycle.phase == CYCLE_CLEARING || heap->cycle.phase == CYCLE_SCRUBBING) &&
        policy_room(heap) < policy->cycle_runway + 4 * (size_t)REGION_SIZE)
        return true;
    double grown = (double)(regions_mature_bytes(&heap->regions) + heap->holes.filled_bytes) -
                   (double)policy->cycle_start_bytes + (double)heap->eden_bytes * policy->eden_survival;
    double done = (double)heap->cycle.work_done / (double)(policy->cycle_start_bytes + 1);
    return grown > (double)policy->cycle_runway * MIN(0.25 + 0.75 * done, 1);
}

size_t policy_assist_ratio(const struct heap *heap)
{
    return MIN(heap->policy.cycle_start_bytes / (heap->policy.cycle_runway + 1), MOST_ASSIST_RATIO);
}

bool policy_leaves_cycle_to_mutators(const struct heap *heap)
{
    return policy_assist_ratio(heap) >= HEAVY_ASSIST_RATIO;
}

void policy_note_live(struct heap *heap, size_t live, size_t reclaimable)
{
    struct policy *policy = &heap->policy;
    size_t mature = regions_mature_bytes(&heap->regions), remaining = mature - MIN(reclaimable, mature);
    size_t growth = MAX((size_t)(policy->growth_factor * (double)live), LEAST_GROWTH);
    size_t wanted = MAX(live + growth, remaining + growth / 3);
    policy->live_bytes = live;
    policy->marking_threshold = MIN(wanted, remaining + (policy_room(heap) + reclaimable) / 2);
}

/* What to evacuate. */

/* Eden and humongous objects need whole regions, and so does whatever has fitted no hole. */
enum compaction_kind policy_compaction(const struct heap *heap, size_t reclaimable, size_t reusable)
{
    size_t room = policy_room(heap) + regions_bytes(&heap->regions, REGION_EDEN) + reclaimable;
    bool went_unused = heap->holes.bytes > heap->holes.listed_bytes / 2 && policy_is_short_of_room(heap);
    if (heap->cycle.is_thorough || went_unused || room < 2 * heap->most_humongous_bytes)
        return COMPACTION_DENSE;
    return room < MAX(reusable / 8, 2 * (size_t)REGION_SIZE) + 2 * heap->most_humongous_bytes ? COMPACTION_PARTIAL
                                                                                              : COMPACTION_SPARSE;
}

uint32_t policy_least_hole_size(const struct heap *heap)
{
    return policy_is_short_of_room(heap) || heap->options.stress ? LEAST_TIGHT_HOLE_SIZE : LEAST_HOLE_SIZE;
}

bool policy_favors_space(const struct heap *heap)
{
    return heap->cycle.compaction != COMPACTION_SPARSE;
}

/* Of a candidate that has a mixed pause to itself. */
static double affordable_live_share(const struct heap *heap)
{
    return MAX(LONE_CANDIDATE_SHARE * policy_planned_time(heap) / (heap->policy.copy_cost * REGION_SIZE), 0.3);
}

double policy_live_threshold(const struct heap *heap)
{
    switch (heap->cycle.compaction) {
    case COMPACTION_SPARSE: return MIN(policy_is_short_of_room(heap) ? 0.3 : 0.7, affordable_live_share(heap));
    case COMPACTION_PARTIAL: return 0.98;
    default: return 0.88;
    }
}

/* Their remembered sets must not take the room that evacuating them needs. */
size_t policy_candidate_limit(const struct heap *heap, size_t reusable)
{
    if (heap->cycle.compaction == COMPACTION_PARTIAL)
        return reusable / 4;
    return 4 * (policy_room(heap) + policy_reserve(heap));
}

size_t policy_remembered_set_limit(const struct heap *heap, const struct region *candidate)
{
    size_t worthwhile = (REGION_SIZE - region_live_bytes(&heap->regions, candidate)) / LEAST_GAIN_PER_SLOT;
    return policy_favors_space(heap) ? heap->policy.slot_allowance : MIN(heap->policy.slot_allowance, worthwhile);
}

bool policy_is_worth_mixing(const struct heap *heap, size_t gain)
{
    size_t least = policy_is_short_of_room(heap) ? 0 : MAX(regions_mature_bytes(&heap->regions) / 16, LEAST_GROWTH / 4);
    return gain >= least + 2 * (size_t)REGION_SIZE;
}
