/* Has the template fork and signal workers, and follows its reports. It starts a template whenever there is none, and
 * queues the orders that the template's socket has no room for. */
#pragma once

#include "base/list.h"
#include "daemon/supervisor/template.h"

#include <uv.h>

/* A process that the template forks. */
struct child_process {
    /* For the owner to set. */
    uint64_t ticket;
    enum worker_layout layout;
    int socket, shared_file; /* The child's ends, which the spawner takes over. */
    uint64_t memory_limit;
    bool is_paused;

    pid_t pid; /* 0 until the template has reported it. */
    bool has_ended;
    unsigned orders;
    struct link link, in_backlog;
};

/* They are carried out in this order. */
enum order {
    ORDER_SPAWN = 1 << 0,
    ORDER_LIMIT_MEMORY = 1 << 1,
    ORDER_PACE = 1 << 2, /* Stop it or let it go on, as `is_paused` says. */
    ORDER_KILL = 1 << 3,
};

/* Called once for each child, which it may free. `cause` completes "the worker ...". */
typedef void child_end_hook(struct child_process *child, const char *cause);

struct spawner {
    uv_loop_t *loop;
    child_end_hook *ended;
    struct template_link *template; /* NULL until a child is needed, and after the template has died. */
    struct link children, backlog;
    bool is_closed;
};

void spawner_init(struct spawner *spawner, uv_loop_t *loop, child_end_hook *ended);
/* Starts the template, unless it is running. */
MUST_CHECK bool spawner_prepare(struct spawner *spawner, struct fault *fault);
/* For a spawner that has just been prepared. */
void spawner_spawn(struct spawner *spawner, struct child_process *child);
void spawner_order(struct spawner *spawner, struct child_process *child, enum order order);
/* Ends the template and its children for good, and waits for them. */
void spawner_close(struct spawner *spawner, const char *cause);

void child_close_files(struct child_process *child);
