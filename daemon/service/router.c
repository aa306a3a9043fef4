/* Finds the method, admits the caller and sets the limits. */
#include "daemon/service/router.h"

#include "daemon/rpc/reflection.h"
#include "daemon/service/access.h"
#include "daemon/service/services.h"
#include "daemon/service/wants.h"

#define LARGEST_OPERATOR_MESSAGE MIB
/* For health checks and reflection, and for the fields beside an upload's source. */
#define SMALL_MESSAGE (4 * KIB)

#define ROW(service, name, type, handler, access, flags) \
    {{"/tenure.v1." service "/" #name, &tenure__v1__##type##__descriptor, handler}, ACCESS_##access, flags},
#define VM_ROW(...) ROW("Vm", __VA_ARGS__)
#define ADMIN_ROW(...) ROW("Admin", __VA_ARGS__)
#define HEALTH_ROW(name, handler) \
    {{"/grpc.health.v1.Health/" name, &grpc__health__v1__health_check_request__descriptor, handler}, ACCESS_ANYONE, 0},
#define REFLECTION_ROW(version)                                                         \
    {{"/grpc.reflection." version ".ServerReflection/ServerReflectionInfo",             \
      &grpc__reflection__v1__server_reflection_request__descriptor, reflection_handle}, \
     ACCESS_KNOWN,                                                                      \
     0},
#define METHODS                             \
    VM_METHODS(VM_ROW)                      \
    ADMIN_METHODS(ADMIN_ROW)                \
    HEALTH_ROW("Check", serve_health_check) \
    HEALTH_ROW("Watch", serve_health_watch) \
    REFLECTION_ROW("v1")                    \
    REFLECTION_ROW("v1alpha")

static const struct route routes[] = {METHODS};

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].method.path, path) == 0)
            return &routes[i];
    return NULL;
}

static struct rpc_limits limits_of(const struct rpc *rpc)
{
    const struct route *route = context_of(rpc)->route;
    struct tenant *tenant = tenant_of(rpc);
    if (route->access == ACCESS_OPERATOR)
        return (struct rpc_limits){LARGEST_OPERATOR_MESSAGE};
    if (route->access == ACCESS_KNOWN)
        return (struct rpc_limits){SMALL_MESSAGE, .budget = &daemon_of(rpc)->reflection_traffic};
    if (!tenant)
        return (struct rpc_limits){SMALL_MESSAGE};
    const struct settings *settings = tenant_settings(tenant);
    if (route->flags & METHOD_UPLOAD)
        return (struct rpc_limits){settings->max_module_size + SMALL_MESSAGE, "max_module_size", &tenant->traffic,
                                   tenant->queue};
    return (struct rpc_limits){settings->max_message, "max_message", &tenant->traffic, tenant->queue};
}

static const struct method *method_of(struct rpc_context *context)
{
    const struct route *route = context->route;
    if (!daemon_of(&context->rpc)->fleet || route->access != ACCESS_OPERATOR || route->flags & METHOD_AUDITED)
        return &route->method;
    context->method = route->method;
    context->method.handle = wants_load_and_handle;
    return &context->method;
}

static void route_rpc(struct rpc *rpc, const struct header_block *headers)
{
    const struct route *route = context_of(rpc)->route = find_route(headers->values[HEADER_PATH]);
    if (!route) {
        rpc_refuse(rpc, GRPC_UNIMPLEMENTED, "there is no method %s", headers->values[HEADER_PATH]);
        return;
    }
    if (!access_admit(rpc, headers))
        return;
    struct rpc_limits limits = limits_of(rpc);
    struct fault fault;
    rpc_accept(rpc, method_of(context_of(rpc)), &limits);
    if (route->flags & METHOD_UPLOAD && !pressure_check(&daemon_of(rpc)->supervisor.pressure, &fault))
        rpc_abort(rpc, &fault);
}

static void release_rpc(struct rpc *rpc)
{
    if (!tenant_of(rpc))
        return;
    call_end(&context_of(rpc)->call, tenant_of(rpc));
    tenant_release(tenant_of(rpc));
}

const struct router service_router = {sizeof(struct rpc_context), route_rpc, release_rpc};
