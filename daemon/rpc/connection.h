/* What the files of daemon/rpc/ know of each other: a connection feeds its RPCs, and they answer through it. */
#pragma once

#include "daemon/rpc/server.h"
#include "daemon/rpc/sieve.h"

#include <nghttp2/nghttp2.h>

#define REQUEST_HEADERS(X)          \
    X(METHOD, ":method")            \
    X(PATH, ":path")                \
    X(CONTENT_TYPE, "content-type") \
    X(TIMEOUT, "grpc-timeout")      \
    X(ENCODING, "grpc-encoding")    \
    X(TENANT, "x-tenant")           \
    X(AUTHORIZATION, "authorization")

enum request_header {
#define X(header, name) HEADER_##header,
    REQUEST_HEADERS(X)
#undef X
        HEADER_COUNT
};

enum { HEADER_VALUE_SIZE = 272 };

/* HTTP/2 sends one header block at a time, so a connection needs only one of these. */
struct header_block {
    char values[HEADER_COUNT][HEADER_VALUE_SIZE];
    unsigned seen;          /* A bit for each. */
    const char *bad_header; /* The name of one that is repeated or too long, or holds a NUL. */
};

struct connection {
    struct server *server;
    struct link link, rpcs;
    struct wire wire;
    struct sieve sieve;
    nghttp2_session *session;
    struct peer peer;
    struct party *party; /* NULL without a seat. */
    struct header_block headers;
    bool has_said_goodbye;
};

/* Returns NULL, having closed nothing, if memory is short. */
struct connection *connection_open(struct server *server, int fd, struct tls_session *tls, const struct peer *peer);
void connection_warn_of_closing(struct connection *connection);
void connection_say_goodbye(struct connection *connection);

struct rpc *rpc_open(struct connection *connection, int32_t stream_id);
void rpc_release(struct rpc *rpc);
void rpc_on_headers(struct rpc *rpc, const struct header_block *headers);
void rpc_on_data(struct rpc *rpc, struct bytes data);
void rpc_on_half_close(struct rpc *rpc);
void rpc_on_stream_close(struct rpc *rpc);

/* response.c: starts or resumes sending rpc->out, and then the status if there is one. */
void response_continue(struct rpc *rpc);
/* Sets the status of a failure. */
void response_set_failure(struct rpc *rpc, enum grpc_status status, const char *message,
                          const Tenure__V1__Fault *details);
/* Answers a client that does not speak gRPC. */
void response_refuse_http(struct rpc *rpc, const char *http_status);
void rpc_on_drained(struct rpc *rpc);

static inline bool rpc_is_open(const struct rpc *rpc)
{
    return rpc->connection && !rpc->has_status;
}
