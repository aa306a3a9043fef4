/* What the services know of an RPC beyond its messages: who asks, and for which tenant. */
#pragma once

#include "daemon/rpc/request.h"
#include "daemon/service/state.h"
#include "daemon/supervisor/call.h"

/* Who may call a method. */
enum access { ACCESS_ANYONE, ACCESS_KNOWN, ACCESS_CALLS, ACCESS_TENANT, ACCESS_OPERATOR };

enum method_flags {
    METHOD_UPLOAD = 1 << 0,  /* Its messages may be as large as a module. */
    METHOD_CHANGES = 1 << 1, /* It would make the nodes of a fleet differ. */
    METHOD_REPORTS = 1 << 2, /* It only reads what the daemon holds, so operators may call it on a stopped tenant. */
    METHOD_AUDITED = 1 << 3, /* It is an administrative act, so that refusing it is logged too. */
    METHOD_SHARES = 1 << 4,  /* With a shared store, `declared_only` allows it in spite of METHOD_CHANGES. */
};

struct route {
    struct method method;
    enum access access;
    unsigned flags;
};

struct rpc_context {
    struct rpc rpc;
    const struct route *route;    /* NULL if the RPC was refused before one was found. */
    char token_hash[DIGEST_SIZE]; /* Empty if it showed no token. */
    struct tenant *tenant;        /* Held. NULL unless the method is for tenants. */

    struct call call; /* Only with a tenant. Handlers set its request and its names. */

    /* Only in a fleet. */
    struct fleet_waiter waiter;
    unsigned lookups;     /* Those that it has waited for. */
    struct method method; /* The route's, with another handler. */
};

static inline struct rpc_context *context_of(const struct rpc *rpc)
{
    return CONTAINER_OF(rpc, struct rpc_context, rpc);
}

static inline struct tenant *tenant_of(const struct rpc *rpc)
{
    return context_of(rpc)->tenant;
}

static inline struct daemon *daemon_of(const struct rpc *rpc)
{
    return CONTAINER_OF(rpc->connections, struct daemon, server.connections);
}
