#include "runtime/heap/policy.h"

#include "base/clock.h"
#include "runtime/heap/collector.h"

/* Pauses are planned to take this part of the goal. The rest is for what the model cannot foresee. */
#define PLANNED_SHARE 0.6
/* This comes out of the plan, since a step of the collector's thread may have to end first. */
#define SAFEPOINT_TIME (150.0 * NS_PER_US)
#define MIXED_SHARE 0.9 /* Of the plan. The cost of candidates is harder to predict, and they can wait. */
#define CARDS_SHARE 0.25
#define CANDIDATES_SHARE 0.5
#define HASHES_SHARE 0.5
#define HASH_COST 40 /* Nanoseconds, to move or free one identity hash. */

#define SMALLEST_EDEN (256 * KIB)
#define FIRST_EDEN (2 * MIB)
#define LARGEST_EDEN (128 * MIB)
/* Eden grows while pauses take more than this part of the time, and shrinks far below it. */
#define HIGH_OVERHEAD 0.01
#define LOW_OVERHEAD 0.001
/* From this size on eden costs memory and leaves the cache, so each further byte has to be earned by more overhead. */
#define LARGE_EDEN (16 * MIB)
#define LARGE_EDEN_OVERHEAD 0.04

#define DENSE_SURVIVAL 0.8      /* From here on, copying gains too little. */
#define LONG_LIVED_SURVIVAL 0.7 /* Of survivors: from here on, ageing only copies them again. */
/* An evacuation is taken back when it has copied this many times what was expected, and used this part of the goal. */
#define MISPREDICTION_FACTOR 1.25
#define CANCELLING_SHARE 0.75
#define MOST_UNTRACED_PAUSES 8
#define MOST_UNAGED_PAUSES 16

#define SMALL_STRESSED_HEAP (2 * MIB) /* Above this, verifying it at each pause would take too long. */
#define LAZY_REFINEMENT_FACTOR 8
#define LEAST_YOUNG_SET_LIMIT (64 * KIB)
#define LEAST_YOUNG_HASH_LIMIT 4096
#define MARK_STACK_LIMIT (64 * KIB)
#define STRESSED_LIST_LIMIT 64 /* So that small programs make lists overflow too. */

double policy_planned_time(const struct heap *heap)
{
    double planned = PLANNED_SHARE * (double)heap->options.pause_goal_ns;
    return MAX(planned - SAFEPOINT_TIME, planned / 2);
}

/* Room. */

static size_t memory_limit(const struct heap *heap)
{
    return heap->budget ? heap->budget->limit : SIZE_MAX;
}

size_t policy_reserve(const struct heap *heap)
{
    size_t limit = memory_limit(heap);
    return MAX(MIN(limit / 32, 16 * MIB), MIN(limit / 16, 4 * MIB));
}

size_t policy_room(const struct heap *heap)
{
    return regions_affordable(&heap->regions, policy_reserve(heap)) * REGION_SIZE;
}

bool policy_is_short_of_room(const struct heap *heap)
{
    return policy_room(heap) < regions_mature_bytes(&heap->regions) / 3;
}

/* A heap that is all but full would go from one full collection to the next, and get nothing done. */
size_t policy_room_to_go_on(const struct heap *heap, size_t wanted)
{
    return wanted + regions_mature_bytes(&heap->regions) / 64 / REGION_SIZE * REGION_SIZE;
}

bool policy_packs_humongous(struct heap *heap, size_t wanted)
{
    if (wanted == 0)
        return heap->options.stress;
    struct regions *regions = &heap->regions;
    size_t needed = policy_room_to_go_on(heap, wanted);
    if (policy_room(heap) >= needed)
        return !regions_have_free_run(regions, wanted);
    uint64_t bytes[SPACE_KIND_COUNT];
    regions_measure(regions, bytes);
    size_t reserve = policy_reserve(heap);
    size_t packed = bytes[SPACE_HUMONGOUS] + regions_bytes(regions, REGION_OLD);
    size_t affordable = MIN(budget_available(heap->budget), 4 * GIB) + regions->counts[REGION_FREE] * REGION_CHARGE;
    return affordable >= needed / REGION_SIZE * REGION_CHARGE + reserve &&
           packed + needed + reserve <= HEAP_END - HEAP_START;
}

