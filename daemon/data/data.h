/* What the services for tenants' stored data share: the way to the store. */
#pragma once

#include "daemon/data/batcher.h"

struct data {
    struct batcher writes, reads;
};

void data_init(struct data *data, struct store *store, struct work_queue *changes, struct work_queue *reads);

/* Returns `size` zeroed bytes that start with a job and are charged to the tenant, for budget_free; or NULL. */
void *data_job_new(struct tenant *tenant, size_t size, struct fault *fault);
