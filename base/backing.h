/* A counted reference to memory that several owners point into, such as a mapped file. Safe from any thread. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* The start of a larger struct. */
struct backing {
    _Atomic uint32_t references;
    void (*free)(struct backing *backing);
};

static inline struct backing *backing_retain(struct backing *backing)
{
    backing->references++;
    return backing;
}

/* Takes NULL. */
static inline void backing_release(struct backing *backing)
{
    if (backing && --backing->references == 0)
        backing->free(backing);
}
