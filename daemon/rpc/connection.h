/* A client's HTTP/2 connection, and the set of all of them. session.c opens connections and feeds them. */
#pragma once

#include "base/index.h"
#include "daemon/io/listener.h"
#include "daemon/io/transport.h"
#include "daemon/rpc/frame_filter.h"
#include "daemon/rpc/headers.h"

#include <nghttp2/nghttp2.h>

struct connection_set {
    struct loop *loop;
    const struct router *router;
    void (*disconnected)(struct connection_set *set); /* A connection has closed. */
    uint32_t max_connections, max_streams;
    bool is_draining;

    struct link all; /* Least recently used first. */
    size_t count;

    /* For connection_limit.c. */
    size_t admitted_count;
    struct index groups;
};

struct connection {
    struct connection_set *set;
    struct link link, rpcs;
    struct transport transport;
    struct frame_filter filter;
    nghttp2_session *session;
    struct peer peer;
    struct connection_group *group; /* NULL until it counts toward `max_connections`. */
    struct header_block headers;
    size_t section_size; /* Of all fields in the block that is arriving. */
    bool has_sent_goaway;
    bool has_named_encodings;

    /* For stalls.c. The flags tell of DATA frames since its last sweep. */
    bool has_sent_data, has_received_data;
    int64_t idle_time;
};

/* The two steps of a graceful shutdown: see io/http2.h. */
void connection_send_shutdown_notice(struct connection *connection);
void connection_send_goaway(struct connection *connection);
