/* An RPC's lifetime and its response. The open stream holds a reference to it, and so does the handler. */
#include "daemon/rpc/rpc.h"

#include "base/memory.h"
#include "daemon/base/traffic.h"
#include "proto/message.h"

#include <stdio.h>

#define KEPT_CAPACITY (4 * KIB)
enum { MAX_FIELDS = 6 };

static const struct rpc_hooks no_hooks;

struct rpc *rpc_open(struct connection *connection, int32_t stream_id)
{
    struct connection_set *set = connection->set;
    struct rpc *rpc = calloc(1, set->router->rpc_size);
    if (!rpc)
        return NULL;
    rpc->hooks = &no_hooks;
    rpc->connections = set;
    rpc->connection = connection;
    rpc->stream_id = stream_id;
    rpc->references = 1;
    list_append(&connection->rpcs, &rpc->link);
    list_remove(&connection->link);
    list_append(&set->all, &connection->link);
    return rpc;
}

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

void rpc_release(struct rpc *rpc)
{
    if (--rpc->references)
        return;
    if (rpc->deadline)
        uv_close((uv_handle_t *)rpc->deadline, free_handle);
    message_free(rpc->kept_request);
    grpc_reader_free(&rpc->reader);
    buffer_free(&rpc->undecoded);
    buffer_free(&rpc->out);
    trailers_free(&rpc->trailers);
    rpc->connections->router->release(rpc);
    free(rpc);
}

size_t rpc_buffered_bytes(const struct rpc *rpc)
{
    /* While a message is being decoded, the reader belongs to another thread. */
    size_t reading = rpc->is_decoding ? 0 : rpc->reader.partial.capacity + rpc->reader.inflated.capacity;
    return reading + rpc->undecoded.capacity + rpc->out.capacity + rpc->held;
}

size_t rpc_count_siblings(const struct rpc *rpc)
{
    size_t count = 0;
    LIST_EACH(sibling, &rpc->connection->rpcs, struct rpc, link)
        count += !sibling->has_status;
    return count;
}

const struct peer *rpc_peer(const struct rpc *rpc)
{
    static const struct peer gone = {.name = "a closed connection"};
    return rpc->connection ? &rpc->connection->peer : &gone;
}

/* ---- Frames */

struct fields {
    nghttp2_nv items[MAX_FIELDS];
    size_t count;
    char status[4];
};

static void add_field(struct fields *fields, const char *name, struct bytes value)
{
    if (value.size)
        fields->items[fields->count++] = (nghttp2_nv){(uint8_t *)name, (uint8_t *)value.data, strlen(name), value.size,
                                                      NGHTTP2_NV_FLAG_NO_COPY_NAME};
}

static void add_headers(struct fields *fields, const char *http_status)
{
    add_field(fields, ":status", bytes_of_string(http_status));
    add_field(fields, "content-type", bytes_of_string("application/grpc"));
}

/* It is the same for the whole connection, so it is said once, and again with any refusal, whose cause it may be. */
static void add_accepted_encodings(struct fields *fields, const struct rpc *rpc)
{
    if (!rpc->connection->has_named_encodings || rpc->has_status)
        add_field(fields, "grpc-accept-encoding", bytes_of_string("identity,gzip"));
    rpc->connection->has_named_encodings = true;
}

static void add_trailers(struct fields *fields, const struct trailers *trailers)
{
    if (trailers->status != GRPC_OK)
        snprintf(fields->status, sizeof fields->status, "%u", (uint8_t)trailers->status);
    add_field(fields, "grpc-status", bytes_of_string(trailers->status == GRPC_OK ? "0" : fields->status));
    add_field(fields, "grpc-message", buffer_bytes(&trailers->message));
    add_field(fields, "grpc-status-details-bin", buffer_bytes(&trailers->details));
}

static size_t take_output(struct rpc *rpc, uint8_t *to, size_t room)
{
    size_t size = MIN(room, rpc_backlog(rpc));
    if (!size)
        return 0;
    memcpy(to, rpc->out.data + rpc->sent, size);
    rpc->sent += size;
    rpc->has_progressed = rpc->connection->has_sent_data = true;
    if (rpc->sent >= rpc_backlog(rpc)) {
        buffer_drop_front(&rpc->out, rpc->sent);
        rpc->sent = 0;
    }
    if (!rpc->out.size && rpc->out.capacity > KEPT_CAPACITY)
        buffer_free(&rpc->out);
    return size;
}