uint32_t policy_spare_regions(const struct heap *heap)
{
    const struct policy *policy = &heap->policy;
    size_t mature = regions_mature_bytes(&heap->regions);
    size_t expected = MAX(policy->marking_threshold + policy->cycle_runway, mature) - mature;
    return (expected + 2 * policy->desired_eden) >> REGION_SHIFT;
}

static size_t expected_survivors(const struct policy *policy)
{
    return (size_t)((double)policy->eden_target * policy->eden_survival);
}

static bool is_pause_near(const struct heap *heap)
{
    return heap->eden_bytes > heap->policy.eden_target / 2 || heap->humongous_bytes > 0;
}

bool policy_wants_region_prepared(const struct heap *heap)
{
    const struct policy *policy = &heap->policy;
    size_t cushion = 2 * (size_t)HUGE_PAGE_SIZE + MIN(heap->regions.charged / 64, 8 * MIB);
    size_t wanted = MIN(expected_survivors(policy) + cushion, 2 * policy->desired_eden);
    return regions_bytes(&heap->regions, REGION_FREE) + REGION_SIZE <= wanted && heap->eden_bytes > 0 &&
           policy_room(heap) > 4 * wanted + heap->regions.charged / 16;
}

bool policy_needs_region_prepared(const struct heap *heap)
{
    const struct policy *policy = &heap->policy;
    return policy->untraced_pauses >= policy->untraced_limit && is_pause_near(heap) &&
           regions_bytes(&heap->regions, REGION_FREE) < expected_survivors(policy);
}

/* Young pauses. */

/* Often enough that even a test of a few allocations sees many pauses, yet a real program gets to its end. */
static size_t stress_interval(const struct mutator *mutator)
{
    const counter *bytes = mutator->heap->counters->heap_bytes;
    size_t in_use = counter_read(&bytes[SPACE_OLD]) + counter_read(&bytes[SPACE_HUMONGOUS]);
    size_t for_size = in_use / 512 + (in_use - MIN(in_use, SMALL_STRESSED_HEAP)) / 2;
    return MIN(mutator->allocated_bytes / 64, 256 * KIB) + for_size + OBJECT_ALIGNMENT;
}

/* A pause that would find too many dirty cards is put off for a while, so that refinement can catch up. */
static size_t with_grace(const struct heap *heap, size_t limit)
{
    return heap->remembered.backlog > 3 * heap->policy.card_allowance ? 2 * limit : limit;
}

size_t policy_eden_limit(const struct mutator *mutator)
{
    const struct heap *heap = mutator->heap;
    if (heap->options.stress)
        return MIN(stress_interval(mutator), MAX(policy_room(heap) / 2, SMALLEST_EDEN));
    /* The pause would have to wait for the mapping, which goes faster than allocation. */
    size_t least = heap->mapping.bytes_left > 0 ? heap->eden_bytes + REGION_SIZE : 0;
    return MAX(with_grace(heap, heap->policy.eden_target), least);
}

size_t policy_young_set_limit(const struct heap *heap)
{
    if (heap->options.stress && heap->pause_count % 7 == 6)
        return STRESSED_LIST_LIMIT;
    return MAX(policy_reserve(heap) / sizeof(uint32_t), LEAST_YOUNG_SET_LIMIT);
}

size_t policy_young_hash_limit(const struct heap *heap)
{
    if (heap->options.stress)
        return STRESSED_LIST_LIMIT;
    return (size_t)MAX(HASHES_SHARE * policy_planned_time(heap) / HASH_COST, LEAST_YOUNG_HASH_LIMIT);
}

bool policy_is_humongous_pause_due(const struct heap *heap, size_t size)
{
    if (heap->options.stress)
        return true;
    size_t allowed = with_grace(heap, MAX(LEAST_GROWTH / 4, heap->policy.live_bytes / 8));
    bool is_marking_due = heap->cycle.phase == CYCLE_IDLE && policy_is_marking_due(heap);
    return heap->humongous_bytes > 0 && (is_marking_due || heap->humongous_bytes + size > allowed);
}

static double predicted_copying(const struct pause *pause)
{
    const struct policy *policy = &pause->heap->policy;
    const uint64_t *bytes = pause->report.before;
    return (double)bytes[SPACE_EDEN] * policy->eden_survival + (double)bytes[SPACE_SURVIVOR] * policy->aged_survival;
}

static double predicted_evacuation_time(const struct pause *pause)
{
    const struct heap *heap = pause->heap;
    return heap->policy.fixed_cost + (double)heap->remembered.young.count * heap->policy.slot_cost +
           predicted_copying(pause) * heap->policy.copy_cost;
}

