/* gRPC's health checks. The daemon serves until it drains, except while a fleet's database is long away. */
#include "config/option.h"
#include "daemon/service/services.h"

#define STATUS(name) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##name

static bool is_known(const Grpc__Health__V1__HealthCheckRequest *request)
{
    return !*request->service || option_list_contains("tenure.v1.Vm,tenure.v1.Admin", request->service);
}

static void send_status(struct rpc *rpc, bool known)
{
    const struct fleet *fleet = daemon_of(rpc)->fleet;
    bool is_out = rpc->connections->is_draining || (fleet && fleet_standing(fleet) == FLEET_LAPSED);
    Grpc__Health__V1__HealthCheckResponse response = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    response.status = !known ? STATUS(SERVICE_UNKNOWN) : is_out ? STATUS(NOT_SERVING) : STATUS(SERVING);
    rpc_send(rpc, &response.base);
}

void serve_health_check(struct rpc *rpc, const void *message)
{
    if (!is_known(message)) {
        rpc_failf(rpc, FAULT_NOT_FOUND, "there is no such service");
        return;
    }
    send_status(rpc, true);
    rpc_finish(rpc);
}

static void on_draining(struct rpc *rpc)
{
    send_status(rpc, true);
    rpc_finish(rpc);
}

static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    rpc_finish(rpc);
}

void serve_health_watch(struct rpc *rpc, const void *message)
{
    static const struct rpc_hooks hooks = {.draining = on_draining, .abandoned = on_abandoned};
    rpc->hooks = &hooks;
    send_status(rpc, is_known(message));
    if (rpc->connections->is_draining)
        rpc_finish(rpc);
}
