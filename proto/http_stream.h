/* How HTTP messages travel between the daemon and a worker. A message is a run of parts, each a 32-bit word (its size
 * times 256, plus its kind) and its bytes:
 *
 *     HEAD DATA... END
 *
 * ERROR may stand in place of any part, and is the last. Only END makes a message whole, so one whose stream stops
 * sooner, for whatever reason, has been cut off.
 *
 * In: the body of WORKER_HTTP is a struct http_context and the first parts of the request. The rest of the request,
 * and the response, travel on STREAM_HTTP, and the guest's log on STREAM_STDERR. The reply is an ExecuteResponse whose
 * `stdout` has the last parts of the response. So a small exchange is one message each way.
 *
 * Out: the worker opens a stream for SERVICE_HTTP, with a struct http_timeouts, and writes the request. The
 * response or an ERROR comes back on it. Either side closes the stream when it has no more use for it. */
#pragma once

#include "base/http.h"

enum http_part {
    HTTP_PART_HEAD = 1, /* Method, scheme, authority and target, or the status in digits, each with a NUL; fields. */
    HTTP_PART_DATA,
    HTTP_PART_END,   /* The trailers' fields. */
    HTTP_PART_ERROR, /* One byte, an enum http_error. */
};

#define HTTP_PART_PREFIX sizeof(uint32_t)
#define HTTP_PART_LIMIT MIB

static inline uint32_t http_part_prefix(enum http_part kind, size_t size)
{
    assert(size <= HTTP_PART_LIMIT);
    return (uint32_t)size << 8 | kind;
}

void http_part_append(struct buffer *out, enum http_part kind, struct bytes content);
/* It is a request's if it has a method. False, with nothing added, if it is larger than HTTP_HEAD_LIMIT. */
MUST_CHECK bool http_head_append(struct buffer *out, const struct http_head *head);
void http_error_append(struct buffer *out, enum http_error error);

/* What the daemon knows of an incoming request, beyond its head. It travels as strings that end in NULs. */
struct http_context {
    const char *module;
    const char *instance; /* Empty for a fresh one. */
    const char *prefix;   /* The part of the path that the route matched. Empty for "/". */
    const char *client;   /* An IP address. */
    const char *protocol; /* Such as "HTTP/1.1". */
};

void http_context_append(struct buffer *out, const struct http_context *context);
/* Takes it off the front of `input`, into which it then points. */
MUST_CHECK bool http_context_take(struct bytes *input, struct http_context *context);

enum http_message_kind { HTTP_MESSAGE_REQUEST, HTTP_MESSAGE_RESPONSE, HTTP_MESSAGE_RESPONSE_TO_HEAD };

/* Puts a message together from bytes that may be hostile, and that come in pieces of any size. What it lets through is
 * safe to write in any version of HTTP: the syntax is right, no field is the connection's, and the body is as long as
 * `content-length` says. It discards the body of a response that cannot have one. Its owner may read the first fields.
 */
struct http_receiver {
    enum http_message_kind kind;
    bool has_head, is_whole;
    enum http_error error; /* The sender's, or what was wrong with the message. Never set once it is whole. */
    struct http_head head;
    uint64_t body_size;     /* So far. */
    struct buffer trailers; /* Once it is whole. */

    struct buffer head_bytes, body;
    size_t body_taken;
    uint8_t prefix[HTTP_PART_PREFIX], prefix_size, part;
    uint32_t part_left;
};

void http_receiver_init(struct http_receiver *receiver, enum http_message_kind kind, struct budget *budget);
void http_receiver_free(struct http_receiver *receiver);
/* Returns how many of the bytes it has added to the body. It has finished with all the others. */
size_t http_receiver_feed(struct http_receiver *receiver, struct bytes input);
/* No more will come. Does nothing if the message is whole or has failed. */
void http_receiver_fail(struct http_receiver *receiver, enum http_error error);
/* What has arrived of the body and has not been taken. */
struct bytes http_receiver_body(const struct http_receiver *receiver);
void http_receiver_take(struct http_receiver *receiver, size_t size);

static inline bool http_receiver_is_over(const struct http_receiver *receiver)
{
    return receiver->is_whole || receiver->error;
}

/* For one that has its head. */
static inline bool http_receiver_has_body(const struct http_receiver *receiver)
{
    return receiver->kind != HTTP_MESSAGE_RESPONSE_TO_HEAD && http_status_has_body(receiver->head.status);
}
