/* ImportInstance. The state is a user's, so it is stored only once it has been restored. */
#include "base/text.h"
#include "proto/message.h"
#include "worker/requests.h"
#include "worker/state.h"
#include "worker/transaction.h"

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    (void)body;
    struct call *call = (struct call *)job;
    const State__Instance *instance = ((const State__Import *)job->request)->instance;
    call_open(call, (struct bytes){0});
    if (!job->worker->store.is_open)
        return fault_set(fault, FAULT_PRECONDITION, "this daemon keeps no durable instances");
    if (!instance || !instance->digest[0])
        return fault_set(fault, FAULT_ARGUMENT, "the file names no version of a module");
    if (!transaction_admit(call, instance->name, fault))
        return false;
    TEXT_COPY(call->transaction->wanted.name, instance->module);
    TEXT_COPY(call->transaction->wanted.digest, instance->digest);
    return true;
}

static bool check_state(struct call *call, struct thread *thread, struct fault *fault)
{
    struct transaction *transaction = call->transaction;
    struct bytes state = bytes_of_field(((const State__Import *)call->job.request)->state);
    if (!transaction_restore(call, thread, state, fault))
        return fault_prefix(fault, "cannot import the instance: ");
    buffer_append(&transaction->record, state.data, state.size);
    transaction->saved = SAVED_IMAGE;
    return true;
}

static bool run(struct job *job, struct fault *fault)
{
    struct call *call = (struct call *)job;
    const State__Instance *instance = ((const State__Import *)job->request)->instance;
    if (!transaction_look_up(call, false, fault))
        return false;
    if (!transaction_prepare_new(call, instance->idle_timeout_ms, fault))
        return false;
    if (!call_run(call, check_state, fault))
        return transaction_abort(call);
    return transaction_commit_instance(call, instance->stopped, fault);
}

const struct job_type import_instance_job = {
    .request = &state__import__descriptor,
    .size = sizeof(struct call),
    .is_call = true,
    .admit = admit,
    .run = run,
    .settle = transaction_settle,
    .release = transaction_release,
};
