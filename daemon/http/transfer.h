/* One outbound request in libcurl's hands: from a relay to a server, and the response back. Either side's flow control
 * pauses the other. It speaks HTTP/1.1 alone, since libcurl buffers a paused stream of HTTP/2 by the megabyte. */
#pragma once

#include "daemon/http/pool.h"
#include "daemon/http/relay.h"

/* Zero it, and fill in the first fields. */
struct transfer {
    struct outbound_pool *pool;
    struct http_relay *relay; /* It has the request's head. */
    struct host host;
    bool is_allowed_address; /* The host is an address that `allow_outbound` names. */
    struct http_timeouts timeouts;
    /* Called once, and may close the transfer. Without an error, the whole response has been queued. */
    void (*ended)(struct transfer *transfer, enum http_error error, const char *cause);

    unsigned status; /* For its owner to read. */

    struct pool_transfer in_pool;
    CURL *easy;
    struct curl_slist *headers, *addresses;
    struct watcher timer;
    struct buffer fields; /* The response's, and then its trailers. */
    enum http_error error;
    int paused; /* CURLPAUSE_SEND and CURLPAUSE_RECV. */
    bool has_body, has_sent_head, has_dialled, was_denied, lacked_socket;
};

/* `addresses` are the host's, as the resolver gives them, or NULL if it is an address. It may end at once. */
void transfer_start(struct transfer *transfer, const char *addresses);
/* The relay has changed. It may end. */
void transfer_resume(struct transfer *transfer);
/* Also for one that never started. */
void transfer_close(struct transfer *transfer);
