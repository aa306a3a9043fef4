/* An RPC's life and its end. The open stream holds it, and so does the handler. */
#include "base/memory.h"
#include "daemon/rpc/connection.h"
#include "proto/message.h"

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

void rpc_release(struct rpc *rpc)
{
    if (--rpc->holds)
        return;
    if (rpc->deadline)
        uv_close((uv_handle_t *)rpc->deadline, free_handle);
    message_free(rpc->kept_request);
    grpc_reader_free(&rpc->reader);
    buffer_free(&rpc->undecoded);
    buffer_free(&rpc->out);
    buffer_free(&rpc->status_message);
    buffer_free(&rpc->status_details);
    rpc->server->release(rpc);
    free(rpc);
}

/* ---- Ending */

static void send_failure(struct rpc *rpc, const struct fault *fault, const Tenure__V1__Fault *details)
{
    if (!rpc_is_open(rpc))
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
    rpc_release(rpc);
}

void rpc_finish(struct rpc *rpc)
{
    if (rpc_is_open(rpc)) {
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
    if (rpc_is_open(rpc))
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
    rpc_release(rpc);
}

/* ---- Sending */

bool rpc_fail_traffic(struct fault *fault)
{
    return fault_set(fault, FAULT_LIMIT,
                     "too much of this tenant's traffic is waiting in the daemon (see `max_message`)");
}

static void after_sending(struct rpc *rpc)
{
    if (!rpc->out.failed) {
        response_continue(rpc);
        return;
    }
    struct fault fault;
    rpc_fail_traffic(&fault);
    send_failure(rpc, &fault, NULL);
    rpc->is_abandoned = true;
}

void rpc_send(struct rpc *rpc, const ProtobufCMessage *message)
{
    if (rpc_is_open(rpc)) {
        grpc_frame(&rpc->out, message);
        after_sending(rpc);
    }
}

void rpc_send_encoded(struct rpc *rpc, struct bytes encoded)
{
    if (rpc_is_open(rpc)) {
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
