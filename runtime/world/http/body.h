/* A body that the guest writes. It may begin, and even end, before its message is sent. */
#pragma once

#include "runtime/world/http/fields.h"
#include "runtime/world/http/lease.h"

struct outgoing_body {
    struct wasi_stream stream;
    struct http_lease *lease; /* NULL until the message is sent. */
    struct buffer early;      /* What was written until then. */
    struct fields *trailers;  /* Likewise. */
    int64_t declared_size;    /* Or HTTP_NO_LENGTH. */
    uint64_t size;
    enum http_error size_error; /* For a request or for a response. */
    enum http_error error;
    bool is_finished;
    bool may_be_left_out; /* As in the response to HEAD. */
};

void body_open(struct outgoing_body *body, struct budget *budget, int64_t declared_size, enum http_error size_error);
void body_close(struct outgoing_body *body);

/* The head has been sent on the lease. Waits until what was written so far has followed it. */
void body_attach(struct host_call *call, struct outgoing_body *body, struct http_lease *lease);
/* Takes over the trailers, which may be NULL. Returns what is wrong with the message. */
enum http_error body_finish(struct host_call *call, struct outgoing_body *body, struct fields *trailers);
/* Does nothing to one that has been finished, or has failed. */
void body_fail(struct outgoing_body *body, enum http_error error);
