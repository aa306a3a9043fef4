/* A kept reply outlasts an upgrade of Tenure. It is a version, the fingerprint, whether the call threw, the exception's
 * message, and then the encoded ExecuteResponse or Fault. */
#include "worker/kept_replies.h"

#include "base/codec.h"
#include "worker/commits.h"
#include "worker/state.h"

#include <zlib.h>

enum { VERSION = 1, LONGEST_KEY = 255 };

bool kept_replies_check_request(const struct job *job, struct fault *fault)
{
    const Tenure__V1__ExecuteRequest *request = job->request;
    if (!request->idempotency_key[0])
        return true;
    if (!request->instance[0])
        return fault_set(fault, FAULT_ARGUMENT, "idempotency_key goes with an instance");
    if (job->header.type != WORKER_EXECUTE)
        return fault_set(fault, FAULT_ARGUMENT, "idempotency_key goes with Execute, as streamed output is not kept");
    if (strlen(request->idempotency_key) > LONGEST_KEY)
        return fault_set(fault, FAULT_ARGUMENT, "idempotency_key is longer than %d bytes", LONGEST_KEY);
    return true;
}

struct fingerprint {
    ProtobufCBuffer sink;
    uint32_t checksum, size;
};

static void add_to_fingerprint(ProtobufCBuffer *sink, size_t size, const uint8_t *data)
{
    struct fingerprint *fingerprint = CONTAINER_OF(sink, struct fingerprint, sink);
    if (size)
        fingerprint->checksum = (uint32_t)crc32_z(fingerprint->checksum, data, size);
    fingerprint->size += (uint32_t)size;
}

/* It catches a client's mistake. A client that forges a collision only gets its own earlier reply. */
static uint64_t fingerprint_of(const Tenure__V1__ExecuteRequest *request)
{
    Tenure__V1__ExecuteRequest essence = TENURE__V1__EXECUTE_REQUEST__INIT;
    essence.function = request->function;
    essence.args = request->args;
    essence.n_args = request->n_args;
    essence.stdin = request->stdin;
    struct fingerprint fingerprint = {{add_to_fingerprint}};
    protobuf_c_message_pack_to_buffer(&essence.base, &fingerprint.sink);
    return (uint64_t)fingerprint.size << 32 | fingerprint.checksum;
}

void kept_replies_encode(const struct call *call, const struct fault *exception, struct buffer *out)
{
    codec_put_varint(out, VERSION);
    codec_put_varint(out, fingerprint_of(call->job.request));
    codec_put_varint(out, exception != NULL);
    codec_put_bytes(out, bytes_of_string(exception ? exception->message : ""));
    buffer_append(out, call->job.answer.data, call->job.answer.size);
}

static bool replay(struct call *call, struct bytes kept, struct fault *fault)
{
    struct cursor input = {kept};
    uint64_t version = cursor_varint(&input), fingerprint = cursor_varint(&input), has_thrown = cursor_varint(&input);
    struct bytes message = cursor_bytes(&input);
    if (input.failed || version != VERSION)
        return fault_set(fault, FAULT_PRECONDITION, "the reply that is kept for this idempotency_key is damaged");
    if (fingerprint != fingerprint_of(call->job.request))
        return fault_set(fault, FAULT_ARGUMENT,
                         "this idempotency_key was used for a call with another function, arguments or stdin");
    buffer_append(&call->job.answer, input.rest.data, input.rest.size);
    if (call->job.answer.failed)
        return fault_out_of_memory(fault);
    return !has_thrown || fault_set(fault, FAULT_EXCEPTION, "%.*s", (int)message.size, (const char *)message.data);
}

/* A commit that is no longer under way has been answered, so the store shows it. */
static bool find(struct call *call, struct store_answer *answer, struct fault *fault)
{
    struct worker *worker = call->job.worker;
    State__FindReply head = STATE__FIND_REPLY__INIT;
    head.name = call->named->name;
    head.key = ((const Tenure__V1__ExecuteRequest *)call->job.request)->idempotency_key;
    worker_lock(worker);
    struct bytes unstored = commits_find_reply(call->named, head.key);
    buffer_append(&answer->data, unstored.data, unstored.size);
    worker_unlock(worker);
    if (unstored.size)
        return !answer->data.failed || worker_messages_full(fault);
    return store_ask(&call->job, STORE_REQUEST(FIND_REPLY, find_reply, &head), answer, fault);
}

bool kept_replies_replay(struct call *call, bool *is_found, struct fault *fault)
{
    struct store_answer answer = {.data.budget = &call->job.worker->messages};
    bool succeeded = find(call, &answer, fault);
    *is_found = answer.data.size > 0;
    if (succeeded && *is_found)
        succeeded = replay(call, buffer_bytes(&answer.data), fault);
    store_answer_free(&answer);
    return succeeded;
}
