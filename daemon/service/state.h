/* The state that RPCs act on. All of it belongs to the one loop; what would block goes through a queue. */
#pragma once

#include "config/config.h"
#include "daemon/data/expiry.h"
#include "daemon/fleet/fleet.h"
#include "daemon/http/pool.h"
#include "daemon/http/server.h"
#include "daemon/rpc/server.h"
#include "daemon/store/store.h"
#include "daemon/supervisor/supervisor.h"
#include "daemon/tenant/registry.h"

struct daemon {
    struct loop loop;
    struct config *config;
    struct tls_context *tls; /* NULL without TLS. */
    struct registry registry;
    struct store *store; /* NULL in a private daemon. */
    struct fleet *fleet; /* NULL unless the store is shared. */
    struct data data;
    struct expiry expiry;

    /* Whatever alters tenants, tokens or modules goes through `changes`: it checks the state, writes the store and
     * only then changes memory. So each sees the result of the one before, and what is visible is durable. */
    struct work_queue changes;
    struct work_queue reads, reloads, backups;

    struct server server;
    struct http_server http;
    struct outbound_pools outbound;
    struct budget reflection_traffic; /* Any token may ask, so it is charged to no tenant. */
    struct supervisor supervisor;
    uv_timer_t token_expiry; /* Due no later than any token that an open RPC was admitted with. */
    int64_t started_at;
    bool listens_beyond_loopback, has_reload_failed;
};

/* Whether named instances outlast their worker. Under `declared_only` the daemons of a fleet would come to differ. */
static inline bool daemon_keeps_instances(const struct daemon *daemon)
{
    return daemon->store && (daemon->fleet || !daemon->config->declared_only);
}