static ssize_t read_output(nghttp2_session *session, int32_t stream_id, uint8_t *to, size_t room, uint32_t *flags,
                           nghttp2_data_source *source, void *context)
{
    (void)source, (void)context;
    struct rpc *rpc = nghttp2_session_get_stream_user_data(session, stream_id);
    if (!rpc) /* See rpc_reset. */
        return NGHTTP2_ERR_DEFERRED;
    size_t size = take_output(rpc, to, room);
    if (size && !rpc_backlog(rpc) && rpc->hooks->drained && !rpc->is_abandoned)
        rpc->hooks->drained(rpc);
    if (rpc_backlog(rpc) || !rpc->has_status)
        return size ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
    struct fields trailers = {.count = 0};
    add_trailers(&trailers, &rpc->trailers);
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    bool submitted = nghttp2_submit_trailer(session, stream_id, trailers.items, trailers.count) == 0;
    return submitted ? (ssize_t)size : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

/* With a status and no message, the response is gRPC's "trailers-only". */
static void start_response(struct rpc *rpc, const char *http_status)
{
    static const nghttp2_data_provider body = {.read_callback = read_output};
    struct fields fields = {.count = 0};
    add_headers(&fields, http_status);
    add_accepted_encodings(&fields, rpc);
    if (rpc->has_status)
        add_trailers(&fields, &rpc->trailers);
    rpc->has_responded = true;
    if (nghttp2_submit_response(rpc->connection->session, rpc->stream_id, fields.items, fields.count,
                                rpc->has_status ? NULL : &body) != 0)
        transport_close(&rpc->connection->transport);
    transport_flush_soon(&rpc->connection->transport);
}

/* Starts or resumes sending `out`, and then the status if there is one. */
static void continue_response(struct rpc *rpc)
{
    if (!rpc->has_responded) {
        start_response(rpc, "200");
        return;
    }
    nghttp2_session_resume_data(rpc->connection->session, rpc->stream_id);
    transport_flush_soon(&rpc->connection->transport);
}

/* ---- Ending */

static void send_status(struct rpc *rpc, enum grpc_status status, const char *message, const Tenure__V1__Fault *details)
{
    rpc->has_status = true;
    trailers_set_failure(&rpc->trailers, status, message, details);
    continue_response(rpc);
}

static void send_failure(struct rpc *rpc, const struct fault *fault, const Tenure__V1__Fault *details)
{
    if (!rpc_is_open(rpc))
        return;
    Tenure__V1__Fault named = details ? *details : (Tenure__V1__Fault)TENURE__V1__FAULT__INIT;
    named.kind = (char *)fault_kind_name(fault->kind);
    send_status(rpc, grpc_status_of_fault(fault->kind), fault->message, &named);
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
        continue_response(rpc);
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
        send_status(rpc, status, fault.message, NULL);
    abandon(rpc, fault.kind);
}

void rpc_refuse_http(struct rpc *rpc, const char *http_status)
{
    rpc->has_status = true;
    trailers_set_failure(&rpc->trailers, GRPC_INTERNAL,
                         "this listener speaks only gRPC: POST, with content-type application/grpc", NULL);
    start_response(rpc, http_status);
}

void rpc_expire(struct rpc *rpc)
{
    rpc->is_expired = true;
}

/* A client enforces its deadline too, and its clock started earlier, so its reset tends to come before the timer. */
static bool is_nearly_due(const struct rpc *rpc)
{
    enum { EARLY_MS = 20, EARLY_FRACTION = 10, MAX_EARLY_MS = 250 };
    if (!rpc->deadline)
        return false;
    uint64_t margin = MIN(EARLY_MS + rpc->timeout_ms / EARLY_FRACTION, MAX_EARLY_MS);
    return uv_timer_get_due_in(rpc->deadline) <= margin;
}

void rpc_on_stream_close(struct rpc *rpc)
{
    list_remove(&rpc->link);
    rpc->connection = NULL;
    buffer_free(&rpc->out);
    rpc->sent = 0;
    if (!rpc->is_decoding)
        grpc_reader_free(&rpc->reader);
    abandon(rpc, is_nearly_due(rpc) ? FAULT_DEADLINE : FAULT_CANCELLED);
    rpc_release(rpc);
}

void rpc_reset(struct rpc *rpc, nghttp2_error_code error)
{
    struct connection *connection = rpc->connection;
    nghttp2_session_set_stream_user_data(connection->session, rpc->stream_id, NULL);
    if (nghttp2_submit_rst_stream(connection->session, NGHTTP2_FLAG_NONE, rpc->stream_id, error) != 0)
        transport_close(&connection->transport);
    transport_flush_soon(&connection->transport);
    rpc_on_stream_close(rpc);
}

/* ---- Sending */

static void after_sending(struct rpc *rpc)
{
    if (!rpc->out.failed) {
        continue_response(rpc);
        return;
    }
    struct fault fault;
    traffic_fail(&fault);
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

void rpc_send_joined(struct rpc *rpc, struct bytes front, struct bytes back)
{
    if (rpc_is_open(rpc)) {
        grpc_frame_joined(&rpc->out, front, back);
        after_sending(rpc);
    }
}

void rpc_send_encoded(struct rpc *rpc, struct bytes encoded)
{
    rpc_send_joined(rpc, encoded, (struct bytes){0});
}
