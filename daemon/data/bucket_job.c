/* Admitting, running and counting operations on buckets. */
#include "daemon/data/bucket_job.h"

#include "daemon/store/buckets.h"

static bool run(struct store_job *base, struct ledger *ledger)
{
    struct bucket_job *job = CONTAINER_OF(base, struct bucket_job, job.base);
    arena_close(&job->arena);
    job->result = (State__BucketResult)STATE__BUCKET_RESULT__INIT;
    return buckets_apply(ledger, job->operation, &job->arena, &job->result, &base->fault);
}

static enum bucket_operation_kind counted_kind(const State__BucketOperation *operation)
{
    static const enum bucket_operation_kind kinds[] = {
        [BUCKET_VERB(GET)] = BUCKET_GET,   [BUCKET_VERB(EXISTS)] = BUCKET_GET,
        [BUCKET_VERB(SET)] = BUCKET_SET,   [BUCKET_VERB(DELETE)] = BUCKET_DELETE,
        [BUCKET_VERB(LIST)] = BUCKET_LIST, [BUCKET_VERB(INCREMENT)] = BUCKET_INCREMENT,
        [BUCKET_VERB(SWAP)] = BUCKET_SWAP, [BUCKET_VERB(LIST_BUCKETS)] = BUCKET_LIST,
    };
    return kinds[operation->verb];
}

bool bucket_job_prepare(struct bucket_job *job, struct data *data, const State__BucketOperation *operation,
                        struct fault *fault)
{
    struct tenant *tenant = job->job.tenant;
    if (data->is_declared_only)
        return fault_set(fault, FAULT_PRECONDITION, "there are no buckets: this daemon runs with `declared_only`");
    if (!bucket_operation_check(operation, fault) || !data_require_store(data, tenant, fault))
        return false;
    job->operation = operation;
    job->arena = arena_open(&tenant->data_traffic);
    job->job.base.run = run;
    if (bucket_operation_writes(operation) && operation->verb != BUCKET_VERB(DELETE)) {
        job->job.base.size = bucket_operation_size(operation);
        data_warn_if_in_memory(data, tenant);
    }
    counter_add(&tenant->totals.bucket_operations[counted_kind(operation)], 1);
    return true;
}

void bucket_job_close(struct bucket_job *job)
{
    arena_close(&job->arena);
}
