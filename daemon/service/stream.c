/* ExecuteStream. Each direction has a window, so a slow reader holds back its own writer and costs bounded memory. */
#include "daemon/base/traffic.h"
#include "daemon/service/relay.h"
#include "daemon/service/services.h"
#include "proto/message.h"

enum { STDIN_FIELD = 7 };

/* A worker stops at the window, and its last message may be another window and some framing. */
#define MAX_OUTPUT_IN_FLIGHT (3 * WORKER_STREAM_WINDOW)

/* Clients cannot know `max_message`, so stdin may always come in chunks of a pipe's size. */
#define STDIN_MESSAGE (65 * KIB)

static void forward_input(struct request *request)
{
    struct relay *relay = CONTAINER_OF(request, struct relay, request);
    if (request->worker && relay->input.size && relay->input_in_flight < WORKER_STREAM_WINDOW) {
        size_t size = MIN(relay->input.size - relay->input_sent, WORKER_STREAM_WINDOW);
        request_notify(request, WORKER_STDIN, 0, (struct bytes){relay->input.data + relay->input_sent, size});
        relay->input_in_flight += size;
        relay->input_sent += size;
    }
    if (relay->input_sent == relay->input.size) {
        buffer_free(&relay->input);
        relay->input_sent = 0;
    }
    if (request->worker && !relay->input.size && relay->has_input_ended) {
        request_notify(request, WORKER_STDIN_END, 0, (struct bytes){0});
        relay->has_input_ended = false;
    }
    rpc_pause(relay->rpc, relay->input.size > 0);
}

/* A large message that ends in its stdin becomes the queue, and is not copied. */
static void queue_input(struct relay *relay, struct bytes input)
{
    struct bytes encoded = relay->rpc->encoded, field = message_peek(encoded, STDIN_FIELD);
    bool is_at_end = field.size && field.data + field.size == encoded.data + encoded.size;
    struct buffer whole = is_at_end && !relay->input.size ? rpc_take_large_encoding(relay->rpc) : (struct buffer){0};
    if (whole.data) {
        relay->input = whole;
        relay->input_sent = field.data - whole.data;
    } else {
        buffer_append(&relay->input, input.data, input.size);
    }
}

static void on_message(struct rpc *rpc, const void *message)
{
    const Tenure__V1__ExecuteRequest *request = message;
    struct relay *relay = rpc->state;
    struct fault fault;
    if (*request->module || *request->instance || *request->instance_id || *request->function || request->n_args ||
        request->n_argv || request->n_env) {
        fault_set(&fault, FAULT_ARGUMENT, "only the first message of ExecuteStream may carry more than stdin");
        rpc_abort(rpc, &fault);
        return;
    }
    queue_input(relay, bytes_of_field(request->stdin));
    if (relay->input.failed) {
        traffic_fail(&fault);
        rpc_abort(rpc, &fault);
        return;
    }
    forward_input(&relay->request);
}

static void on_half_closed(struct rpc *rpc)
{
    struct relay *relay = rpc->state;
    relay->has_input_ended = true;
    forward_input(&relay->request);
}

static void on_drained(struct rpc *rpc)
{
    struct relay *relay = rpc->state;
    if (relay->output_in_flight)
        request_notify(&relay->request, WORKER_OUTPUT_TAKEN, relay->output_in_flight, (struct bytes){0});
    relay->output_in_flight = 0;
}

/* A begun call of a named instance runs on, and must not be left waiting for this client. */
static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    on_drained(rpc);
    relay_on_abandoned(rpc, cause);
}

static bool forward_output(struct relay *relay, struct bytes body)
{
    struct rpc *rpc = relay->rpc;
    relay->output_in_flight += body.size;
    if (!body.size || relay->output_in_flight > MAX_OUTPUT_IN_FLIGHT)
        return false;
    relay_log_stderr(relay, body);
    rpc_send_encoded(rpc, body);
    if (rpc->is_abandoned && !relay->abandoned_for)
        relay_on_abandoned(rpc, FAULT_LIMIT);
    if (rpc->is_abandoned)
        on_drained(rpc);
    return true;
}

static bool on_notice(struct request *request, const struct worker_header *header, struct bytes body)
{
    struct relay *relay = CONTAINER_OF(request, struct relay, request);
    if (header->type == WORKER_OUTPUT)
        return forward_output(relay, body);
    relay->input_in_flight -= MIN(header->subject, relay->input_in_flight);
    forward_input(request);
    return true;
}

void serve_execute_stream(struct rpc *rpc, const void *message)
{
    static const struct request_hooks request_hooks = {relay_on_ended, forward_input, on_notice};
    static const struct rpc_hooks rpc_hooks = {
        .message = on_message, .half_closed = on_half_closed, .drained = on_drained, .abandoned = on_abandoned};
    struct relay *relay = relay_new_call(rpc, WORKER_EXECUTE_STREAM, message);
    if (!relay)
        return;
    relay->request.hooks = &request_hooks;
    relay->input.budget = &tenant_of(rpc)->traffic;
    rpc->hooks = &rpc_hooks;
    rpc->is_paced = true;
    rpc_allow_messages(rpc, STDIN_MESSAGE);
    relay_submit(relay);
}
