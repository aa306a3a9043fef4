/* One limit on memory, shared by all that an owner allocates. Safe from any thread.
 * Wherever a budget is asked for, NULL stands for no limit. */
#pragma once

#include "base/common.h"

#include <stdatomic.h>

struct budget {
    _Atomic size_t limit;
    _Atomic size_t used;
    /* Memory that is kept only for speed. It counts towards the limit, but is available: a charge that needs the room
     * calls `drop_cached`, on any thread and under any lock. */
    _Atomic size_t cached;
    void (*drop_cached)(struct budget *budget);
};

MUST_CHECK bool budget_charge(struct budget *budget, size_t size);
void budget_release(struct budget *budget, size_t size);
size_t budget_available(const struct budget *budget);

/* Zeroed memory, or NULL. It remembers its size and its budget. */
void *budget_alloc(struct budget *budget, size_t size);
/* Like realloc: added bytes are not zeroed, and on failure `memory` stays as it was.
 * The whole charge moves to `budget`. */
void *budget_realloc(struct budget *budget, void *memory, size_t size);
void budget_free(void *memory);
