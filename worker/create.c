/* CreateInstance. */
#include "worker/requests.h"
#include "worker/transaction.h"

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    (void)body;
    struct call *call = (struct call *)job;
    const Tenure__V1__CreateInstanceRequest *request = job->request;
    call_open(call, (struct bytes){0});
    if (!transaction_admit_module(call, request->volatile_, fault) || !transaction_admit(call, request->name, fault))
        return false;
    return !named_instance_is_surely_volatile(call->named) || named_instance_fail_exists(call->named, fault);
}

static bool instantiate(struct call *call, struct thread *thread, struct fault *fault)
{
    const Tenure__V1__CreateInstanceRequest *request = call->job.request;
    struct invocation invocation = {NULL, request->argv, request->n_argv, request->env, request->n_env};
    if (!transaction_instantiate(call, thread, invocation, true, fault))
        return false;
    return transaction_save(call, thread, fault);
}

static bool run(struct job *job, struct fault *fault)
{
    struct call *call = (struct call *)job;
    const Tenure__V1__CreateInstanceRequest *request = job->request;
    if (!transaction_look_up(call, false, fault))
        return false;
    if (!transaction_prepare_new(call, request->idle_timeout_ms, fault))
        return false;
    if (!call_run(call, instantiate, fault))
        return transaction_abort(call);
    return transaction_commit_instance(call, NULL, fault);
}

const struct job_type create_instance_job = {
    .request = &tenure__v1__create_instance_request__descriptor,
    .size = sizeof(struct call),
    .is_call = true,
    .admit = admit,
    .run = run,
    .settle = transaction_settle,
    .release = transaction_release,
};
