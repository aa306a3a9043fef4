/* One request and its response, between a client and a worker, whatever the version of HTTP.
 *
 * The protocol pushes the request in, and pulls the response out (see response.h) when its client has room. So each
 * side's flow control drives the other's. A failure becomes the response, unless a head has been pulled already; then
 * it cuts the response off. An exchange lasts until the protocol has closed it and the worker has answered. */
#pragma once

#include "daemon/http/relay.h"
#include "daemon/http/request_head.h"
#include "daemon/http/site.h"
#include "daemon/supervisor/call.h"

struct exchange {
    struct http_site *site;
    /* There may be more to pull, or room to push. It must only arrange to look later. NULL once it is closed. */
    void (*wake)(void *client);
    void *client;

    struct tenant *tenant;      /* Held. NULL if the request named no tenant's host. */
    struct host_lookup *lookup; /* In a fleet, while it waits to learn whose host that is. */
    struct call call;
    struct request request;
    struct http_relay relay;
    struct stream log;

    uint64_t request_size;
    bool is_submitted, has_whole_request, expects_continue;
    bool is_refused; /* The daemon has answered in the guest's place, or cut its response off. */
    bool has_begun_response, has_ended_response;

    size_t progress; /* The bytes moved to or from the client since `stalled_time` began. */
    int64_t stalled_time;
};

/* NULL if memory is short. */
struct exchange *exchange_open(struct http_site *site, void (*wake)(void *client), void *client);
/* The client has its response, or has left. A guest that has finished its response runs on. */
void exchange_close(struct exchange *exchange);

/* The request, in order. Nothing goes to the worker before exchange_flush, so a small one goes as one message. */
void exchange_add_head(struct exchange *exchange, struct request_head *head, const struct http_peer *peer);
void exchange_add_body(struct exchange *exchange, struct bytes data);
void exchange_add_end(struct exchange *exchange, struct request_head *trailers);
void exchange_flush(struct exchange *exchange);
/* For a request that has turned out bad, at any point. */
void exchange_refuse(struct exchange *exchange, unsigned status);

static inline bool exchange_has_room(const struct exchange *exchange)
{
    return !http_relay_backlog(&exchange->relay);
}
