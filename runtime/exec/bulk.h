/* Copying and filling of any length, in pieces with a poll between them. Callers have checked the bounds. These
 * return false, with a fault pending, if the call is stopped on the way. */
#pragma once

#include "runtime/barrier/barrier.h"
#include "runtime/exec/thread.h"

enum { BULK_PIECE = BARRIER_RANGE_STEP }; /* Elements. */

/* An address that follows its object when that moves. */
struct location {
    const gc_ref *object; /* A root, or NULL if `offset` is the whole address. */
    uintptr_t offset;
};

/* What is copied: `1 << shift` bytes each. References take barriers. */
struct elements {
    uint8_t shift;
    bool are_references;
};

#define BYTE_ELEMENTS ((struct elements){0, false})
#define REFERENCE_ELEMENTS ((struct elements){2, true})

static inline struct elements elements_of(const struct shape *shape)
{
    return (struct elements){shape->element_shift, shape->has_references};
}

static inline struct location location_at(const void *address)
{
    return (struct location){NULL, (uintptr_t)address};
}

static inline struct location location_in_array(const gc_ref *array, uint64_t index, struct elements elements)
{
    return (struct location){array, ARRAY_DATA_OFFSET + (index << elements.shift)};
}

/* Whether `count` items from `start` lie within `size`. Nothing overflows. */
static inline bool range_fits(uint64_t start, uint64_t count, uint64_t size)
{
    return count <= size && start <= size - count;
}

static inline void *array_element(gc_ref array, uint32_t index, struct elements elements)
{
    return (uint8_t *)array_data(array) + ((size_t)index << elements.shift);
}

/* At most BULK_PIECE elements, and not a safepoint. The ranges may overlap. The change barrier is the caller's
 * business. */
static inline void bulk_copy_piece(struct thread *thread, void *to, const void *from, uint32_t count,
                                   struct elements elements)
{
    if (elements.are_references)
        barrier_copy(&thread->mutator, to, from, count);
    else
        memmove(to, from, (size_t)count << elements.shift);
}

/* The ranges may overlap. */
bool bulk_copy(struct thread *thread, struct location to, struct location from, uint64_t count,
               struct elements elements);
/* `value` points at one element. If that is a reference, it is a root. */
bool bulk_fill(struct thread *thread, struct location to, const void *value, uint64_t count, struct elements elements);
