/* Address space for a linear memory and its guard pages, with room in front for an instance. Mapping it is slow, so
 * reservations are pooled. They charge no budget. */
#pragma once

#include "runtime/base/common.h"

#include <pthread.h>
#include <stdatomic.h>

/* Sizes are multiples of this, which no system's page exceeds. */
enum { RESERVATION_UNIT = 64 * KIB };

struct reservation {
    uint8_t *start;
    size_t prefix;     /* Always accessible. What it holds at first is unspecified. */
    size_t span;       /* Of the memory and its guard pages, which follow the prefix. */
    size_t accessible; /* How much of the span. */
    size_t resident;   /* No page of the span past this is in memory while it is idle. */
    struct reservation *next;
};

struct reservation_pool {
    pthread_mutex_t lock;
    struct reservation *idle;
    unsigned idle_count;
    _Atomic size_t resident_limit; /* How much the idle ones may keep in memory, together. */
    size_t resident;
};

void reservation_pool_open(struct reservation_pool *pool);
/* Keeps what is pooled small beside a tenant's `memory`. */
void reservation_pool_configure(struct reservation_pool *pool, size_t memory);
/* Unmaps all that is idle. */
void reservation_pool_trim(struct reservation_pool *pool);

/* The accessible part is zeroed. NULL when the system refuses. */
struct reservation *reservation_take(struct reservation_pool *pool, size_t prefix, size_t span, size_t accessible);
void reservation_return(struct reservation_pool *pool, struct reservation *reservation);
MUST_CHECK bool reservation_resize(struct reservation *reservation, size_t accessible);

static inline uint8_t *reservation_memory(const struct reservation *reservation)
{
    return reservation->start + reservation->prefix;
}
