/* The rounds in which the daemon holds limits from outside, whatever a worker does: time, CPU and memory. */
#pragma once

#include "daemon/supervisor/supervisor.h"

struct watchdog {
    struct supervisor *supervisor;
    uv_timer_t timer;
    uint64_t rounds;
};

void watchdog_start(struct watchdog *watchdog, struct supervisor *supervisor);
