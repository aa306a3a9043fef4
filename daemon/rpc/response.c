/* An RPC's answer on the wire: headers, messages and trailers. */
#include "base/text.h"
#include "daemon/rpc/connection.h"
#include "proto/google/rpc/status.pb-c.h"
#include "proto/message.h"

#include <stdio.h>

/* Clients may refuse trailers past 8 KiB. These limits are on encoded values, and leave room for the other fields. */
enum { MAX_MESSAGE = 2600, MAX_TRAILERS = 7400, MAX_FIELDS = 6, STATUS_OVERHEAD = 64 };
#define KEPT_CAPACITY (4 * KIB)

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

static void add_head(struct fields *fields, const char *http_status)
{
    add_field(fields, ":status", bytes_of_string(http_status));
    add_field(fields, "content-type", bytes_of_string("application/grpc"));
    add_field(fields, "grpc-accept-encoding", bytes_of_string("identity,gzip"));
}

static void add_status(struct fields *fields, const struct rpc *rpc)
{
    if (rpc->status != GRPC_OK)
        snprintf(fields->status, sizeof fields->status, "%u", (uint8_t)rpc->status);
    add_field(fields, "grpc-status", bytes_of_string(rpc->status == GRPC_OK ? "0" : fields->status));
    add_field(fields, "grpc-message", buffer_bytes(&rpc->status_message));
    add_field(fields, "grpc-status-details-bin", buffer_bytes(&rpc->status_details));
}

static size_t take_output(struct rpc *rpc, uint8_t *to, size_t room)
{
    size_t size = MIN(room, rpc_backlog(rpc));
    if (size)
        memcpy(to, rpc->out.data + rpc->sent, size);
    rpc->sent += size;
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
    (void)context;
    struct rpc *rpc = source->ptr;
    size_t size = take_output(rpc, to, room);
    if (size && !rpc_backlog(rpc))
        rpc_on_drained(rpc);
    if (rpc_backlog(rpc) || !rpc->has_status)
        return size ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
    struct fields trailers = {.count = 0};
    add_status(&trailers, rpc);
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    bool submitted = nghttp2_submit_trailer(session, stream_id, trailers.items, trailers.count) == 0;
    return submitted ? (ssize_t)size : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

/* With a status and no message, the headers are the trailers too. */
static void respond(struct rpc *rpc, const char *http_status)
{
    struct fields fields = {.count = 0};
    const nghttp2_data_provider body = {.source.ptr = rpc, .read_callback = read_output};
    add_head(&fields, http_status);
    if (rpc->has_status)
        add_status(&fields, rpc);
    rpc->has_responded = true;
    if (nghttp2_submit_response(rpc->connection->session, rpc->stream_id, fields.items, fields.count,
                                rpc->has_status ? NULL : &body) != 0)
        wire_close(&rpc->connection->wire);
    wire_flush_soon(&rpc->connection->wire);
}

void response_continue(struct rpc *rpc)
{
    if (!rpc->has_responded) {
        respond(rpc, "200");
        return;
    }
    nghttp2_session_resume_data(rpc->connection->session, rpc->stream_id);
    wire_flush_soon(&rpc->connection->wire);
}

void response_refuse_http(struct rpc *rpc, const char *http_status)
{
    rpc->has_status = true;
    rpc->status = GRPC_INTERNAL;
    buffer_printf(&rpc->status_message, "this listener speaks only gRPC: POST, with content-type application/grpc");
    respond(rpc, http_status);
}

/* Shortens `text` until it fits. Clients check that the message in the details is the same. */
static void encode_message(struct rpc *rpc, const char *message, char text[FAULT_MESSAGE_SIZE])
{
    size_t room = FAULT_MESSAGE_SIZE;
    do {
        text_copy(text, room, bytes_of_string(message));
        rpc->status_message.size = 0;
        grpc_percent_encode(&rpc->status_message, bytes_of_string(text));
        room -= room / 8;
    } while (rpc->status_message.size > MAX_MESSAGE);
}

/* Takes from whichever is larger: the outermost frames, or the start of stderr. */
static void trim_details(Tenure__V1__Fault *details, size_t room)
{
    for (size_t size; (size = protobuf_c_message_get_packed_size(&details->base)) > room;) {
        ProtobufCBinaryData *errors = &details->stderr;
        if (errors->len > size / 2 || (errors->len && !details->n_backtrace)) {
            size_t cut = MIN(size - room, (errors->len + 1) / 2);
            *errors = (ProtobufCBinaryData){errors->len - cut, errors->data + cut};
        } else if (details->n_backtrace) {
            details->n_backtrace = details->n_backtrace * 7 / 8;
        } else {
            break;
        }
    }
}

static void encode_details(struct rpc *rpc, char *text, Tenure__V1__Fault details)
{
    uint8_t packed_details[MAX_TRAILERS], packed_status[MAX_TRAILERS];
    size_t room = (MAX_TRAILERS - rpc->status_message.size) * 3 / 4 - strlen(text) - STATUS_OVERHEAD;
    details.base.n_unknown_fields = 0;
    trim_details(&details, room);
    if (protobuf_c_message_get_packed_size(&details.base) > room)
        return;
    Google__Rpc__Status__Detail detail = GOOGLE__RPC__STATUS__DETAIL__INIT;
    detail.type_url = GRPC_FAULT_TYPE_URL;
    detail.value = (ProtobufCBinaryData){protobuf_c_message_pack(&details.base, packed_details), packed_details};
    Google__Rpc__Status status = GOOGLE__RPC__STATUS__INIT;
    status.code = rpc->status;
    status.message = text;
    status.details = (Google__Rpc__Status__Detail *[]){&detail};
    status.n_details = 1;
    size_t size = protobuf_c_message_pack(&status.base, packed_status);
    grpc_base64_encode(&rpc->status_details, (struct bytes){packed_status, size});
    if (rpc->status_details.failed)
        buffer_free(&rpc->status_details);
}

void response_set_failure(struct rpc *rpc, enum grpc_status status, const char *message,
                          const Tenure__V1__Fault *details)
{
    char text[FAULT_MESSAGE_SIZE];
    rpc->has_status = true;
    rpc->status = status;
    encode_message(rpc, message, text);
    if (details)
        encode_details(rpc, text, *details);
    response_continue(rpc);
}
