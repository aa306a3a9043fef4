#include "worker/collect.h"

#include "proto/tenure/v1/vm.pb-c.h"
#include "worker/requests.h"
#include "worker/scheduler.h"
#include "worker/state.h"

static uint64_t heap_bytes(const struct counters *counters)
{
    uint64_t total = 0;
    for (int i = 0; i < SPACE_KIND_COUNT; i++)
        total += counter_read(&counters->heap_bytes[i]);
    return total;
}

static bool run(struct job *job, struct fault *fault)
{
    const struct counters *counters = &job->worker->shared->counters;
    enum collection_kind kind;
    if (!collection_kind_parse(((const Tenure__V1__CollectRequest *)job->request)->kind, &kind, fault))
        return false;
    struct thread *thread = job_enter_vm(job, NULL, fault);
    if (!thread)
        return false;
    Tenure__V1__CollectResponse response = TENURE__V1__COLLECT_RESPONSE__INIT;
    response.before_bytes = heap_bytes(counters);
    int64_t start = clock_now();
    vm_collect(thread, kind);
    response.elapsed_ns = (uint64_t)(clock_now() - start);
    response.after_bytes = heap_bytes(counters);
    job_leave_vm(job, NULL);
    return job_respond(job, &response.base, fault);
}

const struct job_type collect_job = {
    .request = &tenure__v1__collect_request__descriptor,
    .size = sizeof(struct job),
    .is_unstoppable = true,
    .run = run,
};

void collect_unasked(struct worker *worker)
{
    Tenure__V1__CollectRequest request = TENURE__V1__COLLECT_REQUEST__INIT;
    request.kind = "full";
    scheduler_submit_own(worker, &collect_job, &request.base);
}
