/* Calls as the library's user sees them: messages in, messages out, and a status at the end. */
#include "base/clock.h"
#include "client/library/connection.h"

#include <stdlib.h>

#define LONGEST_TIMEOUT_MS (INT64_MAX / 4 / NS_PER_MS)

enum { LARGEST_REPLY = INT32_MAX };

static const ProtobufCServiceDescriptor *service_with(const char *method)
{
    const ProtobufCServiceDescriptor *services[] = {&tenure__v1__vm__descriptor, &tenure__v1__admin__descriptor};
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (protobuf_c_service_descriptor_get_method_by_name(services[i], method))
            return services[i];
    return NULL;
}

struct tenure_stream *tenure_stream_open(struct tenure_client *client, const char *method, uint64_t timeout_ms,
                                         struct tenure_status *status)
{
    tenure_status_clear(status);
    const ProtobufCServiceDescriptor *service = service_with(method);
    struct tenure_stream *stream = service ? calloc(1, sizeof *stream) : NULL;
    if (!stream) {
        service ? status_out_of_memory(status)
                : status_set(status, GRPC_UNIMPLEMENTED, "no method is named %s", method);
        return NULL;
    }
    stream->client = client;
    stream->method = protobuf_c_service_descriptor_get_method_by_name(service, method);
    stream->reader.limit = LARGEST_REPLY;
    stream->deadline =
        timeout_ms ? clock_now() + (int64_t)MIN(timeout_ms, LONGEST_TIMEOUT_MS) * NS_PER_MS : NO_DEADLINE;
    if (connection_start_call(stream, service->name, status))
        return stream;
    free(stream);
    return NULL;
}

/* Ends the call from this side, whatever the daemon has said. Returns false. */
static bool fail(struct tenure_stream *stream, enum grpc_status code, const char *message)
{
    status_set(&stream->status, code, "%s: %s", stream->method->name, message);
    connection_end_call(stream);
    byte_queue_take(&stream->replies, byte_queue_front(&stream->replies).size);
    stream->replies.buffer.failed = false;
    return false;
}

bool tenure_stream_send(struct tenure_stream *stream, const ProtobufCMessage *request)
{
    if (stream->has_ended)
        return false;
    if (request->descriptor != stream->method->input)
        return fail(stream, GRPC_INVALID_ARGUMENT, "the request is a message of the wrong type");
    if (stream->requests_have_ended)
        return fail(stream, GRPC_INVALID_ARGUMENT, "a request came after the end of requests");
    grpc_frame(&stream->requests.buffer, request);
    if (stream->requests.buffer.failed)
        return fail(stream, GRPC_RESOURCE_EXHAUSTED, "the client is out of memory");
    nghttp2_session_resume_data(stream->client->session, stream->id);
    return true;
}

void tenure_stream_end_requests(struct tenure_stream *stream)
{
    stream->requests_have_ended = true;
    if (!stream->has_ended)
        nghttp2_session_resume_data(stream->client->session, stream->id);
}

static void decode_reply(struct tenure_stream *stream)
{
    struct bytes input = byte_queue_front(&stream->replies), message;
    size_t available = input.size;
    struct fault fault;
    enum grpc_read result = available ? grpc_reader_next(&stream->reader, &input, &message, &fault) : GRPC_READ_MORE;
    if (result == GRPC_READ_MESSAGE)
        stream->reply = protobuf_c_message_unpack(stream->method->output, NULL, message.size, message.data);
    byte_queue_take(&stream->replies, available - input.size);
    if (!stream->has_ended && available)
        nghttp2_session_consume_stream(stream->client->session, stream->id, available - input.size);

    if (stream->replies.buffer.failed)
        fail(stream, GRPC_RESOURCE_EXHAUSTED, "the client is out of memory");
    else if (result == GRPC_READ_FAILED)
        fail(stream, grpc_status_of_fault(fault.kind), fault.message);
    else if (result == GRPC_READ_MESSAGE && !stream->reply)
        fail(stream, GRPC_INTERNAL, "a reply cannot be decoded");
    else if (result == GRPC_READ_MORE && stream->has_ended && !stream->status.code &&
             grpc_reader_is_inside_message(&stream->reader))
        fail(stream, GRPC_INTERNAL, "a reply is cut off");
}

static bool can_receive(struct tenure_stream *stream)
{
    if (!stream->has_ended && stream->deadline != NO_DEADLINE && clock_now() >= stream->deadline)
        fail(stream, GRPC_DEADLINE_EXCEEDED, "the deadline has passed");
    if (!stream->reply)
        decode_reply(stream);
    connection_flush(stream->client);
    return stream->reply || stream->has_ended;
}

enum tenure_readiness tenure_stream_wait(struct tenure_stream *stream, int input)
{
    while (!can_receive(stream)) {
        bool can_send = !stream->requests_have_ended && !byte_queue_front(&stream->requests).size;
        bool need_not_wait = can_send && input < 0;
        if (connection_pump(stream->client, can_send ? input : -1, need_not_wait ? 0 : stream->deadline) ||
            need_not_wait)
            return stream->has_ended ? TENURE_READY_TO_RECEIVE : TENURE_READY_TO_SEND;
    }
    return TENURE_READY_TO_RECEIVE;
}

void *tenure_stream_receive(struct tenure_stream *stream)
{
    while (!can_receive(stream))
        connection_pump(stream->client, -1, stream->deadline);
    ProtobufCMessage *reply = stream->reply;
    stream->reply = NULL;
    return reply;
}

bool tenure_stream_close(struct tenure_stream *stream, struct tenure_status *status)
{
    if (!stream->has_ended)
        fail(stream, GRPC_CANCELLED, "cancelled by the client");
    connection_flush(stream->client);
    tenure_status_clear(status);
    *status = stream->status;
    tenure_free(stream->reply);
    grpc_reader_free(&stream->reader);
    buffer_free(&stream->requests.buffer);
    buffer_free(&stream->replies.buffer);
    free(stream);
    return status->code == GRPC_OK;
}

void *tenure_call(struct tenure_client *client, const char *method, const ProtobufCMessage *request,
                  uint64_t timeout_ms, struct tenure_status *status)
{
    struct tenure_stream *stream = tenure_stream_open(client, method, timeout_ms, status);
    if (!stream)
        return NULL;
    tenure_stream_send(stream, request);
    tenure_stream_end_requests(stream);
    void *reply = tenure_stream_receive(stream), *extra = tenure_stream_receive(stream);
    if (extra || (!reply && stream->status.code == GRPC_OK))
        fail(stream, GRPC_INTERNAL, "expected exactly one reply");
    tenure_free(extra);
    if (tenure_stream_close(stream, status))
        return reply;
    tenure_free(reply);
    return NULL;
}
