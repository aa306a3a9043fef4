/* A priority queue of deadlines, as an intrusive pairing heap. It allocates nothing and has no lock. */
#pragma once

#include "base/common.h"

struct timer {
    int64_t time;
    struct timer *child, *sibling;
    struct timer *previous; /* The sibling before it, or else its parent. */
};

struct timers {
    struct timer *earliest; /* NULL if there is none. */
};

void timers_add(struct timers *timers, struct timer *timer, int64_t time);
void timers_remove(struct timers *timers, struct timer *timer);

static inline int64_t timers_next_time(const struct timers *timers)
{
    return timers->earliest ? timers->earliest->time : INT64_MAX;
}
