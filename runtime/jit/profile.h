/* What baseline code has seen, for the optimiser. A site is named by its instruction's offset in the module's bytes.
 *
 * Running code updates the counts without locks, so they are approximate and may change between two readings. Every
 * function here takes NULL for a function that has no profile, and gives zeros for a site that has none. */
#pragma once

#include "runtime/exec/function.h"

enum { PROFILE_VALUES = 4 };

/* The first few distinct values at a site. */
struct value_profile {
    struct {
        uint32_t value; /* 0 if unused. */
        uint32_t count;
    } seen[PROFILE_VALUES];
    uint32_t others; /* How often it was none of them. */
};

struct branch_profile {
    uint32_t taken, not_taken; /* An `if` is taken when its first arm runs. */
};

static inline const struct profile *function_profile(const struct function *function)
{
    return atomic_load_explicit(&function->profile, memory_order_acquire);
}

/* How often the function was entered. */
uint32_t profile_entries(const struct profile *profile);

/* How often a call of any kind ran, or the head of a loop was reached. */
uint32_t profile_count(const struct profile *profile, uint32_t offset);

/* For if, br_if and br_on_*. */
struct branch_profile profile_branch(const struct profile *profile, uint32_t offset);

/* How often a br_table took its nth entry. The default comes last. */
uint32_t profile_table_entry(const struct profile *profile, uint32_t offset, uint32_t entry);

/* Most frequent first. For call_ref, call_indirect and their tail calls, the addresses of
 * the struct functions called. */
struct value_profile profile_values(const struct profile *profile, uint32_t offset);

/* Baseline code that goes on at the head of this loop, or NULL. Jump to it as it jumps to optimised code: outside any
 * frame, with the state in the transfer slots. A reference that is no longer needed may be given as null. */
const void *profile_baseline_entry(const struct profile *profile, uint32_t offset);

/* How baseline code keeps it. The counters are in static space. */

enum profile_kind {
    PROFILE_COUNT,  /* One counter. */
    PROFILE_LOOP,   /* A struct loop_profile. */
    PROFILE_BRANCH, /* Times reached, then times not taken. */
    PROFILE_IF,     /* Times reached, then times taken. */
    PROFILE_TABLE,  /* A counter for each entry. */
    PROFILE_VALUE,  /* A struct value_profile. */
};

struct loop_profile {
    uint32_t turns;
    uint32_t function;               /* The address of its struct function. */
    uint32_t offset;                 /* Of the loop. */
    bool can_enter;                  /* Its state fits in the transfer slots. */
    _Atomic bool asked;              /* The optimiser has been asked for `code`. */
    const struct code *_Atomic code; /* Optimised code that starts at the loop's head. */
    const void *baseline_entry;
};

struct profile_site {
    uint32_t offset;
    uint32_t counters : 28; /* Their address. */
    uint32_t kind : 4;      /* An enum profile_kind. */
};

struct profile {
    uint32_t entries;
    _Atomic uint32_t entries_at_alarm; /* When a loop last used up the function's hotness. */
    _Atomic bool asked;                /* The optimiser has been asked for code for the function's entry. */
    _Atomic uint8_t demotions;
    uint32_t site_count;
    const struct profile_site *sites; /* Sorted by offset. */
};
