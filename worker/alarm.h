/* When the monitor looks next. Its thread is started on demand. Everything here needs the worker's lock. */
#pragma once

#include "base/clock.h"
#include "base/common.h"

#include <pthread.h>

#define TICK NS_PER_MS

struct alarm {
    void *(*main)(void *context); /* Of the monitor's thread. */
    void *context;
    pthread_cond_t moved;
    int64_t time;
    bool has_thread;
    bool is_ticking;   /* It rings within a tick. */
    bool saw_activity; /* Since it last rang. */
};

/* Makes it ring no later than `time`, by clock_now. */
void alarm_advance(struct alarm *alarm, int64_t time);
/* Makes it ring within a tick, and once more after that. In a busy worker this costs no system call. */
void alarm_tick(struct alarm *alarm);