/* A pause that was asked for, or that has to find memory, has to free what it can. */
static bool may_promote_in_place(const struct pause *pause)
{
    enum pause_cause cause = pause->report.cause;
    return cause == CAUSE_ALLOCATION || cause == CAUSE_CARDS || cause == CAUSE_HASHES || cause == CAUSE_HUMONGOUS;
}

static double young_bytes(const struct pause *pause)
{
    return (double)(pause->report.before[SPACE_EDEN] + pause->report.before[SPACE_SURVIVOR]);
}

/* It would take free regions, and leave the holes unused. */
static bool expects_promotion_in_place(const struct heap *heap)
{
    return heap->policy.untraced_pauses < heap->policy.untraced_limit &&
           !(policy_is_short_of_room(heap) && holes_are_available(heap));
}

bool policy_promotes_in_place(const struct pause *pause)
{
    const struct heap *heap = pause->heap;
    const struct policy *policy = &heap->policy;
    if (heap->remembered.young_has_overflowed)
        return true;
    if (!may_promote_in_place(pause))
        return pause->report.cause == CAUSE_STRESS && heap->pause_count % 11 == 10;
    double copying = predicted_evacuation_time(pause);
    if (copying > (double)heap->options.pause_goal_ns)
        return policy->untraced_pauses < MOST_UNTRACED_PAUSES;
    size_t regions = regions_bytes(&heap->regions, REGION_EDEN) + regions_bytes(&heap->regions, REGION_SURVIVOR);
    return expects_promotion_in_place(heap) && young_bytes(pause) > (double)regions * 3 / 4;
}

static double time_spent(const struct pause *pause, int64_t now)
{
    return (double)(now - pause->report.start_ns - pause->report.phase_ns[PHASE_SAFEPOINT] -
                    pause->report.phase_ns[PHASE_VERIFY]);
}

bool policy_may_cancel_evacuation(const struct pause *pause)
{
    if (pause->report.cause == CAUSE_STRESS)
        return pause->heap->pause_count % 13 == 12;
    return may_promote_in_place(pause) && young_bytes(pause) > 2 * MISPREDICTION_FACTOR * predicted_copying(pause);
}

bool policy_cancels_evacuation(const struct pause *pause)
{
    double copied = (double)pause->report.copied_bytes, young = young_bytes(pause);
    if (pause->report.cause == CAUSE_STRESS)
        return copied > young / 16;
    /* A pause that has only lost its processor goes on, or a large eden of garbage would become old. */
    double most_time = CANCELLING_SHARE * (double)pause->heap->options.pause_goal_ns;
    return copied > MISPREDICTION_FACTOR * predicted_copying(pause) && copied < young * 2 / 3 &&
           copied * pause->heap->policy.copy_cost > most_time / 3 && time_spent(pause, clock_now()) > most_time;
}

bool policy_has_time_to_map(const struct pause *pause)
{
    const struct heap *heap = pause->heap;
    double needed = (double)heap->mapping.bytes_left * heap->policy.mapping_cost;
    return heap->mapping.bytes_left <= SMALLEST_EDEN || !may_promote_in_place(pause) ||
           time_spent(pause, pause->lap_start) + needed < policy_planned_time(heap);
}

/* It should be over by the next pause. A mutator that helps maps eight times what it allocates. */
bool policy_is_mapping_behind(const struct heap *heap)
{
    size_t target = heap->policy.eden_target, eden_left = target - MIN(heap->eden_bytes, target);
    return heap->mapping.bytes_left > (heap->background.has_thread ? 4 * eden_left : 0);
}

unsigned policy_tenuring_age(const struct heap *heap)
{
    const struct policy *policy = &heap->policy;
    if (heap->options.stress)
        return heap->pause_count % (OLDEST_SURVIVOR_AGE + 1);
    if (policy_room(heap) < 8 * (size_t)REGION_SIZE)
        return 0;
    if (policy->aged_survival < LONG_LIVED_SURVIVAL)
        return OLDEST_SURVIVOR_AGE;
    /* Ageing a little costs little, and keeps what is about to die out of old space. */
    bool is_cheap = (double)policy->eden_target * policy->eden_survival < 64.0 * KIB;
    return is_cheap || policy->unaged_pauses >= MOST_UNAGED_PAUSES ? 1 : 0;
}

