/* Admits, sweeps and drains connections. */
#include "daemon/rpc/server.h"

#include "daemon/rpc/connection_limit.h"
#include "daemon/rpc/session.h"
#include "daemon/rpc/stalls.h"

#include <unistd.h>

static void sweep(uv_timer_t *timer)
{
    struct server *server = CONTAINER_OF(timer, struct server, sweep_timer);
    LIST_EACH(connection, &server->connections.all, struct connection, link) {
        stalls_sweep(connection, server->stall_timeout);
        transport_check_lingering(&connection->transport);
    }
}

void server_init(struct server *server, struct loop *loop, const struct router *router,
                 void (*disconnected)(struct connection_set *set))
{
    *server = (struct server){.connections = {.loop = loop, .router = router, .disconnected = disconnected}};
    list_init(&server->connections.all);
    uv_timer_init(&loop->uv, &server->sweep_timer);
    uv_timer_start(&server->sweep_timer, sweep, STALLS_SWEEP_MS, STALLS_SWEEP_MS);
}

void server_adopt(struct server *server, int fd, struct tls_context *tls, const struct peer *peer)
{
    struct tls_session *session = tls ? tls_session_new(tls, fd) : NULL;
    connection_limit_make_room(&server->connections);
    if ((tls && !session) || !session_open(&server->connections, fd, session, peer)) {
        tls_session_free(session);
        close(fd);
    }
}

void server_each_rpc(struct server *server, void (*visit)(struct rpc *rpc))
{
    LIST_EACH(connection, &server->connections.all, struct connection, link) {
        LIST_EACH(rpc, &connection->rpcs, struct rpc, link)
            visit(rpc);
    }
}

static void tell_of_draining(struct rpc *rpc)
{
    if (rpc->hooks->draining)
        rpc->hooks->draining(rpc);
}

void server_drain(struct server *server)
{
    server->connections.is_draining = true;
    server_each_rpc(server, tell_of_draining);
    LIST_EACH(connection, &server->connections.all, struct connection, link)
        connection_send_shutdown_notice(connection);
}

void server_refuse_new_calls(struct server *server)
{
    LIST_EACH(connection, &server->connections.all, struct connection, link)
        connection_send_goaway(connection);
}

void server_close_all(struct server *server)
{
    LIST_EACH(connection, &server->connections.all, struct connection, link)
        transport_close(&connection->transport);
}
