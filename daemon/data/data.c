/* Setting up batchers and jobs. */
#include "daemon/data/data.h"

#include "daemon/base/traffic.h"

void data_init(struct data *data, struct store *store, struct work_queue *changes, struct work_queue *reads)
{
    batcher_init(&data->writes, LANE_WRITES, store, changes);
    batcher_init(&data->reads, LANE_READS, store, reads);
}

void *data_job_new(struct tenant *tenant, size_t size, struct fault *fault)
{
    struct data_job *job = budget_alloc(&tenant->data_traffic, size);
    if (job)
        job->tenant = tenant;
    else
        data_traffic_fail(fault);
    return job;
}
