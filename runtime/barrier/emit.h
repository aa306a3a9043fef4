/* The barrier set: how both compilers write references into the heap. barrier.h gives the protocol.
 *
 * Each barrier is an inline filter, a deferred stub, and a routine that is generated once for each tenant. Together
 * they change only REG_TMP0 and REG_TMP1, hold no safepoint and need no stack map. The code must be in a frame, and
 * REG_THREAD must point at a struct mutator. */
#pragma once

#include "arch/masm.h"
#include "runtime/barrier/barrier.h"

/* The comments say what each takes in REG_TMP0 and REG_TMP1. */
#define BARRIER_ROUTINES(X)                                                       \
    X(LOG_REFERENCE, "barrier_log_reference") /* an overwritten reference */      \
    X(LOG_CARD, "barrier_log_card")           /* a clean card */                  \
    X(STORE, "barrier_store")                 /* slot, value: pre, store, post */ \
    X(COUNTED_STORE, "barrier_counted_store") /* the same, counting outcomes */   \
    X(ARRAY_PRE, "barrier_array_pre")         /* first slot, count */             \
    X(ARRAY_POST, "barrier_array_post")       /* first slot, count */

enum barrier_routine {
#define X(routine, name) ROUTINE_##routine,
    BARRIER_ROUTINES(X)
#undef X
        BARRIER_ROUTINE_COUNT
};

/* Emits the routines, and gives a bound label for each. They must be installed near the code that calls them. */
void barrier_generate_routines(struct masm *masm, label entries[BARRIER_ROUTINE_COUNT]);

/* The end of a routine: calls function(mutator, REG_TMP0, REG_TMP1), which may leave out the last two, and returns. */
void barrier_emit_call_to_c(struct masm *masm, uintptr_t function);

/* For one compilation. */
struct barrier_set {
    const void *const *routines; /* By enum barrier_routine. */
    bool counting;               /* gc.count_barriers */
    bool compact;                /* Leave more to the routines, for code that is not hot. */
    counter *sites;              /* By enum site_state, or NULL. */
};

enum barrier_access {
    ACCESS_FIELD,
    ACCESS_ELEMENT,       /* Of an array or a table. */
    ACCESS_UNINITIALIZED, /* In an object that was allocated young since the last safepoint. */
};

/* `object` and the registers of `slot` are not temporaries. */
struct reference_store {
    enum barrier_access access;
    reg object;                 /* May be null, if `slot` then faults. */
    struct address slot;        /* Within `object`. */
    struct operand value;       /* May be REG_TMP1. A constant is null, an i31 or in static space. */
    bool value_is_outside_heap; /* Known to be one of those three, though not a constant. */
};

/* Stores with barriers. Returns the one instruction that faults if the object is null; nothing has changed by then. */
label barrier_emit_store(struct masm *masm, const struct barrier_set *set, const struct reference_store *store);

/* Jumps unless stores into this object, which is not null, need no barrier until the next safepoint. */
void barrier_emit_jump_if_needed(struct masm *masm, const struct barrier_set *set, reg object, label target);

/* The test for the outcome `old`, which most values outside the heap pass too. Changes `scratch`. */
struct comparison barrier_value_is_old(struct masm *masm, reg scratch, struct operand value);

/* Up to BARRIER_RANGE_STEP elements of an array that is not null. No register here is a temporary. */
struct reference_range {
    reg array;
    struct address first;
    struct operand count;
};

/* These go before and after code that overwrites the range, with no safepoint between them. */
void barrier_emit_array_pre(struct masm *masm, const struct barrier_set *set, const struct reference_range *range);
void barrier_emit_array_post(struct masm *masm, const struct barrier_set *set, const struct reference_range *range);
