/* The daemon's side of one worker process. Nothing that comes from the process is trusted.
 *
 * A worker is its tenant's until it is stopped, killed or found dead. It is freed later, when its socket has closed
 * and the template has said how it ended; only then do the requests that it held fail, since only then are the cause
 * and which of them had begun known for sure. */
#pragma once

#include "daemon/supervisor/outbox.h"
#include "daemon/supervisor/slots.h"
#include "daemon/supervisor/supervisor.h"
#include "daemon/tenant/tenant.h"
#include "proto/worker_shared.h"

struct process {
    struct supervisor *supervisor;
    struct tenant *tenant;
    struct link link;
    uint64_t ticket;
    pid_t pid; /* 0 until the template has reported it. */
    int64_t started_at;
    struct worker_shared *shared;
    char plugins[OPTION_TEXT_SIZE]; /* As it started. */

    struct wire wire;
    struct outbox outbox;
    struct buffer partial; /* The start of a message. */
    struct slots slots;
    struct link requests; /* Oldest first. */

    unsigned orders;
    struct link owed;
    int far_socket, shared_file; /* Held until the template has them. */

    bool is_closed, has_ended, was_stopped;
    char cause[CAUSE_SIZE]; /* Completes "the worker ...". */

    /* For watch.c, throttle.c and pressure.c. */
    struct link throttled;
    int64_t last_used, paced_at, cpu_used, cpu_credit;
    uint64_t heartbeat, memory;
    unsigned silent_rounds;
    bool is_capped, is_paused, was_used;
};

/* The tenant's worker, which is started if there is none. */
struct process *process_of(struct tenant *tenant, struct fault *fault);
/* For a worker that has done nothing wrong. */
void process_stop(struct process *worker, const char *cause);
/* Counts as a death. */
void process_kill(struct process *worker, const char *cause, ...) PRINTF_LIKE(2, 3);
/* Passes on the tenant's settings and environment. */
void process_configure(struct process *worker);
void process_send(struct process *worker, struct worker_header header, struct bytes body);
/* Nothing is lost by stopping it. */
bool process_is_idle(const struct process *worker);

/* The tenant's totals, with what its worker has counted so far. */
void process_read_counters(const struct tenant *tenant, struct counters *counters);

/* For supervisor.c. */
void process_mark_ended(struct process *worker, const char *cause);
/* These three may free the worker and fail its requests, whose askers may then start or stop other workers. */
void process_bury_if_gone(struct process *worker);
void process_on_spawn_sent(struct process *worker, int error);
void process_on_report(struct process *worker, const struct template_report *report);

/* inbox.c */
void process_on_received(struct wire *wire, struct bytes data);
