/* Setting up batchers and jobs. */
#include "daemon/data/data.h"

#include "daemon/base/log.h"
#include "daemon/base/traffic.h"

void data_init(struct data *data, struct store *store, struct work_queue *changes, struct work_queue *reads)
{
    batcher_init(&data->writes, STORE_QUEUE_WRITES, store, changes);
    batcher_init(&data->reads, STORE_QUEUE_READS, store, reads);
}

void data_close(struct data *data)
{
    store_close(data->own_store);
}

bool data_require_store(struct data *data, const struct tenant *tenant, struct fault *fault)
{
    if (data->writes.store)
        return true;
    struct store *store = store_open("", fault);
    if (!store || !store_put_tenant(store, &(struct tenant_record){tenant->name, .settings = ""}, fault)) {
        store_close(store);
        return false;
    }
    data->own_store = data->writes.store = data->reads.store = store;
    return true;
}

void data_warn_if_in_memory(const struct data *data, struct tenant *tenant)
{
    static const char warning[] =
        "there is no `state_dir`, so instances, buckets and variables last only until the daemon stops";
    if (store_is_on_disk(data->writes.store) || store_is_shared(data->writes.store) || tenant->knows_data_is_in_memory)
        return;
    tenant->knows_data_is_in_memory = true;
    log_line("daemon", "tenant %s: %s", tenant->name, warning);
    tenant_log(tenant, "daemon", "", 0, bytes_of_string(warning));
}

void data_submit(struct data *data, struct data_job *job, enum store_queue_kind kind)
{
    batcher_submit(kind == STORE_QUEUE_WRITES ? &data->writes : &data->reads, job);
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
