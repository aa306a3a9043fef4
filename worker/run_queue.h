/* Which call gets a thread, and which gives one up.
 *
 * A call that begins or wakes gets a time slice ahead of all that have used theirs. Among those, the oldest goes first
 * and is not rotated, so a burst of long calls ends in order of arrival. Everything here needs the worker's lock. */
#pragma once

#include "worker/overcommit.h"

#define TIME_SLICE (10 * NS_PER_MS)

struct run_queue {
    struct worker *worker;
    struct overcommit overcommit;
    struct link running;
    unsigned running_count;
    unsigned sleeping_count; /* Begun, but not active. */

    /* While memory is in demand, calls begin ahead of woken ones only as long as it has about this much room. */
    size_t room_mark;
    int64_t marked_at;

    /* By falling priority. */
    struct link stopping; /* One of them may run beyond `threads`, since unwinding is brief. */
    struct link woken;
    struct link ready;
    struct link preempted; /* Oldest first. */

    struct link parked; /* Extra calls that wait for memory, oldest first. */
};

void run_queue_init(struct run_queue *queue, struct worker *worker);
/* Adds a call that is on no list, in a state from JOB_READY to JOB_STOPPING. */
void run_queue_add(struct run_queue *queue, struct job *job, enum job_state state);
/* The call that should run now, or NULL. */
struct job *run_queue_next(const struct run_queue *queue, int64_t now);
void run_queue_start(struct run_queue *queue, struct job *job, int64_t now);
/* A running call gives up its thread, and goes into `state`, which is JOB_SETTLED if it has ended. */
void run_queue_stop(struct run_queue *queue, struct job *job, enum job_state state);
/* Whether a waiting call should have this running call's thread, once its time slice is over. */
bool run_queue_is_outranked(const struct run_queue *queue, const struct job *job);
/* Lets parked calls go on if they now can, as after a change of settings. */
void run_queue_unpark(struct run_queue *queue);
/* Whether only lack of memory keeps a call from beginning, while no call is active. */
bool run_queue_is_stalled(const struct run_queue *queue);
