/* ListCalls, CancelCall and GetDaemon: the operator's view of what is running. */
#include "base/vector.h"
#include "config/version.h"
#include "daemon/service/audit.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"

#include "base/clock.h"
#include "daemon/service/paging.h"
#include <inttypes.h>
#include <unistd.h>

/* NULL for an RPC that is neither a worker's business nor waiting for its client, such as one that follows a log. */
static const char *state_of(const struct rpc_context *context)
{
    const struct rpc *rpc = &context->rpc;
    if (context->request)
        return request_has_begun(context->request) ? "running" : "waiting";
    if (rpc_backlog(rpc))
        return "sending";
    return rpc_is_receiving(rpc) ? "receiving" : NULL;
}

static Tenure__V1__Call *describe(struct arena *arena, struct rpc_context *context, int64_t now)
{
    Tenure__V1__Call *call = REPLY_NEW(arena, call);
    call->id = context->id;
    call->tenant = context->tenant->name;
    call->method = strrchr(context->route->method.path, '/') + 1;
    call->module = context->module;
    call->instance = context->instance;
    call->function = context->function;
    call->state = (char *)state_of(context);
    call->elapsed_ns = now - context->started_at;
    call->buffered_bytes = rpc_buffered_bytes(&context->rpc);
    if (context->request && context->request->saved_body)
        call->buffered_bytes += context->request->body.size;
    return call;
}

struct call_page {
    struct arena *arena;
    struct page_key after;
    size_t limit;
    int64_t now;
    VECTOR(Tenure__V1__Call *) calls;
};

/* Returns false if one did not fit. */
static bool add_calls(struct call_page *page, const struct tenant *tenant)
{
    int order = strcmp(tenant->name, page->after.tenant);
    if (order < 0)
        return true;
    LIST_EACH(context, &tenant->calls, struct rpc_context, in_tenant) {
        if ((order == 0 && context->id <= page->after.number) || !state_of(context))
            continue;
        if (page->calls.count == page->limit)
            return false;
        Tenure__V1__Call *call = describe(page->arena, context, page->now);
        VECTOR_PUSH(page->arena, &page->calls, call);
    }
    return true;
}

static const ProtobufCMessage *list_calls(struct arena *arena, const struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListCallsRequest *request = message;
    struct call_page page = {arena, page_key_parse(arena, request->page_token), page_limit(request->page_size),
                             clock_now()};
    Tenure__V1__ListCallsResponse *response = REPLY_NEW(arena, list_calls_response);
    INDEX_EACH(tenant, &daemon_of(rpc)->registry.tenants, struct tenant) {
        if (*request->tenant && strcmp(request->tenant, tenant->name) != 0)
            continue;
        if (!add_calls(&page, tenant)) {
            const Tenure__V1__Call *last = page.calls.items[page.calls.count - 1];
            response->next_page_token = page_key_format(arena, &(struct page_key){last->tenant, last->id, ""});
            break;
        }
    }
    response->calls = page.calls.items;
    response->n_calls = page.calls.count;
    return &response->base;
}

void serve_list_calls(struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListCallsRequest *request = message;
    reply_with_list(rpc, request->tenant, list_calls, request);
}

static struct rpc_context *find_call(const struct registry *registry, uint64_t id)
{
    INDEX_EACH(tenant, &registry->tenants, struct tenant) {
        LIST_EACH(context, &tenant->calls, struct rpc_context, in_tenant) {
            if (context->id == id && state_of(context))
                return context;
        }
    }
    return NULL;
}

static void cancel(struct rpc_context *context)
{
    if (context->request) {
        request_withdraw(context->request, WORKER_CANCEL);
        return;
    }
    struct fault fault;
    fault_set(&fault, FAULT_CANCELLED, "an operator cancelled the call");
    rpc_expire(&context->rpc);
    rpc_abort(&context->rpc, &fault);
}

void serve_cancel_call(struct rpc *rpc, const void *message)
{
    uint64_t id = ((const Tenure__V1__CancelCallRequest *)message)->id;
    struct rpc_context *context = find_call(&daemon_of(rpc)->registry, id);
    if (!context) {
        rpc_failf(rpc, FAULT_NOT_FOUND, "no call %" PRIu64 " is running or waiting", id);
        return;
    }
    struct actor actor = audit_actor_of(rpc);
    audit_act(&actor, NULL, "cancel call %" PRIu64 " of tenant %s", id, context->tenant->name);
    cancel(context);
    rpc_reply_empty(rpc);
}

void serve_get_daemon(struct rpc *rpc, const void *message)
{
    (void)message;
    const struct daemon *daemon = daemon_of(rpc);
    Tenure__V1__Daemon response = TENURE__V1__DAEMON__INIT;
    response.version = TENURE_VERSION;
    response.pid = getpid();
    response.uptime_ns = clock_now() - daemon->started_at;
    response.tenants = daemon->registry.tenants.count;
    response.workers = daemon->supervisor.pool.count;
    response.connections = daemon->server.connections.count;
    response.memory_bytes = daemon->supervisor.pressure.in_use;
    response.memory_budget_bytes = daemon->supervisor.pressure.budget;
    response.declared_only = daemon->config->declared_only;
    rpc_reply(rpc, &response.base);
}
