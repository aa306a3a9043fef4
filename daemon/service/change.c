/* What all changes have in common. */
#include "daemon/service/change.h"

#include "base/memory.h"

#include "daemon/base/traffic.h"
#include "daemon/service/wants.h"
#include <stdio.h>

void *change_new(struct rpc *rpc, size_t size, const char *act, ...)
{
    struct change *change = budget_alloc(tenant_of(rpc) ? &tenant_of(rpc)->traffic : NULL, size);
    if (!change) {
        struct fault fault;
        (tenant_of(rpc) ? traffic_fail : memory_fail)(&fault);
        rpc_fail(rpc, &fault);
        return NULL;
    }
    change->daemon = daemon_of(rpc);
    change->rpc = rpc;
    list_init(&change->turn);
    change->actor = audit_actor_of(rpc);
    va_list arguments;
    va_start(arguments, act);
    vsnprintf(change->act, sizeof change->act, act, arguments);
    va_end(arguments);
    rpc->state = change;
    return change;
}

void change_add_to_act(struct change *change, const char *format, ...)
{
    size_t used = strlen(change->act);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(change->act + used, sizeof change->act - used, format, arguments);
    va_end(arguments);
}

static void enqueue(struct change *change)
{
    struct daemon *daemon = change->daemon;
    if (daemon->fleet)
        turn_submit(daemon->fleet, wants_of_change(change->rpc), &daemon->changes, &change->work, change->work.steps);
    else
        work_queue_submit(&daemon->changes, &change->work, change->work.steps);
}

void change_submit(struct change *change, const struct work_steps *steps)
{
    struct tenant *tenant = change->rpc ? tenant_of(change->rpc) : NULL;
    change->work.steps = steps;
    if (tenant)
        list_append(&tenant->changes, &change->turn);
    if (!tenant || LIST_FRONT(&tenant->changes, struct change, turn) == change)
        enqueue(change);
}

static void pass_turn(struct change *change)
{
    list_remove(&change->turn);
    struct change *next = LIST_FRONT(&tenant_of(change->rpc)->changes, struct change, turn);
    if (next)
        enqueue(next);
}

struct rpc *change_end(struct change *change, bool succeeded)
{
    struct rpc *rpc = change->rpc;
    struct fault fault = change->work.fault;
    audit_act(&change->actor, succeeded ? NULL : &fault, "%s", change->act);
    if (rpc && !list_is_empty(&change->turn))
        pass_turn(change);
    budget_free(change); /* Before the RPC lets go of the tenant that it is charged to. */
    if (rpc && !succeeded)
        rpc_fail(rpc, &fault);
    return succeeded ? rpc : NULL;
}

void change_end_empty(struct change *change, bool succeeded)
{
    struct rpc *rpc = change_end(change, succeeded);
    if (rpc)
        rpc_reply_empty(rpc);
}
