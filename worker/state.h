/* Everything that a worker holds. */
#pragma once

#include "base/index.h"
#include "base/list.h"
#include "proto/worker_shared.h"
#include "runtime/vm.h"
#include "worker/alarm.h"
#include "worker/channel.h"
#include "worker/loan.h"
#include "worker/store_link.h"

enum { PROGRAM_BUCKETS = 64 };

struct instance_table {
    struct index by_name; /* Of struct named_instance. */
    int64_t next_expiry;  /* No later than that of any instance. */
    uint32_t volatile_count;
    struct link resident; /* The durable ones that are in memory, least recently used first. */
    size_t resident_count, resident_weight;
};

struct worker {
    /* These look after their own safety. */
    struct channel channel;
    struct worker_shared *shared;
    struct loan loan;
    struct vm *vm;
    uint64_t inherited_cpu; /* What the counters held of earlier workers' time. */
    /* Requests, input and output in hand. This is as large as `memory`, but apart from it, so that a guest which fills
     * the heap cannot keep other calls from arriving. */
    struct budget messages;
    _Atomic uint64_t load_time_since_discard; /* It counts as compiling too. */
    _Atomic bool has_discarded_code;          /* And has not rested since. */

    pthread_mutex_t lock; /* For what follows. */
    struct settings settings;
    struct environment *environment;
    struct scheduler *scheduler;
    struct runners *runners;
    struct alarm alarm;
    int64_t next_heartbeat;
    struct program *programs[PROGRAM_BUCKETS];
    struct link loaded; /* Of struct program, least recently used first. */
    struct program *durable_programs;
    struct instance_table instances;
    struct store_link store;
    struct profiling *profiling; /* The Profile request that is taking samples, if any. */
    unsigned discards;
    uint64_t compile_time_at_discard;
    struct link unsent; /* Of struct pipe_set: those with output that is waiting for more. */
};

static inline void worker_lock(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
}

static inline void worker_unlock(struct worker *worker)
{
    pthread_mutex_unlock(&worker->lock);
}

/* With the lock. False once `deadline`, by clock_now, has passed. */
static inline bool worker_wait(struct worker *worker, pthread_cond_t *condition, int64_t deadline)
{
    struct timespec until = {deadline / NS_PER_SECOND, deadline % NS_PER_SECOND};
    return pthread_cond_clockwait(condition, &worker->lock, CLOCK_MONOTONIC, &until) == 0;
}

static inline bool worker_messages_full(struct fault *fault)
{
    fault_set(fault, FAULT_OUT_OF_MEMORY, "the tenant's waiting requests and output take more than its `memory`");
    return false;
}
