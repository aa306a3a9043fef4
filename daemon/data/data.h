/* What the services for tenants' stored data share: the way to the store. */
#pragma once

#include "daemon/data/batcher.h"

struct data {
    struct batcher writes, reads;
    struct store *own_store; /* Of a daemon that began with none. */
    bool is_declared_only;
};

/* `store` may be NULL, and then both queues must be one. */
void data_init(struct data *data, struct store *store, struct work_queue *changes, struct work_queue *reads);
void data_close(struct data *data);
/* A private daemon, which has one tenant, opens a store in memory only when that first uses a bucket. */
MUST_CHECK bool data_require_store(struct data *data, const struct tenant *tenant, struct fault *fault);
/* For when a tenant stores something. The first time, the logs say if it will not last. */
void data_warn_if_in_memory(const struct data *data, struct tenant *tenant);

void data_submit(struct data *data, struct data_job *job, enum store_queue_kind kind);
/* Returns `size` zeroed bytes that start with a job and are charged to the tenant, for budget_free; or NULL. */
void *data_job_new(struct tenant *tenant, size_t size, struct fault *fault);
