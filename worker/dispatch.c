#include "worker/dispatch.h"

#include "worker/pipe.h"
#include "worker/programs.h"
#include "worker/requests.h"
#include "worker/scheduler.h"
#include "worker/setup.h"
#include "worker/state.h"

static const struct job_type *const job_types[WORKER_MESSAGE_TYPE_COUNT] = {
    [WORKER_LOAD] = &load_job,
    [WORKER_PREPARE] = &load_job,
    [WORKER_LOAD_CACHED] = &load_job,
    [WORKER_EXECUTE] = &execute_job,
    [WORKER_EXECUTE_STREAM] = &execute_job,
    [WORKER_HTTP] = &http_job,
    [WORKER_CREATE_INSTANCE] = &create_instance_job,
    [WORKER_LIST_INSTANCES] = &list_instances_job,
    [WORKER_DELETE_INSTANCE] = &delete_instance_job,
    [WORKER_UPGRADE_INSTANCE] = &upgrade_instance_job,
    [WORKER_IMPORT_INSTANCE] = &import_instance_job,
    [WORKER_COLLECT] = &collect_job,
    [WORKER_GET_MODULE] = &get_module_job,
    [WORKER_GET_VM_CONFIG] = &get_vm_config_job,
    [WORKER_DISASSEMBLE] = &disassemble_job,
    [WORKER_INSPECT_HEAP] = &inspect_heap_job,
    [WORKER_PROFILE] = &profile_job,
};

static bool submit(struct job *job, struct bytes body, struct fault *fault)
{
    struct worker *worker = job->worker;
    worker_lock(worker);
    bool is_admitted = scheduler_submit(job, body, fault);
    worker_unlock(worker);
    if (!is_admitted)
        job_free(job);
    return is_admitted;
}

static void take_request(struct worker *worker, struct worker_header header, struct bytes body)
{
    struct fault fault;
    struct job *job = job_new(worker, job_types[header.type], header, body, &fault);
    if (!job || !submit(job, body, &fault))
        job_send_refusal(worker, header.request, &fault, (struct bytes){0});
}

static void abandon(struct job *job)
{
    if (!job->has_begun || !job->outlives_client)
        scheduler_stop(job, STOP_ABANDONED);
}

static void notify(struct job *job, struct worker_header header, struct bytes body)
{
    if (header.type == WORKER_ABANDON)
        abandon(job);
    else if (header.type == WORKER_CANCEL)
        scheduler_stop(job, STOP_CANCELLED);
    else if (job->pipes && !stream_set_receive(&job->pipes->streams, &header, body))
        stream_set_close(&job->pipes->streams, FAULT_INTERNAL);
}

static void take_notice(struct worker *worker, struct worker_header header, struct bytes body)
{
    worker_lock(worker);
    struct job *job = scheduler_find(worker, header.request);
    if (job)
        notify(job, header, body);
    worker_unlock(worker);
}

static void dispatch(struct worker *worker, struct worker_header header, struct bytes body)
{
    if (header.type < COUNT_OF(job_types) && job_types[header.type])
        take_request(worker, header, body);
    else if (header.type == WORKER_DROP)
        programs_drop(worker, header.subject);
    else if (header.type == WORKER_CACHED)
        programs_note_cached(worker, header.subject, body);
    else if (header.request)
        take_notice(worker, header, body);
    else if (stream_is_message(header.type))
        store_link_receive(worker, header, body);
    else
        setup_apply(worker, header, body);
}

void dispatch_input(struct worker *worker)
{
    struct worker_header header;
    struct bytes body;
    while (!channel_next(&worker->channel, &header, &body))
        channel_receive(&worker->channel);
    do
        dispatch(worker, header, body);
    while (channel_next(&worker->channel, &header, &body));
}
