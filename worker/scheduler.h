/* The life of jobs: their gates, queues, sleeps and deadlines. run_queue.h has the order in which calls run.
 *
 * A call is a fiber, which gives its system thread back while it sleeps or is preempted. Any other job keeps one.
 * Everything here needs the worker's lock, unless it says otherwise. */
#pragma once

#include "worker/job.h"

struct worker;

void scheduler_init(struct worker *worker);
/* After the settings have changed. */
void scheduler_configure(struct worker *worker);

/* Admits a job, which the scheduler then owns. */
MUST_CHECK bool scheduler_submit(struct job *job, struct bytes body, struct fault *fault);
/* The same for a request that the worker makes of itself, and that is not answered. `request` may be NULL. */
bool scheduler_submit_own(struct worker *worker, const struct job_type *type, const ProtobufCMessage *request);
struct job *scheduler_find(const struct worker *worker, uint64_t request);
/* With those whose answers wait for the store. */
size_t scheduler_job_count(const struct worker *worker);
/* Ends a job soon, in whatever state it is. The first reason stays. */
void scheduler_stop(struct job *job, enum stop_reason reason);
/* Lets through the jobs that wait there. */
void scheduler_open_gate(struct gate *gate);
/* Has each running call sampled at its next safepoint. */
void scheduler_request_samples(struct worker *worker);

/* For a job itself. */

/* Sleeps without the lock until `deadline`, or until `is_over` holds, which may be NULL. False if the job must stop.
 * Its VM thread must not be managed. A call may go on on another system thread. */
bool scheduler_sleep(struct job *job, int64_t deadline, bool (*is_over)(const struct job *job));
/* Sleeps likewise until scheduler_notify is called on the list, which empties it. Fails if the job must stop. */
MUST_CHECK bool scheduler_await(struct job *job, struct link *waiters, struct fault *fault);
void scheduler_notify(struct link *waiters);
/* Starts the job's `timeout` afresh. */
void scheduler_renew_deadline(struct job *job);
/* From anywhere: what the job sleeps for may have happened. */
void scheduler_wake(struct job *job);

/* For the VM's listener, whose context is the worker. Without the lock. */

void scheduler_on_yield(void *context, struct thread *thread);
void scheduler_on_charge(void *context, struct thread *thread, size_t size);
void scheduler_on_sleep(void *context, struct thread *thread, int64_t deadline);
void scheduler_on_interrupt(void *context, struct thread *thread);

/* For runners. */

bool scheduler_has_work(const struct worker *worker);
/* The most system threads that jobs can occupy at once. */
unsigned scheduler_thread_limit(const struct worker *worker);
/* The next job to begin or to resume, or one that is JOB_CANCELLED, or NULL. */
struct job *scheduler_take(struct worker *worker, int64_t now);
/* The job's fiber has been suspended, and its stack is no longer in use. */
void scheduler_set_aside(struct job *job);
void scheduler_settle(struct job *job, const struct fault *fault);

/* For the monitor. */

/* Wakes sleepers, enforces deadlines and ends time slices. Returns when to do that again. */
int64_t scheduler_keep_time(struct worker *worker, int64_t now);
/* Whether a job still runs although it was stopped before `time`. */
bool scheduler_has_stuck_job(const struct worker *worker, int64_t time);
/* Whether calls wait for memory that only a collection can free. True once, until another call has ended. */
bool scheduler_wants_collection(struct worker *worker);
