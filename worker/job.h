/* A request, from its arrival to its answer.
 *
 *     admitted -> waits at gates -> ready -> runs, sleeps and is preempted -> settled -> answered -> released
 *
 * A job that is stopped before it has begun skips straight to being settled. Unless a comment says otherwise, fields
 * and functions here need the worker's lock. No thread waits for the collector while it holds that lock. */
#pragma once

#include "base/list.h"
#include "base/timers.h"
#include "runtime/vm.h"
#include "worker/channel.h"

struct job;
struct worker;

/* What a kind of request does at each step. `run` is required. */
struct job_type {
    const ProtobufCMessageDescriptor *request; /* NULL if the body is no protobuf message. */
    size_t size;                               /* Of a struct that starts with struct job. */
    bool is_call;                              /* It runs as a fiber, and counts towards `threads` and `queue`. */
    bool is_unstoppable;

    /* With the lock. Finds what the job needs and names its gates. */
    bool (*admit)(struct job *job, struct bytes body, struct fault *fault);
    /* Without it. Leaves the encoded response in `answer`; on failure, the encoded Fault if there is one. */
    bool (*run)(struct job *job, struct fault *fault);
    /* With the lock, for every job that was admitted, before its gate opens. The fault's kind may be FAULT_NONE. */
    void (*settle)(struct job *job, const struct fault *fault);
    /* Without it, for every job. */
    void (*release)(struct job *job);
};

/* Jobs wait here in order of arrival while it has a holder, or is barred. */
struct gate {
    struct link waiting;
    struct job *holder;
    bool is_barred; /* Only a job that takes its turn here gets past. */
};

enum job_state {
    JOB_NEW,
    JOB_AT_GATE,
    JOB_CANCELLED, /* Stopped before it began. */
    JOB_READY,
    JOB_WOKEN,
    JOB_PREEMPTED,
    JOB_PARKED,   /* It waits for memory. */
    JOB_STOPPING, /* Suspended, and has to unwind. */
    JOB_RUNNING,  /* It has a system thread, even if that is blocked. */
    JOB_SLEEPING,
    JOB_SETTLED,
};

/* See overcommit.h. */
enum memory_share { SHARE_NONE, SHARE_REGULAR, SHARE_EXTRA };

enum stop_reason { STOP_NONE, STOP_TIMEOUT, STOP_ABANDONED, STOP_CANCELLED, STOP_DELETED, STOP_OUTPUT, STOP_MEMORY };

struct job {
    /* These do not change after admission, and need no lock. */
    const struct job_type *type;
    struct worker *worker;
    struct worker_header header; /* `request` is 0 if the worker made the job up, and nobody is answered. */
    void *request;               /* Decoded. */
    size_t charge;               /* To the budget for messages. */
    struct gate *turn;           /* Held from when it is free until the job is settled. */
    struct gate *prerequisite;   /* Only passed through. */
    struct pipe_set *pipes;      /* If it can have streams. */
    bool outlives_client;        /* Once begun, it runs on when it is abandoned. */
    int64_t timeout;             /* 0 for none. */
    uint64_t max_output;

    /* The running thread's own. */
    struct buffer answer;
    int64_t cpu_origin;   /* What the CPU clock of its system thread would read had the job used no time. */
    struct thread *fiber; /* What a call runs on, once it has begun. */

    bool has_begun;
    bool is_answer_taken; /* Settling has left it to another to answer. */
    enum stop_reason stop;
    struct thread *thread; /* While it is in the VM. */

    /* The scheduler's own. */
    enum job_state state, next_state;
    uint64_t sequence; /* The order in which jobs began. */
    int64_t deadline;  /* Once stopped, the time since which it could have ended. */
    int64_t slice_end, waiting_since, wake_time;
    unsigned slice_extensions;
    bool was_woken, is_counted_waiting;
    pthread_cond_t woken; /* For a job that sleeps on its system thread. */
    struct timer timer;
    struct link in_queue;
    struct link in_waiters; /* See scheduler_await. */
    struct job *next_by_id;

    _Atomic enum memory_share share; /* A running call may read it without the lock. */
    size_t extra_bytes, wanted_bytes;
    struct link in_extras;
};

/* Inserts a job into a list that is linked through `member` and has the oldest first. */
#define JOB_INSERT_BY_AGE(list, item, member) job_insert_by_age(list, item, offsetof(struct job, member))
void job_insert_by_age(struct link *list, struct job *job, size_t link_offset);

void job_gate_init(struct gate *gate);

/* These need no lock. */
struct job *job_new(struct worker *worker, const struct job_type *type, struct worker_header header, struct bytes body,
                    struct fault *fault);
void job_free(struct job *job);
/* Encodes the response. */
MUST_CHECK bool job_respond(struct job *job, const ProtobufCMessage *response, struct fault *fault);
/* Queues the one answer that every request gets. */
void job_send_answer(struct job *job, const struct fault *fault);
/* The message that would be that answer. */
void job_take_answer(struct job *job, const struct fault *fault, struct worker_header *header, struct buffer *body);
void job_send_refusal(struct worker *worker, uint64_t request, const struct fault *fault, struct bytes details);

/* Without the lock. In between, stopping the job interrupts the VM. */
struct thread *job_enter_vm(struct job *job, void *host_context, struct fault *fault);
void job_leave_vm(struct job *job, struct usage *usage);

/* From the job itself, without the lock: the CPU time of a call so far. */
int64_t job_cpu_time(const struct job *job);

/* Whether it has been stopped, by the worker or by the VM. */
bool job_must_stop(const struct job *job);
enum fault_kind job_stop_fault_kind(enum stop_reason reason);
/* Fills in why a job was stopped. Returns false. */
bool job_describe_stop(const struct job *job, struct fault *fault);
/* If the job has failed because it was stopped, puts the reason in place of the VM's plain words. */
void job_explain(const struct job *job, struct fault *fault);
