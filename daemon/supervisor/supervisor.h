/* All workers of a daemon, and the template that forks them. */
#pragma once

#include "base/list.h"
#include "daemon/supervisor/template.h"

#include <uv.h>

struct daemon;
struct process;

struct supervisor {
    struct daemon *daemon;
    struct template_link *template; /* NULL until a worker is needed, and after the template has died. */
    struct link workers;            /* Until they have ended. */
    struct link owed;               /* Workers with orders that the template has had no room for. */
    size_t worker_count;
    uint64_t serial; /* Numbers workers, requests and modules. */
    bool is_closed;

    /* For watch.c, throttle.c and pressure.c. */
    uv_timer_t round_timer, throttle_timer;
    struct link throttled; /* Workers under `cpu` that have been at work lately. */
    uint64_t rounds;
    uint64_t host_memory, memory_in_use;
    bool is_short_of_memory;
};

/* What the template is to do about a worker. They are carried out in this order. */
enum order {
    ORDER_SPAWN = 1 << 0,
    ORDER_LIMIT_MEMORY = 1 << 1,
    ORDER_PACE = 1 << 2, /* Stop it or let it go on, as `is_paused` says. */
    ORDER_KILL = 1 << 3,
};

void supervisor_init(struct supervisor *supervisor, struct daemon *daemon);
/* Starts the template, unless it is running. */
MUST_CHECK bool supervisor_prepare(struct supervisor *supervisor, struct fault *fault);
void supervisor_order(struct supervisor *supervisor, struct process *worker, enum order order);
/* Ends all workers and the template, and waits for them. Their requests fail in the loop's next turn. */
void supervisor_close(struct supervisor *supervisor);
