/* ListCalls, CancelCall and GetDaemon: the operator's view of what is running. */
#include "base/vector.h"
#include "config/version.h"
#include "daemon/daemon.h"
#include "daemon/service/audit.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"
#include "daemon/supervisor/pressure.h"
#include "daemon/supervisor/request.h"

#include <inttypes.h>
#include <unistd.h>

struct listing {
    struct arena *arena;
    VECTOR(Tenure__V1__Call *) calls;
    int64_t now;
};

static char *or_empty(const char *text)
{
    return (char *)(text ? text : "");
}

static void add_call(struct request *request, void *context)
{
    struct listing *listing = context;
    if (!request->origin)
        return;
    Tenure__V1__Call *call = REPLY_NEW(listing->arena, call);
    call->id = request->number;
    call->tenant = request->tenant->name;
    call->method = strrchr(request->origin->method->path, '/') + 1;
    call->module = or_empty(request->loads ? request->loads->name : request->module_name);
    call->instance = or_empty(request->instance);
    call->function = or_empty(request->function);
    call->state = request_has_begun(request) ? "running" : "waiting";
    call->elapsed_ns = listing->now - request->submitted_at;
    VECTOR_PUSH(listing->arena, &listing->calls, call);
}

static const ProtobufCMessage *list_calls(struct arena *arena, const struct rpc *rpc, const void *subject)
{
    const char *only = subject;
    struct listing listing = {.arena = arena, .now = clock_now()};
    INDEX_EACH(tenant, &rpc->daemon->tenants, struct tenant) {
        if (!*only || strcmp(only, tenant->name) == 0)
            requests_each(tenant, add_call, &listing);
    }
    Tenure__V1__ListCallsResponse *response = REPLY_NEW(arena, list_calls_response);
    response->calls = listing.calls.items;
    response->n_calls = listing.calls.count;
    return &response->base;
}

void serve_list_calls(struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListCallsRequest *request = message;
    reply_with_list(rpc, request->tenant, list_calls, request->tenant);
}

struct search {
    uint64_t number;
    struct request *found;
};

static void match_call(struct request *request, void *context)
{
    struct search *search = context;
    if (request->origin && request->number == search->number)
        search->found = request;
}

void serve_cancel_call(struct rpc *rpc, const void *message)
{
    struct search search = {.number = ((const Tenure__V1__CancelCallRequest *)message)->id};
    INDEX_EACH(tenant, &rpc->daemon->tenants, struct tenant)
        requests_each(tenant, match_call, &search);
    if (!search.found) {
        rpc_failf(rpc, FAULT_NOT_FOUND, "no call %" PRIu64 " is running or waiting", search.number);
        return;
    }
    struct actor actor = audit_actor_of(rpc);
    audit_act(&actor, NULL, "cancel call %" PRIu64 " of tenant %s", search.number, search.found->tenant->name);
    request_withdraw(search.found, WORKER_CANCEL);
    rpc_reply_empty(rpc);
}

void serve_get_daemon(struct rpc *rpc, const void *message)
{
    (void)message;
    const struct daemon *daemon = rpc->daemon;
    Tenure__V1__Daemon response = TENURE__V1__DAEMON__INIT;
    response.version = TENURE_VERSION;
    response.pid = getpid();
    response.uptime_ns = clock_now() - daemon->started_at;
    response.tenants = daemon->tenants.count;
    response.workers = daemon->supervisor.worker_count;
    response.connections = daemon->server.connection_count;
    response.memory_bytes = daemon->supervisor.memory_in_use;
    response.memory_budget_bytes = pressure_budget(&daemon->supervisor);
    response.declared_only = daemon->config->declared_only;
    rpc_reply(rpc, &response.base);
}
