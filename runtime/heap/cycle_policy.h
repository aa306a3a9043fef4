/* The policy's decisions about mature space: when a cycle starts, how fast it has to go, and what it evacuates. */
#pragma once

#include "runtime/heap/concurrent_cycle.h"

/* By which mature space may grow between cycles. */
#define LEAST_GROWTH (32 * MIB)

void policy_init_cycle(struct heap *heap);
void policy_note_cycle_start(struct heap *heap);
/* `reclaimable` is in regions that the cycle has yet to free. */
void policy_note_live(struct heap *heap, size_t live, size_t reclaimable);

bool policy_is_marking_due(const struct heap *heap);
bool policy_is_marking_due_when_idle(const struct heap *heap);
bool policy_is_cycle_behind(const struct heap *heap);
/* The bytes that a mutator marks for each that it allocates, while the cycle is behind. */
size_t policy_assist_ratio(const struct heap *heap);
/* They do little else then, and the collector's thread would only get in their way. */
bool policy_leaves_cycle_to_mutators(const struct heap *heap);

/* At remark. `reclaimable` is in regions that are all dead, and `reusable` is dead in the others. */
enum compaction_kind policy_compaction(const struct heap *heap, size_t reclaimable, size_t reusable);
uint32_t policy_least_hole_size(const struct heap *heap);
/* Whether memory matters more than time. */
bool policy_favors_space(const struct heap *heap);
/* An old region with less than this part of it alive is a candidate. */
double policy_live_threshold(const struct heap *heap);
/* The most that may be alive in all candidates together. */
size_t policy_candidate_limit(const struct heap *heap, size_t reusable);
size_t policy_remembered_set_limit(const struct heap *heap, const struct region *candidate);
bool policy_is_worth_mixing(const struct heap *heap, size_t gain);
