/* Where the writable layer gets its memory. */
#pragma once

#include "base/budget.h"

struct fs_allocator {
    struct budget account;
    size_t headroom;
    /* Asked once when the budget refuses. True if it is worth trying again. May be NULL. */
    bool (*make_room)(void *context, size_t size);
    void *context;
};

/* Zeroed memory for budget_free, or NULL. */
void *fs_allocate(struct fs_allocator *allocator, size_t size);
/* For a new file or block. It leaves `headroom` free, so that a guest which fills the disk can still handle the error.
 */
void *fs_allocate_if_spare(struct fs_allocator *allocator, size_t size);
/* A larger copy of `memory`, which may be NULL and is freed. The rest is zeroed. On failure `memory` stays. */
void *fs_enlarge(struct fs_allocator *allocator, void *memory, size_t size, size_t new_size);
