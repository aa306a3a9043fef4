/* ExecuteStream: joins a gRPC stream to the streams of a request. Each side's flow control drives the other's, so a
 * slow reader holds back its own writer and costs bounded memory. */
#include "daemon/base/traffic.h"
#include "daemon/service/relay.h"
#include "daemon/service/services.h"
#include "proto/message.h"

enum { STDIN_FIELD = 7, FILES_FIELD = 9 };

/* Clients cannot know `max_message`, so stdin may always come in chunks of a pipe's size. */
#define STDIN_MESSAGE (65 * KIB)

/* A stream, with what the client has sent for it. */
struct queued_stream {
    struct stream stream;
    struct buffer queue; /* From `sent` on, what the worker has had no room for. */
    size_t sent;
    bool has_ended;
};

struct streaming_call {
    struct relay relay;
    struct queued_stream stdio, files;
    struct stream errors;
    bool has_files;
    uint64_t files_to_come;
};

static struct streaming_call *call_of(struct request *request)
{
    return CONTAINER_OF(request, struct streaming_call, relay.request);
}

static void drop_queue(struct queued_stream *input)
{
    buffer_free(&input->queue);
    input->sent = 0;
}

/* A begun call of a named instance runs on. It must not wait for this client, nor take a part of stdin for all. */
static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    struct streaming_call *call = rpc->state;
    rpc_stop_listening(rpc);
    stream_close(&call->stdio.stream, cause);
    stream_close(&call->files.stream, cause);
    stream_close(&call->errors, cause);
    drop_queue(&call->stdio);
    drop_queue(&call->files);
    relay_on_abandoned(rpc, cause);
}

/* ---- Input */

static void forward(struct queued_stream *input)
{
    if (input->queue.size) {
        struct bytes rest = {input->queue.data + input->sent, input->queue.size - input->sent};
        input->sent += input->stream.output == STREAM_CUT ? rest.size : stream_write(&input->stream, rest);
    }
    if (input->sent == input->queue.size)
        drop_queue(input);
    if (input->stream.set && input->has_ended && !input->queue.size)
        stream_end(&input->stream);
}

static void forward_input(struct streaming_call *call)
{
    forward(&call->files);
    forward(&call->stdio);
    rpc_pause(call->relay.rpc, call->files.queue.size || call->stdio.queue.size);
}

/* A large message that ends in the field becomes the queue, and is not copied. */
static bool enqueue(struct queued_stream *input, struct rpc *rpc, uint32_t field_number, ProtobufCBinaryData data)
{
    struct bytes encoded = rpc->encoded, field = data.len ? message_peek(encoded, field_number) : (struct bytes){0};
    bool is_at_end = field.size && field.data + field.size == encoded.data + encoded.size;
    struct buffer whole = is_at_end && !input->queue.size ? rpc_take_large_encoding(rpc) : (struct buffer){0};
    if (whole.data) {
        input->queue = whole;
        input->sent = field.data - whole.data;
    } else {
        buffer_append(&input->queue, data.data, data.len);
    }
    return !input->queue.failed;
}

/* Stdin that came before the last of the files could fill its window, and keep them out for ever. */
static bool take_input(struct streaming_call *call, const Tenure__V1__ExecuteRequest *request, struct fault *fault)
{
    if (*request->module || *request->instance || *request->instance_id || *request->function || request->n_args ||
        request->n_argv || request->n_env || request->files_size)
        return fault_set(fault, FAULT_ARGUMENT,
                         "only the first message of ExecuteStream may carry more than stdin and files");
    if (request->files.len > call->files_to_come)
        return fault_set(fault, FAULT_ARGUMENT, "the files are longer than their files_size");
    call->files_to_come -= request->files.len;
    if (request->stdin.len && call->files_to_come)
        return fault_set(fault, FAULT_ARGUMENT, "stdin came before all of files_size had");
    bool is_queued = enqueue(&call->files, call->relay.rpc, FILES_FIELD, request->files);
    if (is_queued)
        is_queued = enqueue(&call->stdio, call->relay.rpc, STDIN_FIELD, request->stdin);
    return is_queued || traffic_fail(fault);
}

