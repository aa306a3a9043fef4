/* Every decision about when to collect and how much: the cost model of pauses, and the sizing of the heap.
 * cycle_policy.h has those about mature space. It changes only in pauses, and any managed thread or holder of the
 * background lock may read it. */
#pragma once

#include "runtime/heap/cycle_policy.h"
#include "runtime/heap/pause.h"
#include "runtime/heap/region.h"

struct policy {
    /* What things cost, in nanoseconds, and how much survives, as recent pauses have shown. */
    double fixed_cost, card_cost, slot_cost, copy_cost, mapping_cost;
    double eden_survival, aged_survival;
    double slots_per_byte; /* Remembered slots for each byte of eden. */
    double card_time;      /* Spent on cards in a pause. */
    double overhead;       /* The part of the time that pauses take. */
    int64_t last_pause_end;

    size_t desired_eden;                      /* What throughput asks for. */
    size_t eden_target;                       /* The same within the pause goal and the budget. */
    size_t card_allowance, slot_allowance;    /* What one pause has time for. */
    unsigned untraced_pauses, untraced_limit; /* Promotions in place since survival was last measured. */
    unsigned unaged_pauses;                   /* Likewise for the survival of survivors. */

    size_t live_bytes;
    double growth_factor;
    int64_t last_cycle_start;
    size_t marking_threshold; /* Of mature bytes. */
    size_t cycle_start_bytes; /* Mature when the cycle began. */
    size_t cycle_runway;      /* How much more may become mature before it should be over. */
};

static inline double clamp(double value, double least, double most)
{
    return MAX(least, MIN(value, most));
}

void policy_init(struct heap *heap);
/* For a pause, in nanoseconds. */
double policy_planned_time(const struct heap *heap);
/* At the end of each pause. */
void policy_record_pause(const struct pause *pause);

/* What allocation must leave in the budget, for evacuation and for the rest of the tenant. */
size_t policy_reserve(const struct heap *heap);
/* Bytes of regions that allocation could still get. */
size_t policy_room(const struct heap *heap);
/* What a full collection has to leave for an allocation of `wanted` bytes to be granted. */
size_t policy_room_to_go_on(const struct heap *heap, size_t wanted);
/* After a full collection: whether it is addresses that the allocation lacks, and moving large arrays may find them. */
bool policy_packs_humongous(struct heap *heap, size_t wanted);
bool policy_is_short_of_room(const struct heap *heap);
/* Spare regions that will soon be needed again. */
uint32_t policy_spare_regions(const struct heap *heap);

bool policy_wants_region_prepared(const struct heap *heap);
/* The next pause is near, and would have to wait for new pages to copy into. */
bool policy_needs_region_prepared(const struct heap *heap);

size_t policy_eden_limit(const struct mutator *mutator);
/* The most slots that the young regions' remembered set may hold. */
size_t policy_young_set_limit(const struct heap *heap);
/* The most identity hashes that young objects may be given between two pauses. */
size_t policy_young_hash_limit(const struct heap *heap);
bool policy_is_humongous_pause_due(const struct heap *heap, size_t size);
bool policy_promotes_in_place(const struct pause *pause);
/* Before the evacuation of the young regions, and during it. */
bool policy_may_cancel_evacuation(const struct pause *pause);
bool policy_cancels_evacuation(const struct pause *pause);
/* For what this pause has promoted in place, so that it can go on to evacuate. */
bool policy_has_time_to_map(const struct pause *pause);
bool policy_is_mapping_behind(const struct heap *heap);
unsigned policy_tenuring_age(const struct heap *heap);

/* A stack of this many words moves its objects to the overflow bitmap rather than grow. */
size_t policy_mark_stack_limit(const struct heap *heap);
/* The backlog of dirty cards above which they are refined between pauses. */
size_t policy_refinement_threshold(const struct heap *heap);

/* What a mixed pause has left to spend on candidates. */
struct mixed_allowance {
    double time, room;
    unsigned admitted;
};

struct mixed_allowance policy_mixed_allowance(const struct pause *pause);
bool policy_admit(const struct heap *heap, struct mixed_allowance *allowance, const struct region *region);
