/* gRPC over HTTP/2: the connections of one daemon, whichever listener they came from. */
#pragma once

#include "daemon/rpc/rpc.h"

struct server {
    struct connection_set connections;
    int64_t stall_timeout;
    uv_timer_t sweep_timer;
};

/* `disconnected` is called after each connection has closed. */
void server_init(struct server *server, struct loop *loop, const struct router *router,
                 void (*disconnected)(struct connection_set *set));
/* Takes over `fd`. `tls` may be NULL. */
void server_adopt(struct server *server, int fd, struct tls_context *tls, const struct peer *peer);
/* `visit` may abort the RPC that it is given. */
void server_each_rpc(struct server *server, void (*visit)(struct rpc *rpc));

/* Tells every client to go elsewhere. Each connection closes once its calls have ended and their replies arrived. */
void server_drain(struct server *server);
/* For clients that have not answered the first notice. */
void server_refuse_new_calls(struct server *server);
void server_close_all(struct server *server);
