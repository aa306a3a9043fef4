/* The garbage-collected heap. A process has at most one at a time, at fixed addresses (see object.h).
 *
 * A function that takes a mutator needs it managed. One marked "may collect" is a safepoint: the mutator's roots must
 * be ready for visiting, and any other reference that the caller holds goes stale. Stores are in barrier/barrier.h,
 * handles in handles.h, other roots in root_set.h, and inspection in inspect.h. */
#pragma once

#include "runtime/heap/mutator.h"
#include "runtime/heap/static_space.h"

struct heap_options {
    int64_t pause_goal_ns;
    bool count_barriers; /* For the barriers in C. */
    bool verify;
    bool stress;
};

#define PAUSE_KINDS(X)        \
    X(PAUSE_YOUNG, "young")   \
    X(PAUSE_MIXED, "mixed")   \
    X(PAUSE_REMARK, "remark") \
    X(PAUSE_FULL, "full")
#define PAUSE_CAUSES(X)                   \
    X(CAUSE_ALLOCATION, "allocation")     \
    X(CAUSE_HUMONGOUS, "humongous")       \
    X(CAUSE_CARDS, "cards")               \
    X(CAUSE_HASHES, "hashes")             \
    X(CAUSE_MARKING_DONE, "marking_done") \
    X(CAUSE_MEMORY_LIMIT, "memory_limit") \
    X(CAUSE_GUEST, "guest")               \
    X(CAUSE_REQUESTED, "requested")       \
    X(CAUSE_IDLE, "idle")                 \
    X(CAUSE_STRESS, "stress")
#define PAUSE_PHASES(X)             \
    X(PHASE_SAFEPOINT, "safepoint") \
    X(PHASE_ROOTS, "roots")         \
    X(PHASE_CARDS, "cards")         \
    X(PHASE_COPY, "copy")           \
    X(PHASE_PROMOTE, "promote")     \
    X(PHASE_MARK, "mark")           \
    X(PHASE_COMPACT, "compact")     \
    X(PHASE_CLEANUP, "cleanup")     \
    X(PHASE_VERIFY, "verify")

enum pause_kind { PAUSE_KINDS(LABEL_ENUMERATOR) PAUSE_KIND_COUNT };
enum pause_cause { PAUSE_CAUSES(LABEL_ENUMERATOR) PAUSE_CAUSE_COUNT };
enum pause_phase { PAUSE_PHASES(LABEL_ENUMERATOR) PAUSE_PHASE_COUNT };

const char *pause_kind_name(enum pause_kind kind);
const char *pause_cause_name(enum pause_cause cause);
const char *pause_phase_name(enum pause_phase phase);

struct pause_report {
    uint64_t sequence; /* From 1. */
    enum pause_kind kind;
    enum pause_cause cause;
    int64_t start_ns, duration_ns; /* By clock_now. */
    int64_t phase_ns[PAUSE_PHASE_COUNT];
    uint64_t before[SPACE_KIND_COUNT], after[SPACE_KIND_COUNT]; /* Bytes. */
    uint64_t copied_bytes, promoted_bytes;
    bool started_marking;
    bool evacuation_failed;
};

/* What the heap needs from its owner. Any may be NULL. They run on whichever thread pauses, which may be the
 * collector's own, while every mutator is stopped. So they call nothing of the heap's, and take no lock that a thread
 * may hold across a safepoint. */
struct heap_hooks {
    void *context;
    /* The frames and other roots of one mutator that is in a call. Its handles are the heap's business. While
     * the mutator is native, this may also run between pauses. */
    void (*visit_mutator)(void *context, struct mutator *mutator, struct root_visitor *visitor);
    /* Memory has run out and this call holds most: make it end soon, and wake it if it sleeps. */
    void (*stop_call)(void *context, struct mutator *victim);
    void (*paused)(void *context, const struct pause_report *report);
    /* gc.verify found a fault. Without this hook, the message goes to stderr and the process aborts. */
    void (*corrupted)(void *context, const char *message);
    /* Unlike the others, this runs outside any pause, on a managed thread at a safepoint. Collecting has not found
     * `size` bytes: true if the owner has given something up, and it is worth trying again. */
    bool (*reclaim)(void *context, struct mutator *mutator, size_t size);
};

