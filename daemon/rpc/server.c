/* The set of connections: admitting, visiting and draining them. */
#include "daemon/rpc/connection.h"
#include "daemon/rpc/seats.h"

#include <unistd.h>

void server_init(struct server *server)
{
    list_init(&server->connections);
}

void server_adopt(struct server *server, int fd, struct tls_context *tls, const struct peer *peer)
{
    struct tls_session *session = tls ? tls_session_new(tls, fd) : NULL;
    seats_make_room_for_stranger(server);
    if ((tls && !session) || !connection_open(server, fd, session, peer)) {
        tls_session_free(session);
        close(fd);
    }
}

void server_limit_rpc(struct rpc *rpc, size_t max_message, struct budget *budget, struct lane *lane)
{
    rpc->reader.limit = max_message;
    rpc->reader.partial.budget = rpc->reader.inflated.budget = rpc->undecoded.budget = rpc->out.budget = budget;
    rpc->lane = lane;
}

void server_allow_messages(struct rpc *rpc, size_t size)
{
    rpc->reader.limit = MAX(rpc->reader.limit, size);
}

void server_each_rpc(struct server *server, void (*visit)(struct rpc *rpc, void *context), void *context)
{
    LIST_EACH(connection, &server->connections, struct connection, link) {
        LIST_EACH(rpc, &connection->rpcs, struct rpc, link)
            visit(rpc, context);
    }
}

size_t server_count_siblings(const struct rpc *rpc)
{
    size_t count = 0;
    LIST_EACH(sibling, &rpc->connection->rpcs, struct rpc, link)
        count += !sibling->has_status;
    return count;
}

const struct peer *server_peer_of(const struct rpc *rpc)
{
    static const struct peer gone = {.name = "a closed connection"};
    return rpc->connection ? &rpc->connection->peer : &gone;
}

static void tell_of_draining(struct rpc *rpc, void *unused)
{
    (void)unused;
    if (rpc->hooks->draining)
        rpc->hooks->draining(rpc);
}

void server_drain(struct server *server)
{
    server->is_draining = true;
    server_each_rpc(server, tell_of_draining, NULL);
    LIST_EACH(connection, &server->connections, struct connection, link)
        connection_warn_of_closing(connection);
}

void server_drain_firmly(struct server *server)
{
    LIST_EACH(connection, &server->connections, struct connection, link)
        connection_say_goodbye(connection);
}

void server_close_all(struct server *server)
{
    LIST_EACH(connection, &server->connections, struct connection, link)
        wire_close(&connection->wire);
}
