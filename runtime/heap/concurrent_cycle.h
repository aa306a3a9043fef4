/* The concurrent cycle that reclaims mature space. Everything here needs the background lock, but reading the phase. */
#pragma once

#include "runtime/heap/heap.h"
#include "runtime/heap/region.h"

enum cycle_phase {
    CYCLE_IDLE,
    CYCLE_MARKING,
    CYCLE_MARKED,     /* The marker has run dry, and the remark pause is due. */
    CYCLE_CLEARING,   /* Weak objects lose their dead referents, which the load barrier hides meanwhile. */
    CYCLE_SCRUBBING,  /* Dead objects leave the slot map. */
    CYCLE_FREEING,    /* Nothing points into dead regions any more, so they can go. */
    CYCLE_REBUILDING, /* Candidates get their remembered sets. */
    CYCLE_MIXING,     /* Young pauses take candidates with them. */
};

/* Which regions become candidates. The others keep their dead space as holes. */
enum compaction_kind {
    COMPACTION_SPARSE,  /* Those that are cheap to empty. */
    COMPACTION_PARTIAL, /* A few dense ones too, to be emptied into the holes of the rest. */
    COMPACTION_DENSE,   /* Whatever would gain anything. */
};

struct cycle {
    _Atomic int phase;               /* An enum cycle_phase. */
    _Atomic uint64_t started;        /* Counts cycles. */
    bool is_thorough;                /* Evacuate whatever would gain anything. */
    enum compaction_kind compaction; /* Since remark. */
    uint32_t cursor;                 /* The address that the phase has got to. */
    _Atomic size_t work_done;        /* In bytes marked, or what takes as long. */
    int64_t time_spent;              /* In its steps. */
    uint32_t snapshot_end;           /* No region from this index on is in the snapshot. */
    struct word_list candidates;     /* Indices of regions, the best last. */
};

/* In a pause that has left no young object. */
void cycle_start(struct heap *heap, bool is_thorough);
/* Does about as much as marking `bytes`. */
void cycle_step(struct heap *heap, size_t bytes);
/* In a pause. If marking cannot be finished by `deadline`, it goes on concurrently and the result is false. */
bool cycle_finish_marking(struct heap *heap, int64_t deadline);
/* In the same pause: chooses candidates and moves on. */
void cycle_remark(struct heap *heap);
/* In a pause, in any phase. */
void cycle_abandon(struct heap *heap);

/* In a mixed pause: the best candidate that is left, or NULL. */
struct region *cycle_next_candidate(struct heap *heap);
void cycle_take_candidate(struct heap *heap);

static inline bool cycle_is_marking(const struct cycle *cycle)
{
    int phase = cycle->phase;
    return phase == CYCLE_MARKING || phase == CYCLE_MARKED;
}

/* Whether it waits for steps or for its remark pause. */
static inline bool cycle_is_running(const struct cycle *cycle)
{
    int phase = cycle->phase;
    return phase != CYCLE_IDLE && phase != CYCLE_MIXING;
}