/* Also opens static space. `budget` and `counters` may be NULL, and otherwise outlive the heap. */
struct heap *heap_open(const struct heap_options *options, const struct heap_hooks *hooks, struct budget *budget,
                       struct counters *counters, struct fault *fault);
/* All mutators have been detached, and all root sets removed. Releases what was retired; close other static arenas
 * before this. */
void heap_close(struct heap *heap);
/* From any thread that is not managed. */
void heap_configure(struct heap *heap, const struct heap_options *options);

/* These may collect. They return a zeroed object with its header and length set, or null when this call has to stop
 * for lack of memory. A struct, or an array of less than HUMONGOUS_SIZE bytes, is young until the next safepoint.
 * There is never memory for more than INT32_MAX elements. */
#define HUMONGOUS_SIZE ((uint32_t)1 << (REGION_SHIFT - 1))
gc_ref heap_new_struct(struct mutator *mutator, const struct shape *shape);
gc_ref heap_new_array(struct mutator *mutator, const struct shape *shape, uint32_t length);
/* The same, but it stops no call to make room, and after null this call may go on. */
gc_ref heap_try_new_array(struct mutator *mutator, const struct shape *shape, uint32_t length);
/* May collect. Leaves at least `size` bytes, under HUMONGOUS_SIZE, in the allocation buffer, or fails likewise. */
MUST_CHECK bool heap_refill(struct mutator *mutator, uint32_t size);

/* May collect, and returns when done. COLLECTION_MARK runs a whole marking cycle, and COLLECTION_MIXED the mixed
 * pauses after it as well. */
void heap_collect(struct mutator *mutator, enum collection_kind kind, enum pause_cause cause);

/* For when the budget has refused `size` bytes to something else. May collect, gives back what the heap can spare,
 * and says whether that much is now available. Stops no call. */
bool heap_make_room(struct mutator *mutator, size_t size);
/* The same for what a call cannot do without. If collecting is not enough, it stops calls that hold more. */
bool heap_demand_room(struct mutator *mutator, size_t size);
/* From any thread, even one with no mutator: gives the budget back the regions that are not in use. */
void heap_release_spare(struct heap *heap);
/* For a tenant that has had no call for a second or so. May collect; gives memory back and ends the collector's
 * thread. It marks only if a fair part of the heap may have died since the last time. */
void heap_trim(struct mutator *mutator);
/* From any thread: the bytes that have ever become old or been allocated as humongous. */
uint64_t heap_matured_bytes(const struct heap *heap);
/* From any thread: roots have been dropped that were first filled when that figure was `matured_before`. */
void heap_abandon(struct heap *heap, uint64_t matured_before);

/* May collect, but looks after `ref`. The hash is the same for an object wherever it moves, 0 for null and the value
 * for an i31. Fails when this call has to stop for lack of memory. */
MUST_CHECK bool heap_identity_hash(struct mutator *mutator, gc_ref ref, uint32_t *hash);
/* For saving and restoring an object in the heap. The first is no safepoint, and gives 0 if it has no hash yet. The
 * second is like heap_identity_hash, but for an object that has none it uses `hash`, which is positive. */
uint32_t heap_find_identity_hash(struct mutator *mutator, gc_ref object);
MUST_CHECK bool heap_set_identity_hash(struct mutator *mutator, gc_ref object, uint32_t hash);

/* May collect, but looks after `referent`. The result has a shape of kind SHAPE_WEAK, or is null as above. */
gc_ref heap_new_weak(struct mutator *mutator, gc_ref referent);
const struct shape *heap_weak_shape(const struct heap *heap);
/* Null once the referent has been collected. */
gc_ref heap_weak_get(struct mutator *mutator, gc_ref weak);

/* Keeps an object from moving; the caller keeps it alive. Pins nest. */
void heap_pin(struct mutator *mutator, gc_ref object);
void heap_unpin(struct mutator *mutator, gc_ref object);

/* Static memory that its owner has dropped, but that objects in the heap may still refer to. */
struct retirement {
    const struct static_arena *arena;
    /* Called once a collection has shown that no object or root refers to the arena. It runs under the rules for
     * hooks, but may close static arenas and free the retirement. */
    void (*release)(struct retirement *retirement);
    struct retirement *next; /* The heap's own. */
};

/* From any thread. Retired memory counts towards starting a collection. */
void heap_retire(struct heap *heap, struct retirement *retirement);
