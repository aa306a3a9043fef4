/* A request or a response, in either version of wasi:http. It has arrived on a lease, or the guest has made it. */
#pragma once

#include "runtime/world/http/body.h"

enum request_part { PART_METHOD, PART_SCHEME, PART_AUTHORITY, PART_TARGET, PART_COUNT };

enum timeout_kind { TIMEOUT_CONNECT, TIMEOUT_FIRST_BYTE, TIMEOUT_BETWEEN_BYTES, TIMEOUT_COUNT };

struct request_options {
    uint64_t timeouts[TIMEOUT_COUNT];
    bool has_timeout[TIMEOUT_COUNT];
    bool is_frozen;
};

struct http_message {
    uint32_t references;
    bool is_request;
    uint16_t status;
    char *parts[PART_COUNT]; /* Each may be NULL, which for the method means GET. */
    struct fields *headers;
    struct request_options options; /* Frozen if the request has any. */

    struct http_lease *source; /* If it has arrived. */
    struct outgoing_body body; /* For sending it. */

    /* In 0.2: the guest has taken the body, and that body's stream. */
    bool has_given_body, has_given_stream;
    /* In 0.3, if the guest has made it: its body, which may be NULL, and its trailers. */
    struct conduit *contents, *trailers;
    struct conduit *receipt; /* In their place once a guest has consumed it: how that guest has fared. */
};

/* These give NULL with a fault pending. The first takes over a guest's `own` of the headers. */
struct http_message *http_message_new(struct host_call *call, bool is_request, struct component_value headers);
/* The lease has its head. */
struct http_message *http_message_receive(struct host_call *call, struct http_lease *lease);
struct http_message *http_message_retain(struct http_message *message);
/* Accepts NULL. It serves as a resource's `drop`. */
void http_message_release(void *object);

/* These send the head, and what has been written of the body. A message is sent at most once. */

/* Returns the caller's reference to the exchange, or NULL with `*error` set. */
struct http_lease *http_message_send_request(struct host_call *call, struct http_message *request,
                                             enum http_error *error);
void http_message_send_response(struct host_call *call, struct http_message *response, struct http_lease *lease);

/* An `err` with an `error-code`. */
struct component_value http_error_result(struct host_call *call, enum http_error error);

static inline enum http_error http_error_of(struct component_value code)
{
    return code.tag + 1;
}

/* A result<option<trailers>, error-code>, for a message that is whole or has failed. */
struct component_value http_trailers_result(struct host_call *call, const struct http_lease *lease);
