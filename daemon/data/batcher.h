/* Gathers tenants' jobs into batches for the store. Whatever arrives while one batch runs goes into the next, so no job
 * waits for company, and batches grow with the load.
 *
 * Tenants take turns, and each has a bounded share of a batch. So a job waits for about two batches, however many jobs
 * other tenants have waiting. One tenant's jobs run, and finish, in the order in which they came. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/tenant/tenant.h"

struct data_job {
    struct store_job base;
    struct tenant *tenant;
    /* On the loop, and never inside batcher_submit. It may free the job. */
    void (*finish)(struct data_job *job);
};

struct batcher {
    enum store_queue_kind kind;
    struct store *store;
    struct work_queue *work_queue;
    struct work work;
    struct link round;           /* Of queues. */
    struct link shares, refused; /* Of the batch that is running, and of tenants that have been deleted. */
    bool is_busy;
};

/* Writes must go through the queue of changes. That keeps them off a new tenant that has a deleted one's name. */
void batcher_init(struct batcher *batcher, enum store_queue_kind kind, struct store *store,
                  struct work_queue *work_queue);
/* The job holds its tenant until it has finished. */
void batcher_submit(struct batcher *batcher, struct data_job *job);

/* NULL if it has succeeded. */
static inline const struct fault *data_job_fault(const struct data_job *job)
{
    return job->base.fault.kind ? &job->base.fault : NULL;
}
