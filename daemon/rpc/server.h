/* gRPC over HTTP/2: the connections of one daemon, whichever listener they came from. */
#pragma once

#include "base/index.h"
#include "daemon/io/listener.h"
#include "daemon/io/wire.h"
#include "daemon/rpc/rpc.h"

/* The request headers that matter. An absent one is empty. */
struct request_head {
    const char *path, *tenant, *authorization;
};

struct server {
    struct loop *loop;
    /* Sets rpc->method and calls server_limit_rpc, or refuses the RPC. No message has been read yet. */
    void (*route)(struct rpc *rpc, const struct peer *peer, const struct request_head *head);
    /* The RPC is about to be freed. */
    void (*release)(struct rpc *rpc);
    /* A connection has closed. */
    void (*disconnected)(struct server *server);
    uint32_t max_connections, max_streams;

    struct link connections; /* The one that was used longest ago is first. */
    size_t connection_count, seats_taken;
    struct index parties; /* See seats.c. */
    bool is_draining;
};

/* The caller has filled in the members above `connections`. */
void server_init(struct server *server);
/* Takes over `fd`. `tls` may be NULL. */
void server_adopt(struct server *server, int fd, struct tls_context *tls, const struct peer *peer);
/* The RPC has shown a right to `tenant`, or with "" to all. Counts its connection toward `max_connections`, which may
 * close another. */
MUST_CHECK bool server_seat(struct rpc *rpc, const char *tenant, bool is_operator, struct fault *fault);
/* Sets the largest message, what the RPC's buffers are charged to, and where slow decoding happens. */
void server_limit_rpc(struct rpc *rpc, size_t max_message, struct budget *budget, struct lane *lane);
/* Later messages may be of this size, even if the limit was lower. For the handler. */
void server_allow_messages(struct rpc *rpc, size_t size);
/* `visit` may abort the RPC that it is given. */
void server_each_rpc(struct server *server, void (*visit)(struct rpc *rpc, void *context), void *context);
/* How many RPCs are open on its connection, itself included. */
size_t server_count_siblings(const struct rpc *rpc);
const struct peer *server_peer_of(const struct rpc *rpc);

/* Tells every client to go elsewhere. Each connection closes once its calls have ended. */
void server_drain(struct server *server);
/* For clients that have not answered the first notice: no further call is accepted. */
void server_drain_firmly(struct server *server);
void server_close_all(struct server *server);
