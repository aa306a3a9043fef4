/* The memory that a worker shares with the daemon, which trusts nothing in it. */
#pragma once

#include "config/counters.h"
#include "proto/worker.h"

#include <stdatomic.h>

#define WORKER_HEARTBEAT_MS 250

struct worker_shared {
    /* The worker keeps all but those of calls' outcomes and times, and of restarts. */
    struct counters counters;
    /* Named instances, stopped ones and those being created included. */
    _Atomic uint64_t instances;
    /* While the worker holds a request this grows every WORKER_HEARTBEAT_MS, given the CPU. It stands still if the
     * worker hangs, or if a call goes on although it was told to stop. */
    _Atomic uint64_t heartbeat;
    /* By worker_slot. The daemon clears one when it sends a request; the worker sets it before running any of it. */
    _Atomic uint8_t begun[WORKER_SLOTS];
};