/* Work between pauses. */

size_t policy_mark_stack_limit(const struct heap *heap)
{
    return heap->options.stress ? STRESSED_LIST_LIMIT : MARK_STACK_LIMIT;
}

size_t policy_refinement_threshold(const struct heap *heap)
{
    if (heap->options.stress)
        return 0;
    /* A card that is refined long before the pause is likely to be dirtied again. */
    return heap->policy.card_allowance * (is_pause_near(heap) ? 1 : LAZY_REFINEMENT_FACTOR);
}

/* Mixed pauses. */

struct mixed_allowance policy_mixed_allowance(const struct pause *pause)
{
    const struct heap *heap = pause->heap;
    double time =
        MIXED_SHARE * policy_planned_time(heap) - time_spent(pause, pause->lap_start) - heap->policy.fixed_cost / 2;
    double room = (double)(policy_room(heap) + policy_reserve(heap));
    return (struct mixed_allowance){.time = heap->options.stress ? 0 : time, .room = room};
}

bool policy_admit(const struct heap *heap, struct mixed_allowance *allowance, const struct region *region)
{
    double live = region_live_bytes(&heap->regions, region);
    allowance->time -= live * heap->policy.copy_cost + (double)region->remembered.count * heap->policy.slot_cost;
    allowance->room -= live;
    return allowance->admitted++ == 0 || (allowance->time > 0 && allowance->room > 0);
}

/* Learning. */

/* Quick to believe bad news, and slow to forget it. */
static void update_average(double *estimate, double sample)
{
    *estimate += (sample - *estimate) * (sample > *estimate ? 0.6 : 0.25);
}

/* A few items say little about the cost of many. */
static void record_rate(double *estimate, double total, size_t count, size_t least_count)
{
    if (count >= least_count)
        update_average(estimate, total / (double)count);
}

static void record_costs(struct policy *policy, const struct pause *pause)
{
    const struct pause_work *work = &pause->work;
    const int64_t *time = pause->report.phase_ns;
    update_average(&policy->card_time, (double)time[PHASE_CARDS]);
    record_rate(&policy->card_cost, (double)time[PHASE_CARDS], work->cards, 1024);
    if (work->rolled_back)
        return;
    record_rate(&policy->mapping_cost, (double)time[PHASE_PROMOTE], work->mapped_bytes, SMALLEST_EDEN / 2);
    if (!work->evacuated)
        return;
    update_average(&policy->fixed_cost, (double)(time[PHASE_ROOTS] + time[PHASE_CLEANUP]));
    /* Slots and bytes are dealt with together, so the error of the prediction is put down to each by its share. */
    double for_slots = (double)work->slots * policy->slot_cost;
    double for_bytes = (double)(work->eden_survivors + work->aged_survivors + work->old_survivors) * policy->copy_cost;
    if (for_slots + for_bytes < 50.0 * NS_PER_US)
        return;
    double error = (double)time[PHASE_COPY] / (for_slots + for_bytes) - 1;
    double slots_share = for_slots / (for_slots + for_bytes);
    update_average(&policy->slot_cost, clamp(policy->slot_cost * (1 + error * slots_share), 2, 200));
    update_average(&policy->copy_cost, clamp(policy->copy_cost * (1 + error * (1 - slots_share)), 0.1, 50));
}

static void record_survival(struct policy *policy, const struct pause_work *work)
{
    if (work->rolled_back)
        policy->eden_survival = 1;
    if (work->promoted_in_place) {
        policy->untraced_pauses++;
        return;
    }
    policy->untraced_pauses = 0;
    policy->unaged_pauses = work->aged_bytes ? 0 : policy->unaged_pauses + 1;
    if (work->aged_bytes)
        policy->aged_survival =
            (policy->aged_survival + 3 * (double)work->aged_survivors / (double)work->aged_bytes) / 4;
    if (work->eden_bytes < SMALLEST_EDEN / 2)
        return;
    record_rate(&policy->eden_survival, (double)work->eden_survivors, work->eden_bytes, 1);
    record_rate(&policy->slots_per_byte, (double)(work->slots - work->old_slots), work->eden_bytes, 1);
    bool is_dense = (double)work->eden_survivors > DENSE_SURVIVAL * (double)work->eden_bytes;
    policy->untraced_limit = is_dense ? MIN(2 * policy->untraced_limit + 1, MOST_UNTRACED_PAUSES) : 0;
}

