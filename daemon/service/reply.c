/* Building a reply under arena_run. */
#include "daemon/service/reply.h"

struct reply_building {
    struct arena arena;
    const struct rpc *rpc;
    reply_builder *build;
    const void *subject;
    const ProtobufCMessage *reply;
};

static void run_builder(void *context)
{
    struct reply_building *building = context;
    building->reply = building->build(&building->arena, building->rpc, building->subject);
}

void reply_with(struct rpc *rpc, reply_builder *build, const void *subject)
{
    struct reply_building building = {arena_open(NULL), rpc, build, subject, NULL};
    struct fault fault;
    if (arena_run(&building.arena, run_builder, &building, &fault))
        rpc_reply(rpc, building.reply);
    else
        rpc_fail(rpc, &fault);
    arena_close(&building.arena);
}

bool reply_check_filter(const struct rpc *rpc, const char *tenant, struct fault *fault)
{
    return !*tenant || registry_find_tenant(&daemon_of(rpc)->registry, tenant, fault);
}

void reply_with_list(struct rpc *rpc, const char *tenant, reply_builder *build, const void *subject)
{
    struct fault fault;
    if (reply_check_filter(rpc, tenant, &fault))
        reply_with(rpc, build, subject);
    else
        rpc_fail(rpc, &fault);
}
