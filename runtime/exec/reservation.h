/* Address space for a linear memory and its guard pages, with room in front for an instance. Mapping it is slow, so
 * reservations are pooled, with some of their pages. A reservation's owner charges the accessible part to the budget.
 * The other pages that stay in memory are the budget's `cached`. */
#pragma once

#include "runtime/exec/memory_image.h"

#include <pthread.h>
#include <stdatomic.h>

/* Sizes are multiples of this, which no system's page exceeds. */
enum { RESERVATION_UNIT = 64 * KIB };
/* Larger ones are not worth searching, and may have huge pages. */
enum { LARGEST_HIBERNATING = 4 * MIB };

struct reservation {
    uint8_t *start;
    size_t prefix;              /* Always accessible. What it holds at first is unspecified. */
    size_t span;                /* Of the memory and its guard pages, which follow the prefix. */
    size_t accessible;          /* How much of the span. */
    size_t resident;            /* Past this and `accessible`, no page of the span is in memory. */
    size_t kept;                /* While it is idle: the bytes of its own pages that are in memory. */
    struct memory_image *image; /* Mapped into the span for as long as the reservation lasts. May be NULL. */
    unsigned uses, returned_at; /* The second by the pool's `returns`. */
    bool is_hibernating;
    struct reservation *next, *previous;
};

struct reservation_pool {
    pthread_mutex_t lock; /* Nothing is charged or locked under it. */
    struct budget *budget;
    struct reservation *idle;      /* The most recently used first. */
    struct reservation *oversized; /* In use, with pages in memory past their accessible part. */
    unsigned idle_count, returns;
    _Atomic size_t count;          /* In use or idle. */
    _Atomic size_t resident_limit; /* How much the idle ones may keep in memory, together. */
    size_t resident;
};

void reservation_pool_open(struct reservation_pool *pool, struct budget *budget);
/* Keeps what is pooled small beside a tenant's `memory`. */
void reservation_pool_configure(struct reservation_pool *pool, size_t memory);
/* Unmaps all that is idle, and drops the pages that those in use do not need. */
void reservation_pool_trim(struct reservation_pool *pool);

/* The accessible part is as `image` says, or zeroed if that is NULL. NULL when the system refuses. */
struct reservation *reservation_take(struct reservation_pool *pool, size_t prefix, size_t span, size_t accessible,
                                     struct memory_image *image);
void reservation_return(struct reservation_pool *pool, struct reservation *reservation);
MUST_CHECK bool reservation_grow(struct reservation_pool *pool, struct reservation *reservation, size_t accessible);

/* Drops the pages of the accessible part that hold only zeros, and returns the bytes of all that are not in memory.
 * Nothing may touch it until reservation_wake, and RLIMIT_DATA does not count it. */
size_t reservation_hibernate(struct reservation *reservation);
void reservation_wake(struct reservation *reservation);

static inline uint8_t *reservation_memory(const struct reservation *reservation)
{
    return reservation->start + reservation->prefix;
}
