/* An RPC's life: headers, messages, deadline, and its end. The open stream holds it, and so does the handler. */
#include "daemon/base/memory.h"
#include "daemon/rpc/connection.h"
#include "proto/message.h"
#include "runtime/base/clock.h"

static const struct rpc_hooks no_hooks;

struct rpc *rpc_open(struct connection *connection, int32_t stream_id)
{
    struct rpc *rpc = malloc(sizeof *rpc);
    if (!rpc)
        return NULL;
    struct server *server = connection->server;
    *rpc = (struct rpc){
        .hooks = &no_hooks, .server = server, .connection = connection, .stream_id = stream_id, .holds = 1};
    list_append(&connection->rpcs, &rpc->link);
    list_remove(&connection->link);
    list_append(&server->connections, &connection->link);
    return rpc;
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void release(struct rpc *rpc)
{
    if (--rpc->holds)
        return;
    if (rpc->deadline)
        uv_close((uv_handle_t *)rpc->deadline, free_handle);
    message_free(rpc->kept_request);
    grpc_reader_free(&rpc->reader);
    buffer_free(&rpc->out);
    buffer_free(&rpc->status_message);
    buffer_free(&rpc->status_details);
    rpc->server->release(rpc);
    free(rpc);
}

/* ---- Ending */

static bool is_open(const struct rpc *rpc)
{
    return rpc->connection && !rpc->has_status;
}

static void send_failure(struct rpc *rpc, const struct fault *fault, const Tenure__V1__Fault *details)
{
    if (!is_open(rpc))
        return;
    Tenure__V1__Fault named = details ? *details : (Tenure__V1__Fault)TENURE__V1__FAULT__INIT;
    named.kind = (char *)fault_kind_name(fault->kind);
    response_set_failure(rpc, grpc_status_of_fault(fault->kind), fault->message, &named);
}

static void abandon(struct rpc *rpc, enum fault_kind cause)
{
    const struct rpc_hooks *hooks = rpc->hooks;
    rpc->hooks = &no_hooks;
    rpc->is_abandoned = true;
    if (hooks->abandoned)
        hooks->abandoned(rpc, cause);
}

void rpc_stop_listening(struct rpc *rpc)
{
    rpc->hooks = &no_hooks;
}

static void end_handling(struct rpc *rpc)
{
    rpc_stop_listening(rpc);
    release(rpc);
}

void rpc_finish(struct rpc *rpc)
{
    if (is_open(rpc)) {
        rpc->has_status = true;
        response_continue(rpc);
    }
    end_handling(rpc);
}

void rpc_reply(struct rpc *rpc, const ProtobufCMessage *message)
{
    rpc_send(rpc, message);
    rpc_finish(rpc);
}

void rpc_reply_empty(struct rpc *rpc)
{
    rpc_send_encoded(rpc, (struct bytes){0});
    rpc_finish(rpc);
}

void rpc_fail_with_details(struct rpc *rpc, const struct fault *fault, const Tenure__V1__Fault *details)
{
    send_failure(rpc, fault, details);
    end_handling(rpc);
}

void rpc_fail(struct rpc *rpc, const struct fault *fault)
{
    rpc_fail_with_details(rpc, fault, NULL);
}

void rpc_failf(struct rpc *rpc, enum fault_kind kind, const char *format, ...)
{
    struct fault fault;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&fault, kind, format, arguments);
    va_end(arguments);
    rpc_fail(rpc, &fault);
}

void rpc_abort(struct rpc *rpc, const struct fault *fault)
{
    send_failure(rpc, fault, NULL);
    abandon(rpc, fault->kind);
}

void rpc_refuse(struct rpc *rpc, enum grpc_status status, const char *format, ...)
{
    struct fault fault;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&fault, FAULT_CANCELLED, format, arguments);
    va_end(arguments);
    if (is_open(rpc))
        response_set_failure(rpc, status, fault.message, NULL);
    abandon(rpc, fault.kind);
}

void rpc_on_stream_close(struct rpc *rpc)
{
    list_remove(&rpc->link);
    rpc->connection = NULL;
    buffer_free(&rpc->out);
    rpc->sent = 0;
    /* A client enforces its deadline too, by a reset that may well come first. */
    enum { EARLY_MS = 20 };
    bool is_late = rpc->deadline && uv_timer_get_due_in(rpc->deadline) <= EARLY_MS;
    abandon(rpc, is_late ? FAULT_DEADLINE : FAULT_CANCELLED);
    release(rpc);
}

/* ---- Sending */

static void fail_buffering(struct fault *fault)
{
    fault_set(fault, FAULT_LIMIT, RPC_TRAFFIC_MESSAGE);
}

static void after_sending(struct rpc *rpc)
{
    if (!rpc->out.failed) {
        response_continue(rpc);
        return;
    }
    struct fault fault;
    fail_buffering(&fault);
    send_failure(rpc, &fault, NULL);
    rpc->is_abandoned = true;
}

void rpc_send(struct rpc *rpc, const ProtobufCMessage *message)
{
    if (is_open(rpc)) {
        grpc_frame(&rpc->out, message);
        after_sending(rpc);
    }
}

void rpc_send_encoded(struct rpc *rpc, struct bytes encoded)
{
    if (is_open(rpc)) {
        grpc_frame_bytes(&rpc->out, encoded);
        after_sending(rpc);
    }
}

size_t rpc_backlog(const struct rpc *rpc)
{
    return rpc->out.size - rpc->sent;
}

void rpc_on_drained(struct rpc *rpc)
{
    if (rpc->hooks->drained && !rpc->is_abandoned)
        rpc->hooks->drained(rpc);
}

