/* ExecuteStream: joins a gRPC stream to the stdio streams of a request. Each side's flow control drives the other's, so
 * a slow reader holds back its own writer and costs bounded memory. */
#include "daemon/base/traffic.h"
#include "daemon/service/relay.h"
#include "daemon/service/services.h"
#include "proto/message.h"

enum { STDIN_FIELD = 7 };

/* Clients cannot know `max_message`, so stdin may always come in chunks of a pipe's size. */
#define STDIN_MESSAGE (65 * KIB)

struct streaming_call {
    struct relay relay;
    struct stream stdio, errors;
    struct buffer input; /* From `input_sent` on, the stdin that the worker has had no room for. */
    size_t input_sent;
    bool has_input_ended;
};

static struct streaming_call *call_of(struct request *request)
{
    return CONTAINER_OF(request, struct streaming_call, relay.request);
}

/* A begun call of a named instance runs on. It must not wait for this client, nor take a part of stdin for all. */
static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    struct streaming_call *call = rpc->state;
    rpc_stop_listening(rpc);
    stream_close(&call->stdio, cause);
    stream_close(&call->errors, cause);
    buffer_free(&call->input);
    call->input_sent = 0;
    relay_on_abandoned(rpc, cause);
}

/* ---- Stdin */

static void forward_input(struct streaming_call *call)
{
    struct buffer *input = &call->input;
    if (input->size) {
        struct bytes rest = {input->data + call->input_sent, input->size - call->input_sent};
        call->input_sent += call->stdio.output == STREAM_CUT ? rest.size : stream_write(&call->stdio, rest);
    }
    if (call->input_sent == input->size) {
        buffer_free(input);
        call->input_sent = 0;
    }
    if (call->stdio.set && call->has_input_ended && !input->size)
        stream_end(&call->stdio);
    rpc_pause(call->relay.rpc, input->size > 0);
}

/* A large message that ends in its stdin becomes the queue, and is not copied. */
static void queue_input(struct streaming_call *call, struct bytes input)
{
    struct rpc *rpc = call->relay.rpc;
    struct bytes encoded = rpc->encoded, field = message_peek(encoded, STDIN_FIELD);
    bool is_at_end = field.size && field.data + field.size == encoded.data + encoded.size;
    struct buffer whole = is_at_end && !call->input.size ? rpc_take_large_encoding(rpc) : (struct buffer){0};
    if (whole.data) {
        call->input = whole;
        call->input_sent = field.data - whole.data;
    } else {
        buffer_append(&call->input, input.data, input.size);
    }
}

static void on_message(struct rpc *rpc, const void *message)
{
    const Tenure__V1__ExecuteRequest *request = message;
    struct streaming_call *call = rpc->state;
    struct fault fault;
    if (*request->module || *request->instance || *request->instance_id || *request->function || request->n_args ||
        request->n_argv || request->n_env) {
        fault_set(&fault, FAULT_ARGUMENT, "only the first message of ExecuteStream may carry more than stdin");
        rpc_abort(rpc, &fault);
        return;
    }
    queue_input(call, bytes_of_field(request->stdin));
    if (call->input.failed) {
        traffic_fail(&fault);
        rpc_abort(rpc, &fault);
        return;
    }
    forward_input(call);
}

static void on_half_closed(struct rpc *rpc)
{
    struct streaming_call *call = rpc->state;
    call->has_input_ended = true;
    forward_input(call);
}

static void on_stdio_changed(struct stream *stream)
{
    forward_input(CONTAINER_OF(stream, struct streaming_call, stdio));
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
    send_output(CONTAINER_OF(stream, struct streaming_call, stdio)->relay.rpc, &response);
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

static void on_drained(struct rpc *rpc)
{
    struct streaming_call *call = rpc->state;
    stream_consume(&call->stdio, call->stdio.held);
    stream_consume(&call->errors, call->errors.held);
}

/* ---- The request */

static void on_sent(struct request *request)
{
    static const struct stream_hooks stdio_hooks = {on_stdout, on_stdio_changed}, errors_hooks = {on_stderr};
    struct streaming_call *call = call_of(request);
    stream_attach(&call->stdio, &stdio_hooks, &request->streams.set, STREAM_STDIO);
    stream_attach(&call->errors, &errors_hooks, &request->streams.set, STREAM_STDERR);
    forward_input(call);
}

static void on_ended(struct request *request, const struct fault *fault, struct bytes body)
{
    buffer_free(&call_of(request)->input);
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
    call->input.budget = &tenant_of(rpc)->traffic;
    rpc->hooks = &rpc_hooks;
    rpc->is_paced = true;
    rpc_allow_messages(rpc, STDIN_MESSAGE);
    relay_submit(&call->relay);
}
