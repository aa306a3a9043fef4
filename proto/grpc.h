/* gRPC's layer over HTTP/2, for both ends: message framing, status codes, and the encodings of header values. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

#include <protobuf-c/protobuf-c.h>

/* In order of their numbers. */
#define GRPC_STATUSES(X)   \
    X(OK)                  \
    X(CANCELLED)           \
    X(UNKNOWN)             \
    X(INVALID_ARGUMENT)    \
    X(DEADLINE_EXCEEDED)   \
    X(NOT_FOUND)           \
    X(ALREADY_EXISTS)      \
    X(PERMISSION_DENIED)   \
    X(RESOURCE_EXHAUSTED)  \
    X(FAILED_PRECONDITION) \
    X(ABORTED)             \
    X(OUT_OF_RANGE)        \
    X(UNIMPLEMENTED)       \
    X(INTERNAL)            \
    X(UNAVAILABLE)         \
    X(DATA_LOSS)           \
    X(UNAUTHENTICATED)

enum grpc_status {
#define X(name) GRPC_##name,
    GRPC_STATUSES(X)
#undef X
};

#define GRPC_FAULT_TYPE_URL "type.googleapis.com/tenure.v1.Fault"

enum { GRPC_PREFIX_SIZE = 5, GRPC_TIMEOUT_SIZE = 10 };

/* Such as "NOT_FOUND". Takes any number. */
const char *grpc_status_name(enum grpc_status status);
enum grpc_status grpc_status_of_fault(enum fault_kind kind);

/* These append one message with its prefix. */
void grpc_frame(struct buffer *out, const ProtobufCMessage *message);
void grpc_frame_bytes(struct buffer *out, struct bytes encoded);
void grpc_frame_joined(struct buffer *out, struct bytes front, struct bytes back);

/* Cuts a stream's DATA into messages. Zero it and set `limit`. */
struct grpc_reader {
    size_t limit; /* On one message, before and after inflating. */
    bool gzip;    /* The peer sent `grpc-encoding: gzip`. */
    struct buffer partial, inflated;
    bool partial_is_spent;
};

enum grpc_read { GRPC_READ_MESSAGE, GRPC_READ_MORE, GRPC_READ_FAILED };

/* Takes bytes from the front of *input, up to the end of the next message; call it until it asks for more. *message
 * lasts until the next call, and may point into the input. Failure is FAULT_LIMIT, FAULT_OUT_OF_MEMORY, or
 * FAULT_INTERNAL for bad framing. */
enum grpc_read grpc_reader_next(struct grpc_reader *reader, struct bytes *input, struct bytes *message,
                                struct fault *fault);
bool grpc_reader_is_inside_message(const struct grpc_reader *reader);
void grpc_reader_free(struct grpc_reader *reader);

/* `grpc-timeout`. A time too long to count in nanoseconds is cut to about a century. */
MUST_CHECK bool grpc_timeout_parse(struct bytes text, int64_t *ns);
void grpc_timeout_format(int64_t ns, char text[GRPC_TIMEOUT_SIZE]);

/* `grpc-message` is percent-encoded, and values of `-bin` headers are base64. These append to `out`. */
void grpc_percent_encode(struct buffer *out, struct bytes text);
void grpc_percent_decode(struct buffer *out, struct bytes text);
void grpc_base64_encode(struct buffer *out, struct bytes data);
MUST_CHECK bool grpc_base64_decode(struct buffer *out, struct bytes text);
