/* Rounds over all tenants. */
#include "daemon/data/expiry.h"

#include "base/memory.h"
#include "daemon/base/time.h"
#include "daemon/store/instances.h"
#include "daemon/store/last_use.h"
#include "daemon/supervisor/call.h"
#include "proto/tenure/v1/vm.pb-c.h"

enum {
    ROUND_MS = 250,
    ROUNDS_BETWEEN_SWEEPS = 240,
    ROUNDS_BETWEEN_SHARED_SWEEPS = 8,
    MOST_DELETIONS = 8, /* Of one tenant at once, so that a mass of them leaves room for its calls. */
};
#define RETRY_DELAY (5 * NS_PER_SECOND)

/* ---- Instances */

struct deletion {
    struct request request;
    struct expiry *expiry;
};

static void expire_instances(struct expiry *expiry, struct tenant *tenant);

/* The instance is forgotten when the store has deleted it. Until then its timer brings it up again. */
static void on_deleted(struct request *request, const struct fault *fault, struct bytes body)
{
    (void)body;
    struct deletion *deletion = CONTAINER_OF(request, struct deletion, request);
    struct expiry *expiry = deletion->expiry;
    struct tenant *tenant = request->tenant;
    free(deletion);
    tenant->expiring_count--;
    if (!fault && expiry->is_running)
        expire_instances(expiry, tenant);
    tenant_release(tenant);
}

static void delete_instance(struct expiry *expiry, struct tenant *tenant, const char *name)
{
    static const struct request_hooks hooks = {.ended = on_deleted};
    struct fault fault;
    struct deletion *deletion = memory_new(sizeof *deletion, &fault);
    if (!deletion)
        return;
    Tenure__V1__DeleteInstanceRequest request = TENURE__V1__DELETE_INSTANCE_REQUEST__INIT;
    uint8_t body[2 + NAME_LONGEST];
    request.name = (char *)name;
    size_t size = protobuf_c_message_pack(&request.base, body);
    *deletion = (struct deletion){{&hooks, tenant_retain(tenant), WORKER_DELETE_INSTANCE}, expiry};
    tenant->expiring_count++;
    supervisor_submit(expiry->supervisor, &deletion->request, (struct bytes){body, size});
}

static bool is_in_use(const struct tenant *tenant, const char *name)
{
    LIST_EACH(call, &tenant->calls, struct call, in_tenant) {
        if (strcmp(call->instance, name) == 0)
            return true;
    }
    return false;
}

static void expire_instances(struct expiry *expiry, struct tenant *tenant)
{
    struct idle_instances *table = &tenant->idle_instances;
    int64_t now = clock_now();
    for (struct idle_instance *due;
         tenant->expiring_count < MOST_DELETIONS && (due = idle_instances_due(table, now));) {
        int64_t deadline = MAX(due->used_at, tenant->unreachable_at) + due->timeout;
        if (deadline > now) {
            idle_instances_put_off(table, due, deadline);
        } else if (is_in_use(tenant, due->name)) {
            idle_instances_put_off(table, due, now + due->timeout);
        } else {
            idle_instances_put_off(table, due, now + RETRY_DELAY);
            delete_instance(expiry, tenant, due->name);
        }
    }
}

/* ---- Replies */

static bool drop_old_replies(struct store_job *job, struct ledger *ledger)
{
    return instances_drop_old_replies(ledger, time_unix_ms(), &job->fault);
}

static void free_job(struct data_job *job)
{
    budget_free(job);
}

/* One that fails is made up for by the next. */
static void sweep_replies(struct expiry *expiry, struct tenant *tenant)
{
    struct fault fault;
    struct data_job *job = data_job_new(tenant, sizeof *job, &fault);
    if (!job)
        return;
    job->base.run = drop_old_replies;
    job->finish = free_job;
    data_submit(expiry->data, job, STORE_QUEUE_WRITES);
}

/* ---- Instances in a fleet */

struct shared_sweep {
    struct data_job job;
    struct last_use_sweep sweep;
};

static bool expire_in_store(struct store_job *job, struct ledger *ledger)
{
    return last_use_expire(ledger, &CONTAINER_OF(job, struct shared_sweep, job.base)->sweep, &job->fault);
}

static void finish_shared_sweep(struct data_job *job)
{
    struct tenant *tenant = job->tenant;
    tenant->expiring_count--;
    if (data_job_fault(job))
        tenant->unreachable_at = clock_now();
    else
        tenant->may_have_idle_timeouts = CONTAINER_OF(job, struct shared_sweep, job)->sweep.has_more;
    budget_free(job);
}

/* The store decides and deletes. A worker that has the instance in memory finds that out at its next call. */
static void sweep_shared(struct expiry *expiry, struct tenant *tenant)
{
    struct fault fault;
    struct shared_sweep *job = tenant->expiring_count ? NULL : data_job_new(tenant, sizeof *job, &fault);
    if (!job)
        return;
    job->sweep = (struct last_use_sweep){tenant_settings(tenant)->timeout / NS_PER_MS,
                                         (clock_now() - tenant->unreachable_at) / NS_PER_MS};
    job->job.base.run = expire_in_store;
    job->job.finish = finish_shared_sweep;
    tenant->expiring_count++;
    data_submit(expiry->data, &job->job, STORE_QUEUE_WRITES);
}

/* ---- Rounds */

/* Time in which no call could reach an instance does not count against it. */
static void make_round(uv_timer_t *timer)
{
    struct expiry *expiry = CONTAINER_OF(timer, struct expiry, timer);
    bool sweeps = expiry->rounds++ % ROUNDS_BETWEEN_SWEEPS == 0;
    INDEX_EACH(tenant, &expiry->registry->tenants, struct tenant) {
        struct fault fault;
        if (!tenant->usage.instances)
            continue;
        if (sweeps)
            sweep_replies(expiry, tenant);
        if (expiry->data->is_declared_only || !tenant_check_active(tenant, &fault))
            tenant->unreachable_at = clock_now() + ROUND_MS * NS_PER_MS;
        else if (!tenant->incarnation)
            expire_instances(expiry, tenant);
        else if (sweeps || (tenant->may_have_idle_timeouts && expiry->rounds % ROUNDS_BETWEEN_SHARED_SWEEPS == 0))
            sweep_shared(expiry, tenant);
    }
}

void expiry_start(struct expiry *expiry, struct data *data, struct supervisor *supervisor,
                  const struct registry *registry)
{
    *expiry = (struct expiry){.data = data, .supervisor = supervisor, .registry = registry, .is_running = true};
    uv_timer_init(&supervisor->pool.loop->uv, &expiry->timer);
    uv_timer_start(&expiry->timer, make_round, ROUND_MS, ROUND_MS);
}

void expiry_stop(struct expiry *expiry)
{
    if (expiry->is_running)
        uv_timer_stop(&expiry->timer);
    expiry->is_running = false;
}
