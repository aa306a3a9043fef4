/* Counts the connections of each tenant, and chooses the one to close. */
#include "daemon/rpc/connection_limit.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/name.h"
#include "daemon/base/log.h"

/* Anonymous connections have this much room even at the limit, so that a newcomer gets as far as its token. */
enum { MIN_ANONYMOUS = 64 };

/* The connections whose latest call had a token of one tenant. The name is empty for rights over all tenants. */
struct connection_group {
    char name[NAME_LONGEST + 1];
    size_t count;
};

void connection_limit_release(struct connection *connection)
{
    struct connection_set *set = connection->set;
    struct connection_group *group = connection->group;
    if (!group)
        return;
    connection->group = NULL;
    set->admitted_count--;
    if (--group->count == 0)
        free(index_remove(&set->groups, group->name));
    if (!set->groups.count)
        index_free(&set->groups);
}

static bool join_group(struct connection *connection, const char *name, struct fault *fault)
{
    struct connection_set *set = connection->set;
    struct connection_group *group = index_find(&set->groups, name);
    if (!group) {
        group = index_reserve(&set->groups, 1, fault) ? memory_new(sizeof *group, fault) : NULL;
        if (!group)
            return false;
        TEXT_COPY(group->name, name);
        index_insert(&set->groups, group);
    }
    group->count++;
    set->admitted_count++;
    connection_limit_release(connection);
    connection->group = group;
    connection->peer.is_known = true;
    return true;
}

void connection_limit_make_room(struct connection_set *set)
{
    if (set->count < set->max_connections)
        return;
    struct connection *oldest = NULL;
    size_t count = 0;
    LIST_EACH(connection, &set->all, struct connection, link) {
        if (connection->transport.is_closing || !peer_is_anonymous(&connection->peer))
            continue;
        oldest = oldest ? oldest : connection;
        if (++count == MIN_ANONYMOUS) {
            transport_close(&oldest->transport);
            return;
        }
    }
}

static struct connection *find_idle_longest(struct connection_set *set)
{
    LIST_EACH(connection, &set->all, struct connection, link) {
        if (connection->group && list_is_empty(&connection->rpcs) && !transport_has_undelivered(&connection->transport))
            return connection;
    }
    return NULL;
}

/* One of the tenant that holds most, if it would still hold as many as the newcomer's. */
static struct connection *find_past_fair_share(struct connection_set *set, const char *newcomer)
{
    const struct connection_group *own = *newcomer ? index_find(&set->groups, newcomer) : NULL;
    size_t most = (own ? own->count : 0) + 1;
    struct connection *found = NULL;
    LIST_EACH(connection, &set->all, struct connection, link) {
        if (connection->group && *connection->group->name && connection->group->count > most) {
            most = connection->group->count;
            found = connection;
        }
    }
    return found;
}

/* Returns whether the newcomer may stay. */
static bool evict_one(struct connection_set *set, const char *tenant, bool is_operator)
{
    struct connection *victim = find_idle_longest(set);
    if (!victim && is_operator)
        return true;
    if (!victim) {
        victim = find_past_fair_share(set, tenant);
        if (!victim)
            return false;
        log_line("connection", "closing the one from %s: tenant %s holds %zu of `max_connections`", victim->peer.name,
                 victim->group->name, victim->group->count);
    }
    connection_limit_release(victim);
    transport_close(&victim->transport);
    return true;
}

bool connection_limit_admit(struct connection *connection, const char *tenant, bool is_operator, struct fault *fault)
{
    struct connection_set *set = connection->set;
    if (connection->group && strcmp(connection->group->name, tenant) == 0)
        return true;
    if (!connection->group && set->admitted_count >= set->max_connections && !evict_one(set, tenant, is_operator))
        return fault_set(fault, FAULT_UNAVAILABLE, "the daemon has its `max_connections`, and all of them are busy");
    return join_group(connection, tenant, fault);
}
