/* The daemon's side of one worker process. Nothing that comes from the process is trusted.
 *
 * A worker is its tenant's until it is stopped, killed or found dead. It is freed later, when its socket has closed
 * and the template has said how it ended; only then do the requests that it held fail, since only then are the cause
 * and which of them had begun known for sure. */
#pragma once

#include "daemon/supervisor/outbox.h"
#include "daemon/supervisor/slots.h"
#include "daemon/supervisor/spawner.h"
#include "daemon/tenant/tenant.h"
#include "proto/stream.h"
#include "proto/worker_shared.h"

struct process;

struct process_hooks {
    void (*received)(struct process *worker, struct bytes data);
    /* It is about to be freed, and must be left with no requests. */
    void (*gone)(struct process *worker);
};

/* Serves a stream that a worker has opened, as stream_set_hooks.opened does. It is the one way by which a worker asks
 * the daemon for anything but memory and modules. `set->request` says on behalf of which request, if any. */
typedef enum fault_kind stream_server(struct process *worker, struct stream_set *set, uint32_t number, uint64_t service,
                                      struct bytes head);

/* The streams of one request, or of a worker as a whole. */
struct process_streams {
    struct stream_set set;
    struct process *worker;
};

struct process_pool {
    struct loop *loop;
    const struct process_hooks *hooks;
    stream_server *serve_stream; /* For the owner to set. If NULL, all are refused. */
    /* Likewise. Opens the daemon's own streams to a new worker, before any request goes there. May be NULL. */
    bool (*greet)(struct process *worker);
    struct spawner spawner;
    struct link workers; /* Until they are freed. */
    size_t count;
    uint64_t last_ticket;
};

struct process {
    struct process_pool *pool;
    struct tenant *tenant;
    struct link link;
    struct child_process child;
    int64_t started_at;
    struct worker_shared *shared;
    char plugins[OPTION_TEXT_SIZE]; /* As it started. */

    struct transport transport;
    struct outbox outbox;
    struct buffer partial; /* The start of a message. */
    struct process_streams streams;
    struct slots slots;
    struct link requests; /* Oldest first. */

    bool is_closed, has_exited, was_stopped;
    char cause[CAUSE_SIZE]; /* Completes "the worker ...". */

    /* For watchdog.c, throttle.c and pressure.c. */
    struct link throttled;
    int64_t last_used, paced_at, cpu_used, cpu_credit;
    uint64_t heartbeat, resident, page_tables;
    bool has_low_ceiling; /* It has been told that the budget leaves it less than `memory`. */
    uint64_t loan;        /* What it has been lent of `memory_budget`, spent or not. */
    unsigned silent_rounds;
    bool is_capped, was_used;
};

void process_pool_init(struct process_pool *pool, struct loop *loop, const struct process_hooks *hooks);
/* Ends all workers and the template, and waits for them. Their requests fail in the loop's next turn. */
void process_pool_close(struct process_pool *pool);

/* For a tenant that has no worker. */
struct process *process_start(struct process_pool *pool, struct tenant *tenant, struct fault *fault);
/* For a worker that has done nothing wrong. */
void process_stop(struct process *worker, const char *cause);
/* Counts as a death. */
void process_kill(struct process *worker, const char *cause, ...) PRINTF_LIKE(2, 3);
/* Whether its tenant now needs other plug-ins or another layout, which are fixed when a worker starts. */
bool process_is_outdated(const struct process *worker);
/* Passes on the tenant's settings and environment. */
void process_configure(struct process *worker);
/* Passes on the change of one variable. A NULL value removes it. */
void process_set_variable(struct process *worker, const char *name, const char *value);
void process_send(struct process *worker, struct worker_header header, struct bytes body);
void process_streams_init(struct process_streams *streams, struct process *worker, uint64_t request);
/* Nothing is lost by stopping it. */
bool process_is_idle(const struct process *worker);

/* The tenant's totals, with what its worker has counted so far. */
void process_read_counters(const struct tenant *tenant, struct counters *counters);
/* Those in the store, and the volatile ones in its worker. */
uint64_t process_count_instances(const struct tenant *tenant);

static inline bool process_is_in_service(const struct process *worker)
{
    return worker->tenant->worker == worker;
}
