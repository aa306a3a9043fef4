/* A client's connection to an HTTP listener, and what a version of the protocol has to do on it. */
#pragma once

#include "daemon/http/request_head.h"
#include "daemon/http/site.h"

struct http_connection;

struct http_protocol {
    /* Sets `state`. False if memory is short. */
    bool (*open)(struct http_connection *connection);
    void (*received)(struct http_connection *connection, struct bytes data);
    /* All output has been sent, or an exchange has woken it. */
    void (*drained)(struct http_connection *connection);
    /* Every HTTP_SWEEP_MS: drops exchanges that have stalled, and enforces `http_header_timeout`. */
    void (*sweep)(struct http_connection *connection);
    /* Closes the connection once its exchanges have ended. Without `is_final`, a request under way may still arrive. */
    void (*wind_down)(struct http_connection *connection, bool is_final);
    /* The transport has closed. Closes the exchanges, and frees `state`. */
    void (*close)(struct http_connection *connection);
};

struct http_connection {
    struct transport transport;
    struct http_site *site;
    struct link link;
    struct http_peer peer;
    struct request_head head;

    const struct http_protocol *protocol; /* NULL until the first bytes have shown which. */
    void *state;
    size_t preface_size; /* Of the bytes so far, which are the start of HTTP/2's preface. */

    size_t exchange_count;
    bool has_had_request;
    int64_t idle_time; /* Without an exchange. */
};

/* A protocol says when each of its exchanges begins and ends. */
static inline void connection_add_exchange(struct http_connection *connection)
{
    connection->has_had_request = true;
    if (connection->exchange_count++)
        return;
    list_remove(&connection->link);
    list_append(&connection->site->busy, &connection->link);
}

static inline void connection_remove_exchange(struct http_connection *connection)
{
    if (--connection->exchange_count)
        return;
    connection->idle_time = 0;
    list_remove(&connection->link);
    list_append(&connection->site->idle, &connection->link);
}
