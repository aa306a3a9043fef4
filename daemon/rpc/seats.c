/* Counts the connections of each tenant, and chooses the one to close. */
#include "daemon/rpc/seats.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/name.h"
#include "daemon/base/log.h"
#include "daemon/rpc/connection.h"

/* Strangers have this much room even when every seat is taken, so that a newcomer gets as far as its token. */
enum { LEAST_STRANGERS = 64 };

/* The connections whose latest call had a token of one tenant. The name is empty for rights over all tenants. */
struct party {
    char name[NAME_LONGEST + 1];
    size_t seats;
};

void seats_give_up(struct connection *connection)
{
    struct server *server = connection->server;
    struct party *party = connection->party;
    if (!party)
        return;
    connection->party = NULL;
    server->seats_taken--;
    if (--party->seats == 0)
        free(index_remove(&server->parties, party->name));
    if (!server->parties.count)
        index_free(&server->parties);
}

static bool sit_down(struct connection *connection, const char *name, struct fault *fault)
{
    struct server *server = connection->server;
    struct party *party = index_find(&server->parties, name);
    if (!party) {
        if (!index_reserve(&server->parties, 1, fault) || !(party = memory_new(sizeof *party, fault)))
            return false;
        TEXT_COPY(party->name, name);
        index_insert(&server->parties, party);
    }
    party->seats++;
    server->seats_taken++;
    seats_give_up(connection);
    connection->party = party;
    connection->peer.is_known = true;
    return true;
}

void seats_make_room_for_stranger(struct server *server)
{
    if (server->connection_count < server->max_connections)
        return;
    struct connection *oldest = NULL;
    size_t count = 0;
    LIST_EACH(connection, &server->connections, struct connection, link) {
        if (connection->wire.is_closing || !peer_is_stranger(&connection->peer))
            continue;
        oldest = oldest ? oldest : connection;
        if (++count == LEAST_STRANGERS) {
            wire_close(&oldest->wire);
            return;
        }
    }
}

static struct connection *find_idle_longest(struct server *server)
{
    LIST_EACH(connection, &server->connections, struct connection, link) {
        if (connection->party && list_is_empty(&connection->rpcs) && !wire_backlog(&connection->wire))
            return connection;
    }
    return NULL;
}

/* One of the tenant that holds most, if it would still hold as many as the newcomer's. */
static struct connection *find_past_fair_share(struct server *server, const char *newcomer)
{
    const struct party *own = *newcomer ? index_find(&server->parties, newcomer) : NULL;
    size_t most = (own ? own->seats : 0) + 1;
    struct connection *found = NULL;
    LIST_EACH(connection, &server->connections, struct connection, link) {
        if (connection->party && *connection->party->name && connection->party->seats > most) {
            most = connection->party->seats;
            found = connection;
        }
    }
    return found;
}

static bool free_a_seat(struct server *server, const char *tenant, bool is_operator)
{
    struct connection *loser = find_idle_longest(server);
    if (!loser && !is_operator && (loser = find_past_fair_share(server, tenant)))
        log_line("connection", "closing the one from %s: tenant %s holds %zu of `max_connections`", loser->peer.name,
                 loser->party->name, loser->party->seats);
    if (loser) {
        seats_give_up(loser);
        wire_close(&loser->wire);
    }
    return loser || is_operator;
}

bool server_seat(struct rpc *rpc, const char *tenant, bool is_operator, struct fault *fault)
{
    struct connection *connection = rpc->connection;
    struct server *server = rpc->server;
    if (connection->party && strcmp(connection->party->name, tenant) == 0)
        return true;
    if (!connection->party && server->seats_taken >= server->max_connections &&
        !free_a_seat(server, tenant, is_operator))
        return fault_set(fault, FAULT_UNAVAILABLE, "the daemon has its `max_connections`, and all of them are busy");
    return sit_down(connection, tenant, fault);
}
