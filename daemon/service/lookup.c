/* An RPC waits at most once for each thing. What the store lacks is not remembered, so what is new works at once. */
#include "daemon/service/lookup.h"

#include "base/memory.h"
#include "base/text.h"

enum lookup_kind { LOOKUP_CHANGES = 1 << 0, LOOKUP_TOKEN = 1 << 1, LOOKUP_TENANT = 1 << 2 };

struct admission {
    struct fleet_waiter waiter;
    struct rpc *rpc;
    struct header_block headers;
    char tenant[NAME_LONGEST + 1];
    enum lookup_kind lookup;
};

/* Whether it may go on without the latest changes is for its admission to say. */
static void on_looked_up(struct fleet_waiter *waiter, const struct fault *fault)
{
    struct admission *admission = CONTAINER_OF(waiter, struct admission, waiter);
    struct fault refusal;
    if (fault && admission->lookup != LOOKUP_CHANGES) {
        fault_set(&refusal, FAULT_UNAVAILABLE, "the database in `store` is away, and this daemon has not loaded the %s",
                  admission->lookup == LOOKUP_TOKEN ? "token" : "tenant");
        rpc_abort(admission->rpc, &refusal);
    }
    rpc_route_again(admission->rpc, &admission->headers);
    free(admission);
}

static bool wait_once(struct rpc *rpc, const struct header_block *headers, enum lookup_kind lookup, const char *tenant)
{
    struct rpc_context *context = context_of(rpc);
    struct fleet *fleet = daemon_of(rpc)->fleet;
    struct fault fault;
    if (context->lookups & lookup)
        return true;
    struct admission *admission = fleet_check_room(fleet, &fault) ? memory_new(sizeof *admission, &fault) : NULL;
    if (!admission) {
        rpc_abort(rpc, &fault);
        return false;
    }
    context->lookups |= lookup | LOOKUP_CHANGES;
    *admission = (struct admission){.rpc = rpc, .headers = *headers, .lookup = lookup};
    TEXT_COPY(admission->tenant, tenant);
    admission->waiter.wants =
        (struct fleet_wants){admission->tenant, lookup == LOOKUP_TOKEN ? context->token_hash : NULL};
    admission->waiter.done = on_looked_up;
    rpc_defer(rpc, &fleet->traffic);
    fleet_wait(fleet, &admission->waiter);
    return false;
}

bool lookup_token(struct rpc *rpc, const struct header_block *headers, const struct token *token)
{
    if (!token)
        return *context_of(rpc)->token_hash ? wait_once(rpc, headers, LOOKUP_TOKEN, "") : true;
    return fleet_standing(daemon_of(rpc)->fleet) == FLEET_BEHIND ? wait_once(rpc, headers, LOOKUP_CHANGES, "") : true;
}

bool lookup_tenant(struct rpc *rpc, const struct header_block *headers, const char *name)
{
    const struct tenant *tenant = index_find(&daemon_of(rpc)->registry.tenants, name);
    if ((tenant && tenant->incarnation) || !name_is_valid(name))
        return true;
    return wait_once(rpc, headers, LOOKUP_TENANT, name);
}
