/* GetLimits: a tenant's view of its own settings. */
#include "daemon/service/reply.h"
#include "daemon/service/services.h"
#include "daemon/service/tenant_list.h"
#include "daemon/supervisor/process.h"
#include "proto/message.h"

static uint64_t stored_bytes(const struct tenant *tenant)
{
    uint64_t total = 0;
    INDEX_EACH(module, &tenant->stored_modules, struct module_entry)
        total += module->size;
    return total;
}

static void add_use(struct arena *arena, Tenure__V1__Limits *limits, const char *setting, uint64_t used)
{
    *(uint64_t *)message_map_add(arena, &limits->base, "used", setting) = used;
}

static const ProtobufCMessage *get_limits(struct arena *arena, const struct rpc *rpc, const void *unused)
{
    (void)unused;
    const struct tenant *tenant = tenant_of(rpc);
    Tenure__V1__Limits *limits = REPLY_NEW(arena, limits);
    tenant_describe_settings(arena, tenant, false, &limits->base);
    struct counters counters;
    process_read_counters(tenant, &counters);
    add_use(arena, limits, "memory", counter_read(&counters.memory_bytes));
    add_use(arena, limits, "max_modules", tenant_module_count(tenant));
    add_use(arena, limits, "max_storage", stored_bytes(tenant));
    add_use(arena, limits, "max_instances", process_count_instances(tenant));
    add_use(arena, limits, "max_state", tenant->usage.instance_bytes + tenant->usage.bucket_bytes);
    return &limits->base;
}

void serve_get_limits(struct rpc *rpc, const void *message)
{
    reply_with(rpc, get_limits, message);
}
