/* One operation on a bucket, whether a guest or a client asks for it. */
#pragma once

#include "daemon/data/data.h"
#include "proto/buckets.h"

/* Embedded as the first member of what data_job_new makes. */
struct bucket_job {
    struct data_job job;
    const State__BucketOperation *operation;
    State__BucketResult result;
    struct arena arena;
};

/* Checks the operation, which must outlast the job, and readies the job for the queue that bucket_job_queue names. */
MUST_CHECK bool bucket_job_prepare(struct bucket_job *job, struct data *data, const State__BucketOperation *operation,
                                   struct fault *fault);
/* Once it has finished, and its result has been used. */
void bucket_job_close(struct bucket_job *job);

static inline enum store_queue_kind bucket_job_queue(const struct bucket_job *job)
{
    return bucket_operation_writes(job->operation) ? STORE_QUEUE_WRITES : STORE_QUEUE_READS;
}
