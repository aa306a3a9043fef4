/* CreateInstance. */
#include "proto/message.h"
#include "worker/call.h"
#include "worker/requests.h"

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    (void)body;
    struct call *call = (struct call *)job;
    const Tenure__V1__CreateInstanceRequest *request = job->request;
    call_open(call, (struct bytes){0});
    call->program = programs_require(job, fault);
    if (call->program)
        call->named = instances_reserve(job, request->name, call->program, request->idle_timeout_ms, fault);
    return call->named;
}

static bool instantiate(struct call *call, struct thread *thread, struct fault *fault)
{
    const Tenure__V1__CreateInstanceRequest *request = call->job.request;
    struct invocation invocation = {
        call->program->label.name, request->argv, request->n_argv, request->env, request->n_env,
        .stdout_is_terminal = true};
    call->named->instance = call_instantiate(call, thread, invocation, true, fault);
    if (call->named->instance)
        call->named->program = program_retain(call->program);
    return call->named->instance;
}

static bool respond(struct call *call, struct fault *fault)
{
    Tenure__V1__CreateInstanceResponse response = TENURE__V1__CREATE_INSTANCE_RESPONSE__INIT;
    response.instance_id = call->named->id;
    response.digest = call->program->label.digest;
    response.stderr = field_of_bytes(stdio_unsent_stderr(&call->stdio));
    response.usage = &call->usage;
    return job_respond(&call->job, &response.base, fault);
}

static bool create(struct call *call, struct fault *fault)
{
    if (!program_check(call->program, fault))
        return false;
    if (!call_run(call, instantiate, fault))
        return false;
    return respond(call, fault);
}

static bool run(struct job *job, struct fault *fault)
{
    struct call *call = (struct call *)job;
    if (create(call, fault))
        return true;
    named_instance_clear(call->named, NULL);
    return false;
}

static void settle(struct job *job, const struct fault *fault)
{
    struct named_instance *named = ((struct call *)job)->named;
    named->is_created = fault->kind == FAULT_NONE;
    if (named->is_created)
        instances_touch(job->worker, named);
    else
        instances_unlist(job->worker, named);
}

const struct job_type create_instance_job = {
    .request = &tenure__v1__create_instance_request__descriptor,
    .size = sizeof(struct call),
    .is_call = true,
    .admit = admit,
    .run = run,
    .settle = settle,
    .release = call_release,
};