/* ---- Receiving */

static void on_deadline(uv_timer_t *timer)
{
    struct fault fault;
    fault_set(&fault, FAULT_DEADLINE, "the call's grpc-timeout passed");
    rpc_abort(timer->data, &fault);
}

static bool start_deadline(struct rpc *rpc, const char *timeout, struct fault *fault)
{
    int64_t ns;
    if (!grpc_timeout_parse(bytes_of_string(timeout), &ns))
        return fault_set(fault, FAULT_ARGUMENT, "grpc-timeout is \"%s\", and not up to 8 digits and a unit", timeout);
    if (ns == 0)
        return fault_set(fault, FAULT_DEADLINE, "the call's grpc-timeout had passed when it arrived");
    rpc->deadline = memory_new(sizeof *rpc->deadline, fault);
    if (!rpc->deadline)
        return false;
    uv_timer_init(&rpc->server->loop->uv, rpc->deadline);
    rpc->deadline->data = rpc;
    uv_timer_start(rpc->deadline, on_deadline, (ns + NS_PER_MS - 1) / NS_PER_MS, 0);
    return true;
}

static bool is_grpc(const char *content_type)
{
    static const char grpc[] = "application/grpc";
    if (strncmp(content_type, grpc, sizeof grpc - 1) != 0)
        return false;
    const char *rest = content_type + sizeof grpc - 1;
    return !*rest || *rest == ';' || strncmp(rest, "+proto", strlen("+proto")) == 0;
}

void rpc_on_headers(struct rpc *rpc, const struct header_block *headers)
{
    const char *encoding = headers->values[HEADER_ENCODING], *timeout = headers->values[HEADER_TIMEOUT];
    struct request_head head = {headers->values[HEADER_PATH], headers->values[HEADER_TENANT],
                                headers->values[HEADER_AUTHORIZATION]};
    struct fault fault;
    rpc->reader.gzip = strcmp(encoding, "gzip") == 0;
    if (strcmp(headers->values[HEADER_METHOD], "POST") != 0)
        response_refuse_http(rpc, "405");
    else if (!is_grpc(headers->values[HEADER_CONTENT_TYPE]))
        response_refuse_http(rpc, "415");
    else if (headers->bad_header)
        rpc_refuse(rpc, GRPC_INVALID_ARGUMENT, "the header %s is repeated, too long or not text", headers->bad_header);
    else if (*encoding && !rpc->reader.gzip && strcmp(encoding, "identity") != 0)
        rpc_refuse(rpc, GRPC_UNIMPLEMENTED, "grpc-encoding is \"%s\", but only gzip is understood", encoding);
    else if (*timeout && !start_deadline(rpc, timeout, &fault))
        rpc_abort(rpc, &fault);
    else
        rpc->server->route(rpc, &rpc->connection->peer, &head);
}

void rpc_keep_request(struct rpc *rpc)
{
    assert(!rpc->kept_request);
    rpc->kept_request = rpc->request;
    rpc->request = NULL;
}

static bool deliver(struct rpc *rpc, struct bytes encoded, struct fault *fault)
{
    if (rpc->is_handled && !rpc->hooks->message)
        return fault_set(fault, FAULT_ARGUMENT, "%s takes one message", rpc->method->path);
    rpc->request = message_decode(rpc->method->request, encoded, fault);
    if (!rpc->request)
        return false;
    rpc->encoded = encoded;
    if (rpc->is_handled) {
        rpc->hooks->message(rpc, rpc->request);
    } else {
        rpc->is_handled = true;
        rpc->holds++;
        rpc->method->handle(rpc, rpc->request);
    }
    message_free(rpc->request);
    rpc->request = NULL;
    return true;
}

static void explain_read_failure(const struct rpc *rpc, struct fault *fault)
{
    if (fault->kind == FAULT_OUT_OF_MEMORY)
        fail_buffering(fault);
    else if (fault->kind == FAULT_LIMIT && rpc->tenant)
        fault_prefix(fault, "`%s`: ", rpc->method->flags & METHOD_UPLOAD ? "max_module_size" : "max_message");
}

void rpc_on_data(struct rpc *rpc, struct bytes data)
{
    struct fault fault;
    rpc->withheld += data.size;
    while (rpc->method && is_open(rpc)) {
        struct bytes message;
        enum grpc_read result = grpc_reader_next(&rpc->reader, &data, &message, &fault);
        if (result == GRPC_READ_MORE)
            break;
        if (result == GRPC_READ_FAILED)
            explain_read_failure(rpc, &fault);
        if (result == GRPC_READ_FAILED || !deliver(rpc, message, &fault))
            rpc_abort(rpc, &fault);
    }
    if (!is_open(rpc))
        grpc_reader_free(&rpc->reader);
    rpc_pause(rpc, rpc->is_paused);
}

void rpc_pause(struct rpc *rpc, bool paused)
{
    rpc->is_paused = paused;
    if (paused || !rpc->withheld || !is_open(rpc))
        return;
    nghttp2_session_consume_stream(rpc->connection->session, rpc->stream_id, rpc->withheld);
    rpc->withheld = 0;
    wire_flush_soon(&rpc->connection->wire);
}

void rpc_on_half_close(struct rpc *rpc)
{
    if (!is_open(rpc))
        return;
    if (grpc_reader_is_inside_message(&rpc->reader))
        rpc_refuse(rpc, GRPC_INTERNAL, "the request ends inside a message");
    else if (!rpc->is_handled)
        rpc_refuse(rpc, GRPC_INVALID_ARGUMENT, "the request has no message");
    else if (rpc->hooks->half_closed)
        rpc->hooks->half_closed(rpc);
}
