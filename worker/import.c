/* ImportInstance. The state is a user's, so it is stored only once it has been restored. */
#include "base/text.h"
#include "proto/instance_file.h"
#include "worker/requests.h"
#include "worker/state.h"
#include "worker/transaction.h"

struct import {
    struct call call;
    struct buffer body;
    struct instance_file file;
    char stopped[STOP_TEXT_SIZE];
};

static bool parse(struct import *import, struct bytes body, struct fault *fault)
{
    struct worker *worker = import->call.job.worker;
    uint8_t *memory = channel_keep(&worker->channel, &worker->messages, &body);
    if (!memory)
        return worker_messages_full(fault);
    size_t size = (size_t)(body.data - memory) + body.size;
    import->body = (struct buffer){&worker->messages, memory, size, size};
    const uint8_t *name_end = body.size ? memchr(body.data, 0, body.size) : NULL;
    if (!name_end)
        return fault_set(fault, FAULT_INTERNAL, "an import came without a name");
    struct bytes file = {name_end + 1, body.size - (size_t)(name_end + 1 - body.data)};
    return instance_file_parse(file, &import->file, fault) &&
           transaction_admit(&import->call, (const char *)body.data, fault);
}

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    struct import *import = (struct import *)job;
    call_open(&import->call, (struct bytes){0});
    if (!job->worker->store.is_open)
        return fault_set(fault, FAULT_PRECONDITION, "this daemon keeps no durable instances");
    if (!parse(import, body, fault))
        return false;
    struct module_label *label = &import->call.transaction->wanted;
    text_copy(label->name, sizeof label->name, import->file.module);
    text_copy(label->digest, sizeof label->digest, import->file.digest);
    text_copy(import->stopped, sizeof import->stopped, import->file.stopped);
    return true;
}

static bool check_state(struct call *call, struct thread *thread, struct fault *fault)
{
    return transaction_restore(call, thread, ((struct import *)call)->file.state, fault) ||
           fault_prefix(fault, "cannot import the instance: ");
}

static bool run(struct job *job, struct fault *fault)
{
    struct import *import = (struct import *)job;
    struct call *call = &import->call;
    if (!transaction_look_up(call, false, fault))
        return false;
    if (!transaction_prepare_new(call, import->file.idle_timeout_ms, fault))
        return false;
    if (!call_run(call, check_state, fault))
        return transaction_abort(call);
    buffer_drop_front(&import->body, import->body.size - import->file.state.size);
    call->transaction->record = import->body;
    call->transaction->saved = SAVED_IMAGE;
    import->body = (struct buffer){0};
    return transaction_commit_instance(call, import->stopped, fault);
}

static void release(struct job *job)
{
    buffer_free(&((struct import *)job)->body);
    transaction_release(job);
}

const struct job_type import_instance_job = {
    .size = sizeof(struct import),
    .is_call = true,
    .admit = admit,
    .run = run,
    .settle = transaction_settle,
    .release = release,
};
