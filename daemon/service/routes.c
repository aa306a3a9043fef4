/* AddRoute, ListRoutes and DeleteRoute. */
#include "base/text.h"
#include "base/vector.h"
#include "daemon/service/change.h"
#include "daemon/service/paging.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"

#include <stdlib.h>

static void describe(Tenure__V1__Route *item, const struct http_route *route)
{
    item->prefix = (char *)route->prefix;
    item->module = (char *)route->module;
    item->declared = route->is_declared;
}

static const ProtobufCMessage *list_routes(struct arena *arena, const struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListRoutesRequest *request = message;
    const struct route_table *routes = &tenant_of(rpc)->routes;
    if (*request->page_token && *request->page_token != '/')
        arena_fail(arena, FAULT_ARGUMENT, "the page token is not one that this list gave");
    VECTOR(Tenure__V1__Route *) items = {0};
    const struct http_route *next = routes_next(routes, request->page_token);
    for (; next && items.count < page_limit(request->page_size); next = routes_next(routes, next->prefix)) {
        Tenure__V1__Route *item = REPLY_NEW(arena, route);
        describe(item, next);
        VECTOR_PUSH(arena, &items, item);
    }
    Tenure__V1__ListRoutesResponse *response = REPLY_NEW(arena, list_routes_response);
    response->routes = items.items;
    response->n_routes = items.count;
    response->hosts = (char *)tenant_settings(tenant_of(rpc))->hosts;
    if (next && items.count)
        response->next_page_token = items.items[items.count - 1]->prefix;
    return &response->base;
}

void serve_list_routes(struct rpc *rpc, const void *message)
{
    reply_with(rpc, list_routes, message);
}

/* ---- Changing */

struct route_change {
    struct change change;
    struct tenant *tenant;
    char prefix[ROUTE_PREFIX_SIZE];
    char module[NAME_LONGEST + 2]; /* One that is too long stays too long. */
    struct http_route *route;      /* To be added. */
};

static struct route_change *route_change_of(struct work *work)
{
    return CONTAINER_OF(work, struct route_change, change.work);
}

static void submit(struct rpc *rpc, const char *verb, const char *prefix, const char *module,
                   const struct work_steps *steps)
{
    struct fault fault;
    char normal[ROUTE_PREFIX_SIZE];
    if (!route_parse_prefix(prefix, normal, &fault)) {
        rpc_fail(rpc, &fault);
        return;
    }
    struct route_change *edit = change_new(rpc, sizeof *edit, "%s route %s%s%.80s of tenant %s", verb, normal,
                                           *module ? " to " : "", module, tenant_of(rpc)->name);
    if (!edit)
        return;
    edit->tenant = tenant_of(rpc);
    TEXT_COPY(edit->prefix, normal);
    TEXT_COPY(edit->module, module);
    change_submit(&edit->change, steps);
}

static bool check_undeclared(struct route_change *edit, struct fault *fault)
{
    if (!tenant_check_active(edit->tenant, fault))
        return false;
    if (index_find(&edit->tenant->routes.declared, edit->prefix))
        return fault_set(fault, FAULT_PRECONDITION, "route %s belongs to the configuration file", edit->prefix);
    return true;
}

static bool prepare_addition(struct work *work)
{
    struct route_change *edit = route_change_of(work);
    struct index *routes = &edit->tenant->routes.stored;
    if (!check_undeclared(edit, &work->fault) || !tenant_find_module(edit->tenant, edit->module, &work->fault))
        return false;
    if (routes->count >= MOST_ROUTES && !index_find(routes, edit->prefix))
        return fault_set(&work->fault, FAULT_LIMIT, "a tenant may have %d routes", MOST_ROUTES);
    edit->route = route_new(routes, edit->prefix, edit->module, &work->fault);
    return edit->route != NULL;
}

static bool store_addition(struct work *work)
{
    struct route_change *edit = route_change_of(work);
    struct route_record record = {edit->tenant->name, edit->prefix, edit->module};
    return store_put_route(edit->change.daemon->store, &record, &work->fault);
}

static void finish_addition(struct work *work, bool succeeded)
{
    struct route_change *edit = route_change_of(work);
    struct http_route *route = edit->route;
    Tenure__V1__Route response = TENURE__V1__ROUTE__INIT;
    if (succeeded)
        describe(&response, route);
    free(succeeded ? index_insert(&edit->tenant->routes.stored, route) : route);
    struct rpc *rpc = change_end(&edit->change, succeeded);
    if (rpc)
        rpc_reply(rpc, &response.base);
}

void serve_add_route(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_addition, store_addition, finish_addition};
    const Tenure__V1__AddRouteRequest *request = message;
    submit(rpc, "add", request->prefix, request->module, &steps);
}

static bool prepare_deletion(struct work *work)
{
    struct route_change *edit = route_change_of(work);
    if (!check_undeclared(edit, &work->fault))
        return false;
    if (!index_find(&edit->tenant->routes.stored, edit->prefix))
        return fault_set(&work->fault, FAULT_NOT_FOUND, "tenant \"%s\" has no route %s", edit->tenant->name,
                         edit->prefix);
    return true;
}

static bool store_deletion(struct work *work)
{
    struct route_change *edit = route_change_of(work);
    return store_delete_route(edit->change.daemon->store, edit->tenant->name, edit->prefix, &work->fault);
}

static void finish_deletion(struct work *work, bool succeeded)
{
    struct route_change *edit = route_change_of(work);
    if (succeeded)
        free(index_remove(&edit->tenant->routes.stored, edit->prefix));
    change_end_empty(&edit->change, succeeded);
}

void serve_delete_route(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_deletion, store_deletion, finish_deletion};
    submit(rpc, "delete", ((const Tenure__V1__DeleteRouteRequest *)message)->prefix, "", &steps);
}