static void on_message(struct rpc *rpc, const void *message)
{
    struct fault fault;
    if (take_input(rpc->state, message, &fault))
        forward_input(rpc->state);
    else
        rpc_abort(rpc, &fault);
}

static void on_half_closed(struct rpc *rpc)
{
    struct streaming_call *call = rpc->state;
    call->stdio.has_ended = call->files.has_ended = true;
    forward_input(call);
}

static void on_stdio_changed(struct stream *stream)
{
    forward_input(CONTAINER_OF(stream, struct streaming_call, stdio.stream));
}

static void on_files_changed(struct stream *stream)
{
    forward_input(CONTAINER_OF(stream, struct streaming_call, files.stream));
}

/* ---- Output */

static void send_output(struct rpc *rpc, const Tenure__V1__ExecuteResponse *response)
{
    rpc_send(rpc, &response->base);
    if (rpc->is_abandoned)
        on_abandoned(rpc, FAULT_LIMIT);
}

static bool on_stdout(struct stream *stream, struct bytes bytes)
{
    Tenure__V1__ExecuteResponse response = TENURE__V1__EXECUTE_RESPONSE__INIT;
    response.stdout = field_of_bytes(bytes);
    send_output(CONTAINER_OF(stream, struct streaming_call, stdio.stream)->relay.rpc, &response);
    return true;
}

static bool on_stderr(struct stream *stream, struct bytes bytes)
{
    struct relay *relay = &CONTAINER_OF(stream, struct streaming_call, errors)->relay;
    Tenure__V1__ExecuteResponse response = TENURE__V1__EXECUTE_RESPONSE__INIT;
    response.stderr = field_of_bytes(bytes);
    relay_log(relay, "stderr", bytes);
    send_output(relay->rpc, &response);
    return true;
}

static bool on_file_changes(struct stream *stream, struct bytes bytes)
{
    Tenure__V1__ExecuteResponse response = TENURE__V1__EXECUTE_RESPONSE__INIT;
    response.file_changes = field_of_bytes(bytes);
    send_output(CONTAINER_OF(stream, struct streaming_call, files.stream)->relay.rpc, &response);
    return true;
}

static void on_drained(struct rpc *rpc)
{
    struct streaming_call *call = rpc->state;
    stream_consume(&call->stdio.stream, call->stdio.stream.held);
    stream_consume(&call->files.stream, call->files.stream.held);
    stream_consume(&call->errors, call->errors.held);
}

/* ---- The request */

static void on_sent(struct request *request)
{
    static const struct stream_hooks stdio_hooks = {on_stdout, on_stdio_changed}, errors_hooks = {on_stderr},
                                     files_hooks = {on_file_changes, on_files_changed};
    struct streaming_call *call = call_of(request);
    stream_attach(&call->stdio.stream, &stdio_hooks, &request->streams.set, STREAM_STDIO);
    stream_attach(&call->errors, &errors_hooks, &request->streams.set, STREAM_STDERR);
    if (call->has_files)
        stream_attach(&call->files.stream, &files_hooks, &request->streams.set, STREAM_FILES);
    forward_input(call);
}

static void on_ended(struct request *request, const struct fault *fault, struct bytes body)
{
    drop_queue(&call_of(request)->stdio);
    drop_queue(&call_of(request)->files);
    relay_on_ended(request, fault, body);
}

void serve_execute_stream(struct rpc *rpc, const void *message)
{
    static const struct request_hooks request_hooks = {on_ended, on_sent};
    static const struct rpc_hooks rpc_hooks = {
        .message = on_message, .half_closed = on_half_closed, .drained = on_drained, .abandoned = on_abandoned};
    struct streaming_call *call = relay_new_call(rpc, sizeof *call, WORKER_EXECUTE_STREAM, message);
    if (!call)
        return;
    call->relay.request.hooks = &request_hooks;
    const Tenure__V1__ExecuteRequest *request = message;
    call->has_files = request->files_size || request->files.len;
    call->files_to_come = request->files_size - MIN(request->files_size, request->files.len);
    call->stdio.queue.budget = call->files.queue.budget = &tenant_of(rpc)->traffic;
    rpc->hooks = &rpc_hooks;
    rpc->is_paced = true;
    rpc_allow_messages(rpc, STDIN_MESSAGE);
    relay_submit(&call->relay);
}