static double eden_growth(const struct policy *policy)
{
    double size = (double)policy->desired_eden;
    double high = size < LARGE_EDEN ? HIGH_OVERHEAD : LARGE_EDEN_OVERHEAD * size / LARGE_EDEN;
    double low = size <= LARGE_EDEN ? LOW_OVERHEAD : high / 6;
    return policy->overhead > high ? 2 : policy->overhead < low ? 0.875 : 1;
}

static void adjust_desired_eden(struct heap *heap, const struct pause *pause)
{
    struct policy *policy = &heap->policy;
    double overhead =
        (double)(pause->lap_start - pause->report.start_ns) / (double)(pause->lap_start - policy->last_pause_end + 1);
    /* A large eden follows an average, in which a pause counts as free if more room would not have helped it. */
    bool is_limit = policy->eden_target + REGION_SIZE > policy->desired_eden && !pause->work.promoted_in_place;
    if (policy->desired_eden < LARGE_EDEN)
        policy->overhead = overhead;
    else if (!pause->was_preempted)
        policy->overhead += ((is_limit ? overhead : 0) - policy->overhead) / 4;
    if (pause->report.cause == CAUSE_ALLOCATION) {
        double factor = eden_growth(policy), most = policy->desired_eden < LARGE_EDEN ? LARGE_EDEN : LARGEST_EDEN;
        policy->desired_eden = (size_t)clamp(factor * (double)policy->desired_eden, FIRST_EDEN, most);
        if (factor > 1)
            policy->overhead = 0;
    }
    if (pause->report.cause == CAUSE_IDLE)
        policy->desired_eden = FIRST_EDEN;
}

static void size_next_pause(struct heap *heap, size_t survivor_bytes)
{
    struct policy *policy = &heap->policy;
    double planned = policy_planned_time(heap);
    policy->card_allowance = (size_t)MAX(CARDS_SHARE * planned / policy->card_cost, 4 * BARRIER_QUEUE_CAPACITY);
    policy->slot_allowance = (size_t)MAX(planned / policy->slot_cost, 16 * KIB);

    double time = planned - policy->fixed_cost - policy->card_time -
                  (double)survivor_bytes * policy->aged_survival * policy->copy_cost;
    if (heap->cycle.phase >= CYCLE_REBUILDING)
        time -= CANDIDATES_SHARE * planned;
    /* Roots cost the same whatever eden's size, so past a point a smaller eden only makes more pauses. */
    time = MAX(time, planned / 4);
    double byte_cost = policy->eden_survival * policy->copy_cost + policy->slots_per_byte * policy->slot_cost;
    double size = MIN((double)policy->desired_eden, time / (byte_cost + 1e-6));
    /* That copies nothing, and should leave no region half empty. Mixed pauses have to stay frequent, though. */
    if (expects_promotion_in_place(heap) && heap->cycle.phase != CYCLE_MIXING)
        size = MAX(size, FIRST_EDEN);
    size = MIN(size, MAX((double)policy_room(heap) / 4, REGION_SIZE));
    /* Mixed pauses have to come often enough to free more than is promoted between them. */
    if (heap->cycle.phase >= CYCLE_REBUILDING && policy_is_short_of_room(heap))
        size = 0;
    size_t target = (size_t)MAX(size, SMALLEST_EDEN);
    policy->eden_target = target > REGION_SIZE ? target - target % REGION_SIZE : target;
}

void policy_record_pause(const struct pause *pause)
{
    struct heap *heap = pause->heap;
    if (pause->report.kind == PAUSE_REMARK)
        return;
    if (pause->report.kind != PAUSE_FULL) {
        if (!pause->was_preempted)
            record_costs(&heap->policy, pause);
        record_survival(&heap->policy, &pause->work);
        adjust_desired_eden(heap, pause);
    }
    heap->policy.last_pause_end = pause->lap_start;
    size_next_pause(heap, pause->report.after[SPACE_SURVIVOR]);
}

void policy_init(struct heap *heap)
{
    heap->policy = (struct policy){
        .card_cost = 60,
        .slot_cost = 15,
        .copy_cost = 0.9,
        .mapping_cost = 0.2,
        .eden_survival = 1,
        .aged_survival = 0.5,
        .last_pause_end = clock_now(),
        .desired_eden = FIRST_EDEN,
    };
    policy_init_cycle(heap);
    size_next_pause(heap, 0);
}
