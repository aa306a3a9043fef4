/* One HTTP/2 connection and the calls on it. Nothing here blocks but connection_pump. */
#pragma once

#include "base/arena.h"
#include "client/library/status.h"
#include "client/library/transport.h"

#include <nghttp2/nghttp2.h>

struct tenure_client {
    struct arena arena; /* For the strings of `options`. */
    struct tenure_options options;
    struct address address;
    bool is_adopted; /* It has no address to connect to again. */
    struct transport transport;
    nghttp2_session *session; /* NULL while disconnected. */
    bool has_greeted;         /* The peer has sent its settings, so it does speak HTTP/2. */
    struct buffer received;
    struct tenure_stream *streams; /* Those whose calls have not ended. */
};

/* Bytes that are taken from the front without being moved. */
struct byte_queue {
    struct buffer buffer;
    size_t taken;
};

struct tenure_stream {
    struct tenure_client *client;
    struct tenure_stream *next;
    const ProtobufCMethodDescriptor *method;
    int32_t id;
    int64_t deadline;
    struct byte_queue requests, replies;
    struct grpc_reader reader;
    ProtobufCMessage *reply; /* Decoded, and not yet handed out. */
    bool requests_have_ended, has_status, has_ended;
    struct tenure_status status;
};

static inline struct bytes byte_queue_front(const struct byte_queue *queue)
{
    size_t size = queue->buffer.size - queue->taken;
    return (struct bytes){size ? queue->buffer.data + queue->taken : NULL, size};
}

static inline void byte_queue_take(struct byte_queue *queue, size_t size)
{
    queue->taken += size;
    if (queue->taken > queue->buffer.size / 2) {
        buffer_drop_front(&queue->buffer, queue->taken);
        queue->taken = 0;
    }
}

/* Sends the headers of a call, after connecting again if need be. */
MUST_CHECK bool connection_start_call(struct tenure_stream *stream, const char *service, struct tenure_status *status);
/* Ends a call from this side, with the status that it already holds. */
void connection_end_call(struct tenure_stream *stream);

/* Sends what it can without waiting. */
void connection_flush(struct tenure_client *client);
/* Waits for the socket, `input` (unless it is -1) or the deadline, and takes in what has arrived. Returns whether
 * `input` can be read. If the connection fails, its calls end. */
bool connection_pump(struct tenure_client *client, int input, int64_t deadline);
