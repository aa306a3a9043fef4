/* From a request's path to its method. */
#include "daemon/daemon.h"
#include "daemon/rpc/reflection.h"
#include "daemon/service/access.h"
#include "daemon/service/services.h"
#include "daemon/supervisor/pressure.h"

#define LARGEST_OPERATOR_MESSAGE MIB
/* For health checks and reflection, and for the fields beside an upload's source. */
#define SMALL_MESSAGE (4 * KIB)

#define ROW(service, name, type, handler, access, flags) \
    {"/tenure.v1." service "/" #name, &tenure__v1__##type##__descriptor, handler, ACCESS_##access, flags},
#define VM_ROW(...) ROW("Vm", __VA_ARGS__)
#define ADMIN_ROW(...) ROW("Admin", __VA_ARGS__)
#define HEALTH_ROW(name, handler) \
    {"/grpc.health.v1.Health/" name, &grpc__health__v1__health_check_request__descriptor, handler, ACCESS_ANYONE, 0},
#define REFLECTION_ROW(version)                                            \
    {"/grpc.reflection." version ".ServerReflection/ServerReflectionInfo", \
     &grpc__reflection__v1__server_reflection_request__descriptor, reflection_handle, ACCESS_KNOWN, 0},
#define METHODS                             \
    VM_METHODS(VM_ROW)                      \
    ADMIN_METHODS(ADMIN_ROW)                \
    HEALTH_ROW("Check", serve_health_check) \
    HEALTH_ROW("Watch", serve_health_watch) \
    REFLECTION_ROW("v1")                    \
    REFLECTION_ROW("v1alpha")

static const struct method methods[] = {METHODS};

static const struct method *find_method(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        if (strcmp(methods[i].path, path) == 0)
            return &methods[i];
    return NULL;
}

static size_t largest_message(const struct rpc *rpc)
{
    if (!rpc->tenant)
        return rpc->method->access == ACCESS_OPERATOR ? LARGEST_OPERATOR_MESSAGE : SMALL_MESSAGE;
    const struct settings *settings = tenant_settings(rpc->tenant);
    return rpc->method->flags & METHOD_UPLOAD ? settings->max_module_size + SMALL_MESSAGE : settings->max_message;
}

static struct budget *budget_of(const struct rpc *rpc)
{
    if (rpc->tenant)
        return &rpc->tenant->traffic;
    return rpc->method->access == ACCESS_KNOWN ? &rpc->daemon->reflection_traffic : NULL;
}

void services_route(struct rpc *rpc, const struct peer *peer, const struct request_head *head)
{
    rpc->daemon = CONTAINER_OF(rpc->server, struct daemon, server);
    rpc->method = find_method(head->path);
    struct fault fault;
    if (!rpc->method) {
        rpc_refuse(rpc, GRPC_UNIMPLEMENTED, "there is no method %s", head->path);
        return;
    }
    if (!access_admit(rpc, peer, head))
        return;
    server_limit_rpc(rpc, largest_message(rpc), budget_of(rpc), rpc->tenant ? rpc->tenant->lane : NULL);
    if (rpc->method->flags & METHOD_UPLOAD && !pressure_check(&rpc->daemon->supervisor, &fault))
        rpc_abort(rpc, &fault);
}

void services_release(struct rpc *rpc)
{
    tenant_release(rpc->tenant);
}
