/* Which job runs when, and on which thread.
 *
 * Runners are all alike. One at a time reads the socket; it then runs what it has read itself, so a short call costs
 * no hand-over and a batch of calls costs one read and one write. Meanwhile nobody reads. The monitor looks every
 * millisecond, and summons another runner if input or a job has been left waiting. An idle worker has no monitor.
 *
 * Everything here needs the worker's lock. */
#pragma once

#include "worker/job.h"

/* Jobs that share a limit on how many run at once. */
struct lane {
    struct link ready;
    struct link waking; /* They have slept, and go before those that are ready. */
    unsigned running, limit;
};

enum { JOB_BUCKETS = 128 };

struct scheduler {
    struct lane calls;
    struct lane chores; /* All else, so that busy guests do not hold up loading or inspecting. */
    struct link doomed; /* Stopped before they began. */
    struct link begun;
    struct job *by_id[JOB_BUCKETS];
    size_t job_count;
    unsigned sleepers;          /* Begun, but with no place in a lane. */
    unsigned calls_waiting;     /* Not begun. */
    unsigned calls_out_of_turn; /* Those of them that wait for another call of their instance. */
};

struct runners {
    pthread_cond_t summons;
    unsigned idle;
    bool is_summoning; /* One is on its way. */
    bool has_reader;
    int64_t last_read;
};

struct monitor {
    pthread_cond_t alarm;
    bool is_alive;
    bool is_alert;         /* It will look again within a tick. */
    bool saw_activity;     /* A job has begun or ended since it last looked. */
    int64_t next_deadline; /* No later than that of any job. */
    int64_t next_heartbeat;
};

void scheduler_init(struct worker *worker);
/* Admits a job, which the scheduler then owns. */
MUST_CHECK bool scheduler_submit(struct job *job, struct bytes body, struct fault *fault);
struct job *scheduler_find(const struct scheduler *scheduler, uint64_t request);
/* Ends a job soon, in whatever state it is. The first reason stays. */
void scheduler_stop(struct job *job, enum stop_reason reason);
bool scheduler_has_work(const struct scheduler *scheduler);
/* The next job to run, or one that is JOB_DOOMED, or NULL. */
struct job *scheduler_take(struct worker *worker, int64_t now);
void scheduler_settle(struct job *job, const struct fault *fault);
/* Lets through the jobs that wait there. */
void scheduler_open_gate(struct gate *gate);
/* After `threads` has changed. */
void scheduler_set_threads(struct scheduler *scheduler, unsigned threads);

/* Sleeps without the lock until `deadline`, or until `is_over` holds, which may be NULL. Meanwhile it gives up its
 * place in the lane, unless too many have. False if the job must stop. Its VM thread must not be managed. */
bool scheduler_sleep(struct job *job, int64_t deadline, bool (*is_over)(const struct job *job));

/* What the job sleeps for may have happened. */
void scheduler_wake(struct job *job);

/* Makes this thread a runner for good. */
_Noreturn void runners_serve(struct worker *worker);
/* Whether the socket or a job is unattended. */
bool runners_are_needed(const struct worker *worker);
/* Brings another runner, if one is needed. */
void runners_summon(struct worker *worker);

/* Makes the monitor look within a tick. */
void monitor_alert(struct worker *worker);

/* False if the system has no thread to give. */
bool worker_start_thread(struct worker *worker, void *(*main)(void *worker));
