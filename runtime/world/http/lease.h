/* An instance's hold on an exchange of runtime/wasi/http.h. Its resources may outlast the call, which the exchange does
 * not: from then on, the lease behaves as if the connection had been cut. */
#pragma once

#include "runtime/wasi/http.h"
#include "runtime/world/face.h"

struct http_lease {
    struct http_lease *next, **previous; /* Among those of its call. */
    struct wasi_http_exchange *exchange; /* NULL once it has ended. */
    uint32_t references;
    bool is_outbound;

    /* Of the message that the guest writes. */
    bool has_sent_head;
    enum http_error failure;
    char *explanation; /* A handler's own words for its failure, or NULL. */

    /* Of the message that it reads. The last two only become ready, and carry no bytes. */
    struct wasi_stream body;
    struct wasi_stream head;
    struct wasi_stream end; /* Checking it discards the body, which the end is behind. */
};

/* Of the request that the call serves. NULL with a fault pending. */
struct http_lease *lease_open_inbound(struct host_call *call);
/* NULL with `*error` set. */
struct http_lease *lease_open_outbound(struct host_call *call, const struct http_timeouts *timeouts,
                                       enum http_error *error);
struct http_lease *lease_retain(struct http_lease *lease);
/* Accepts NULL. */
void lease_release(struct http_lease *lease);
/* Lets go of the exchange now. An outbound one is cut off. */
void lease_end(struct http_lease *lease);

struct wasi_http_arrival lease_check(const struct http_lease *lease);
/* Cuts off the message that the guest writes, unless that has been finished. */
void lease_fail(struct http_lease *lease, enum http_error error);
