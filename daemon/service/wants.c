/* Operators name tenants and tokens in their messages, so those are known only after admission. */
#include "daemon/service/wants.h"

#include "proto/tenure/v1/admin.pb-c.h"

#define IS(message, type) (((const ProtobufCMessage *)(message))->descriptor == &tenure__v1__##type##__descriptor)

/* The two requests have different types of entry. */
#define FIND_HOSTS(request, turn)                              \
    for (size_t i = 0; i < (request)->n_settings; i++)         \
        if (strcmp((request)->settings[i]->key, "hosts") == 0) \
    (turn).wants.hosts = (request)->settings[i]->value

static struct turn turn_of_creation(const Tenure__V1__CreateTenantRequest *request)
{
    struct turn turn = {{request->name, .tenant_count = true}, .locks_directory = true};
    FIND_HOSTS(request, turn);
    return turn;
}

static struct turn turn_of_update(const Tenure__V1__UpdateTenantRequest *request)
{
    struct turn turn = {{request->name}, .locks_directory = true};
    FIND_HOSTS(request, turn);
    return turn;
}

struct turn wants_of_change(const struct rpc *rpc)
{
    if (rpc && tenant_of(rpc))
        return (struct turn){{tenant_of(rpc)->name}, .is_local = true};
    const void *message = rpc ? rpc->kept_request : NULL;
    if (!message)
        return (struct turn){0};
    if (IS(message, create_tenant_request))
        return turn_of_creation(message);
    if (IS(message, update_tenant_request))
        return turn_of_update(message);
    if (IS(message, tenant_request))
        return (struct turn){{((const Tenure__V1__TenantRequest *)message)->name}, .is_local = true};
    if (IS(message, create_token_request))
        return (struct turn){{((const Tenure__V1__CreateTokenRequest *)message)->tenant}};
    assert(IS(message, revoke_token_request));
    return (struct turn){{.token_id = ((const Tenure__V1__RevokeTokenRequest *)message)->id}};
}

static struct fleet_wants wants_of_report(const void *message)
{
    if (IS(message, list_tenants_request)) {
        const Tenure__V1__ListTenantsRequest *list = message;
        return (struct fleet_wants){list->name, .all_tenants = !*list->name, .page_after = list->page_token,
                                    .page_size = list->page_size};
    }
    if (IS(message, list_tokens_request))
        return (struct fleet_wants){((const Tenure__V1__ListTokensRequest *)message)->tenant, .all_tokens = true};
    if (IS(message, list_calls_request))
        return (struct fleet_wants){((const Tenure__V1__ListCallsRequest *)message)->tenant};
    return (struct fleet_wants){.tenant_count = true, .members = true};
}

/* What concerns only this daemon can be told without the store. */
static bool can_do_without(const struct daemon *daemon, const struct fleet_wants *wants)
{
    if (wants->all_tenants || wants->all_tokens)
        return false;
    return !wants->tenant || !*wants->tenant || index_find(&daemon->registry.tenants, wants->tenant);
}

static void on_loaded(struct fleet_waiter *waiter, const struct fault *fault)
{
    struct rpc_context *context = CONTAINER_OF(waiter, struct rpc_context, waiter);
    struct rpc *rpc = &context->rpc;
    if (rpc->is_abandoned)
        rpc_finish(rpc);
    else if (fault && !can_do_without(daemon_of(rpc), &waiter->wants))
        rpc_fail(rpc, fault);
    else
        rpc_handle_kept(rpc, context->route->method.handle);
}

void wants_load_and_handle(struct rpc *rpc, const void *message)
{
    struct fleet_waiter *waiter = &context_of(rpc)->waiter;
    rpc_keep_request(rpc);
    *waiter = (struct fleet_waiter){.wants = wants_of_report(message), .done = on_loaded};
    fleet_wait(daemon_of(rpc)->fleet, waiter);
}
