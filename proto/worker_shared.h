/* The memory that a worker shares with the daemon, which trusts nothing in it. */
#pragma once

#include "config/counters.h"
#include "config/name.h"
#include "proto/worker.h"

#include <stdatomic.h>

#define WORKER_HEARTBEAT_MS 250

/* A worker's loan from `memory_budget`. */
struct worker_loan {
    /* Lent and not spent. The worker subtracts what it charges, and may overdraw a little. The daemon adds grants, and
     * may take back a positive balance at any time. */
    _Atomic int64_t credit;
    /* A futex that both processes share. The daemon increments it after each WORKER_BORROW, and wakes all. */
    _Atomic uint32_t answers;
    _Atomic uint32_t refusals; /* Incremented before `answers`. */
    /* About the most that the worker could hold in all. If it is 0 when the worker starts, nothing is borrowed. */
    _Atomic uint64_t ceiling;
};

/* What a request's call has cost. The daemon clears it when it sends the request, and reads it after the answer. */
struct worker_call_cost {
    uint64_t cpu_ns;
    char module[NAME_LONGEST + 1]; /* Only for a named instance, whose module the daemon does not know. */
};

struct worker_shared {
    /* The worker keeps all but those of calls' outcomes and times, and of restarts. */
    struct counters counters;
    /* Named instances, stopped ones and those being created included. */
    _Atomic uint64_t instances;
    /* While the worker holds a request this grows every WORKER_HEARTBEAT_MS, given the CPU. It stands still if the
     * worker hangs, or if a call goes on although it was told to stop. */
    _Atomic uint64_t heartbeat;
    struct worker_loan loan;
    /* By worker_slot. The daemon clears one when it sends a request; the worker sets it before running any of it. */
    _Atomic uint8_t begun[WORKER_SLOTS];
    struct worker_call_cost costs[WORKER_SLOTS];
};
