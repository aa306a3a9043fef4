/* One limit on memory, shared by all that an owner allocates. Safe from any thread.
 * Wherever a budget is asked for, NULL stands for no limit. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

/* A larger pool that a budget draws on, so that a charge within the limit can still be refused. */
struct budget_source {
    bool (*take)(struct budget_source *source, size_t size);     /* May block. */
    void (*overdraw)(struct budget_source *source, size_t size); /* Takes at once, whatever is left. */
    void (*give_back)(struct budget_source *source, size_t size);
    size_t (*ceiling)(const struct budget_source *source); /* About the most that the budget could hold in all. */
};

struct budget {
    _Atomic size_t limit;
    _Atomic size_t used;
    /* Memory that is kept only for speed. It counts towards the limit, but is available: a charge that needs the room
     * calls `drop_cached`, on any thread and under any lock. */
    _Atomic size_t cached;
    void (*drop_cached)(struct budget *budget);
    struct budget_source *source; /* May be NULL. */
    /* If set, this is an account within that budget: it only counts its own part in `used`, and has no limit. */
    struct budget *parent;
};

MUST_CHECK bool budget_charge(struct budget *budget, size_t size);
/* Charges even past the limit, for a small amount that cannot be done without. */
void budget_overdraw(struct budget *budget, size_t size);
void budget_release(struct budget *budget, size_t size);
size_t budget_available(const struct budget *budget);

/* Zeroed memory, or NULL. It remembers its size and its budget. */
void *budget_alloc(struct budget *budget, size_t size);
/* Like realloc: added bytes are not zeroed, and on failure `memory` stays as it was.
 * The whole charge moves to `budget`. */
void *budget_realloc(struct budget *budget, void *memory, size_t size);
void budget_free(void *memory);
