/* The memory of all workers and of the daemon's buffers together, held to `memory_budget`.
 *
 * A worker borrows from the budget whatever it charges to `memory`, so the budget holds while calls run. What the
 * kernel says is resident counts instead whenever that is more, so a worker gains nothing by lying. */
#pragma once

#include "daemon/supervisor/process.h"
#include "daemon/tenant/registry.h"

struct pressure {
    struct process_pool *pool;
    const struct registry *registry;
    uint64_t budget, in_use;
    uint64_t idle;    /* The part in use that stopping idle workers would free. */
    uint64_t unspent; /* Lent, and not in use. */
    int64_t counted_at;
    int64_t fell_short_at; /* When making room for a loan last failed. */
    bool is_short;
};

/* With the default budget. */
void pressure_init(struct pressure *pressure, struct process_pool *pool, const struct registry *registry);
/* 0 stands for a share of the memory that the host and the daemon's cgroups allow. */
void pressure_set_budget(struct pressure *pressure, uint64_t budget);
/* Keeps a tenant whose clients stall from spending the whole budget. For after each change of its spec. */
void pressure_cap_traffic(const struct pressure *pressure, struct tenant *tenant);
/* The worker is being given a request. Its heap sizes itself by its ceiling, so a low one is brought up to date. */
void pressure_note_use(struct pressure *pressure, struct process *worker);
/* Answers WORKER_BORROW. */
void pressure_lend(struct pressure *pressure, struct process *worker, uint64_t size);
/* Reads how much memory the worker has now. */
void pressure_sample(struct process *worker);
/* For each round: adds up what is in use. Above the budget it stops idle workers, and then refuses new work. */
void pressure_relieve(struct pressure *pressure);
/* Fails while the budget is used up. */
MUST_CHECK bool pressure_check(const struct pressure *pressure, struct fault *fault);
