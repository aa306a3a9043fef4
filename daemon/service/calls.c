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

/* NULL for one that is not listed. */
static const char *state_of(const struct call *call)
{
    if (call->request)
        return request_has_begun(call->request) ? "running" : "waiting";
    return call->hooks->status(call).state;
}

static Tenure__V1__Call *describe(struct arena *arena, const struct tenant *tenant, struct call *call, int64_t now)
{
    struct call_status status = call->hooks->status(call);
    Tenure__V1__Call *item = REPLY_NEW(arena, call);
    item->id = call->id;
    item->tenant = (char *)tenant->name;
    item->method = (char *)status.method;
    item->module = call->module;
    item->instance = call->instance;
    item->function = call->function;
    item->state = (char *)state_of(call);
    item->elapsed_ns = now - call->started_at;
    item->buffered_bytes = status.buffered_bytes;
    if (call->request && call->request->saved_body)
        item->buffered_bytes += call->request->body.size;
    return item;
}

struct call_page {
    struct arena *arena;
    struct page_key after;
    size_t limit;
    int64_t now;
    VECTOR(Tenure__V1__Call *) calls;
    struct page_key last;
};

/* Returns false if one did not fit. */
static bool add_calls(struct call_page *page, const struct tenant *tenant)
{
    int order = strcmp(tenant->name, page->after.tenant);
    if (order < 0)
        return true;
    LIST_EACH(call, &tenant->calls, struct call, in_tenant) {
        if ((order == 0 && call->sequence <= page->after.number) || !state_of(call))
            continue;
        if (page->calls.count == page->limit)
            return false;
        Tenure__V1__Call *item = describe(page->arena, tenant, call, page->now);
        VECTOR_PUSH(page->arena, &page->calls, item);
        page->last = (struct page_key){tenant->name, call->sequence, ""};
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
            response->next_page_token = page_key_format(arena, &page.last);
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

static struct call *find_call(const struct registry *registry, uint64_t id, const struct tenant **owner)
{
    INDEX_EACH(tenant, &registry->tenants, struct tenant) {
        *owner = tenant;
        LIST_EACH(call, &tenant->calls, struct call, in_tenant) {
            if (call->id == id && state_of(call))
                return call;
        }
    }
    return NULL;
}

static void cancel(struct call *call)
{
    if (call->request) {
        request_withdraw(call->request, WORKER_CANCEL);
        return;
    }
    struct fault fault;
    fault_set(&fault, FAULT_CANCELLED, "an operator cancelled the call");
    call->hooks->cancel(call, &fault);
}

void serve_cancel_call(struct rpc *rpc, const void *message)
{
    uint64_t id = ((const Tenure__V1__CancelCallRequest *)message)->id;
    const struct tenant *tenant;
    struct call *call = find_call(&daemon_of(rpc)->registry, id, &tenant);
    if (!call) {
        rpc_failf(rpc, FAULT_NOT_FOUND, "no call %" PRIu64 " is running or waiting", id);
        return;
    }
    struct actor actor = audit_actor_of(rpc);
    audit_act(&actor, NULL, "cancel call %" PRIu64 " of tenant %s", id, tenant->name);
    cancel(call);
    rpc_reply_empty(rpc);
}

static void list_http_addresses(struct arena *arena, const struct http_server *http, Tenure__V1__Daemon *response)
{
    VECTOR(char *) addresses = {0};
    const struct listeners *sets[] = {&http->plain, &http->secure};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        struct address address;
        for (size_t j = 0; listeners_address(sets[i], j, &address); j++)
            VECTOR_PUSH(arena, &addresses, arena_format(arena, "%s%s", sets[i]->scheme, address_format(&address).text));
    }
    response->http_addresses = addresses.items;
    response->n_http_addresses = addresses.count;
}

static void describe_fleet(struct arena *arena, const struct fleet *fleet, Tenure__V1__Daemon *response)
{
    struct member *members = (struct member *)fleet->members.data;
    response->store_is_away = fleet->is_away;
    response->n_others = fleet->members.size / sizeof *members;
    response->others = ARENA_ARRAY(arena, Tenure__V1__FleetMember *, response->n_others);
    for (size_t i = 0; i < response->n_others; i++) {
        Tenure__V1__FleetMember *other = response->others[i] = REPLY_NEW(arena, fleet_member);
        other->host = members[i].host;
        other->pid = (int32_t)members[i].pid;
        other->version = members[i].version;
        other->uptime_ns = MAX(members[i].uptime_ms, 0) * NS_PER_MS;
        other->silent_ns = MAX(members[i].silent_ms, 0) * NS_PER_MS;
    }
}

static const ProtobufCMessage *describe_daemon(struct arena *arena, const struct rpc *rpc, const void *unused)
{
    (void)unused;
    const struct daemon *daemon = daemon_of(rpc);
    Tenure__V1__Daemon *response = REPLY_NEW(arena, daemon);
    response->version = TENURE_VERSION;
    response->pid = getpid();
    response->uptime_ns = clock_now() - daemon->started_at;
    response->tenants = registry_tenant_count(&daemon->registry);
    response->workers = daemon->supervisor.pool.count;
    response->connections = daemon->server.connections.count;
    response->memory_bytes = daemon->supervisor.pressure.in_use;
    response->memory_budget_bytes = daemon->supervisor.pressure.budget;
    response->declared_only = daemon->config->declared_only;
    list_http_addresses(arena, &daemon->http, response);
    response->store = daemon->fleet ? daemon->config->store : daemon->config->state_dir;
    if (daemon->fleet)
        describe_fleet(arena, daemon->fleet, response);
    return &response->base;
}

void serve_get_daemon(struct rpc *rpc, const void *message)
{
    reply_with(rpc, describe_daemon, message);
}
