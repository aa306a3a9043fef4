#include "daemon/supervisor/call.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

enum { ID_BITS = 52, IDS_PER_DRAW = 256 };

/* Each draw is a system call. */
uint64_t call_new_id(void)
{
    static uint64_t drawn[IDS_PER_DRAW];
    static size_t left;
    if (left == 0) {
        arc4random_buf(drawn, sizeof drawn);
        left = COUNT_OF(drawn);
    }
    return (drawn[--left] >> (64 - ID_BITS)) + 1;
}

void call_begin(struct call *call, const struct call_hooks *hooks, struct tenant *tenant, uint64_t id)
{
    call->hooks = hooks;
    call->id = id;
    call->sequence = ++tenant->call_count;
    call->started_at = clock_now();
    tenant->called_at = call->started_at;
    list_append(&tenant->calls, &call->in_tenant);
}

void call_end(struct call *call, struct tenant *tenant)
{
    list_remove(&call->in_tenant);
    idle_instances_touch(&tenant->idle_instances, call->instance);
}

void call_log(const struct call *call, struct tenant *tenant, const char *kind, struct bytes text)
{
    if (!text.size)
        return;
    char source[sizeof call->module + sizeof call->function];
    snprintf(source, sizeof source, "%s%s%s", *call->instance ? call->instance : call->module,
             *call->function ? " " : "", call->function);
    tenant_log(tenant, kind, source, call->id, text);
}

static void count_for_module(const struct request *request, enum fault_kind outcome)
{
    struct worker_call_cost cost = {0};
    if (request->worker)
        cost = request->worker->shared->costs[request->slot];
    cost.module[NAME_LONGEST] = '\0';
    const char *name = *cost.module ? cost.module : request->module_name;
    struct module_entry *module = name ? tenant_find_module(request->tenant, name, NULL) : NULL;
    if (!module)
        return;
    module->totals.calls++;
    module->totals.failures += outcome != FAULT_NONE;
    module->totals.cpu_ns += cost.cpu_ns;
}

void call_count(const struct request *request, enum fault_kind outcome)
{
    struct counters *totals = &request->tenant->totals;
    counter_add(&totals->calls[outcome], 1);
    histogram_record(&totals->call_time, clock_now() - request->submitted_at);
    count_for_module(request, outcome);
}
