/* The pauses, and the record that each keeps of itself. */
#pragma once

#include "runtime/heap/heap.h"

/* What a pause has done, for the cost model. */
struct pause_work {
    size_t cards, slots, mapped_bytes;
    size_t eden_bytes, eden_survivors; /* Collected, and what of that was alive. */
    size_t aged_bytes, aged_survivors; /* The same for survivor regions. */
    size_t old_survivors, old_slots;   /* From candidates. */
    bool promoted_in_place, evacuated; /* One or both. */
    bool rolled_back;                  /* An evacuation was begun, and gave way to promotion in place. */
};

struct pause {
    struct heap *heap;
    struct mutator *mutator; /* That runs it, or NULL. */
    struct pause_report report;
    struct pause_work work;
    int64_t lap_start;
    int64_t cpu_start;
    long preemptions;   /* Of its thread, when it began. */
    bool was_preempted; /* Then its times say nothing about the work. Known at its end. */
};

/* Adds the time since the last lap to a phase. */
void pause_lap(struct pause *pause, enum pause_phase phase);

enum marking_request { MARKING_IF_DUE, MARKING_NOW, MARKING_THOROUGH };

struct full_collection {
    size_t wanted;      /* Bytes of adjacent regions that an allocation is waiting for, or 0. */
    bool has_made_room; /* For that much, and enough more for the heap to go on working. */
};

/* Each of these is a safepoint, and does nothing but return false if another pause gets in first. `mutator` is NULL
 * on the collector's thread. */

/* Young or mixed. It starts no marking while a cycle is running. */
bool pause_young(struct heap *heap, struct mutator *mutator, enum pause_cause cause, enum marking_request marking);
bool pause_remark(struct heap *heap, struct mutator *mutator);
bool pause_full(struct heap *heap, struct mutator *mutator, enum pause_cause cause, struct full_collection *collection);

/* Stops the other mutators, however many tries that takes, and flushes them all. Ends with safepoint_end. */
void pause_stop_world(struct heap *heap, struct mutator *mutator);
