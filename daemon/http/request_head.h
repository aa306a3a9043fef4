/* The head of a client's request: collected as either protocol delivers it, and then checked and made fit for a guest.
 * A connection reads one section of fields at a time, so it needs only one of these, also for trailers. */
#pragma once

#include "base/http.h"
#include "config/host.h"

#define REQUEST_HEAD_LIMIT (32 * KIB)
#define REQUEST_TARGET_LIMIT (8 * KIB)
enum { REQUEST_FIELD_LIMIT = 256, REQUEST_METHOD_SIZE = 32 };

/* The other end of a connection. */
struct http_peer {
    struct ip_address address;
    struct ip_text text;
    bool is_secure;
};

struct request_head {
    const char *protocol;
    char method[REQUEST_METHOD_SIZE];
    char authority[HOST_NAME_SIZE + sizeof ":65535"];
    struct buffer target, fields;
    unsigned field_count;
    unsigned refusal; /* The status for the first thing that was wrong, or 0. */

    struct buffer normal_target;
};

/* A request that has passed. It points into the struct request_head. */
struct checked_request {
    struct http_head head;
    struct host host;
    struct bytes path;
    struct ip_text client;
    bool expects_continue;
};

/* Empties it for the next section. A zeroed one is empty too. */
void request_head_clear(struct request_head *head);
void request_head_free(struct request_head *head);

void request_head_refuse(struct request_head *head, unsigned status);
void request_head_set_method(struct request_head *head, struct bytes method);
/* HTTP/2's :authority. A `host` field must then agree with it. */
void request_head_set_authority(struct request_head *head, struct bytes authority);
void request_head_add_to_target(struct request_head *head, struct bytes piece);
void request_head_add_field(struct request_head *head, struct bytes name, struct bytes value);

/* These return 0, or the status to refuse the request with. */
unsigned request_head_check(struct request_head *head, const struct http_peer *peer, const char *trusted_proxies,
                            struct checked_request *request);
/* Leaves in `fields` those that a guest may see. */
unsigned request_head_check_trailers(struct request_head *head);
