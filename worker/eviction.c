#include "worker/eviction.h"

#include "runtime/fiber.h"
#include "runtime/snapshot.h"
#include "worker/scheduler.h"
#include "worker/state.h"

/* Times are rounded up to this too, so that the table is searched seldom. */
#define IDLE_TIME (30 * NS_PER_SECOND)

enum {
    SHARE_OF_MEMORY = 2,
    /* Each may have several mappings, and 8 GiB of addresses for each linear memory. */
    MOST_RESIDENT = 4096,
    /* So many stay until memory is really short, or a few large ones would take turns although they fit. */
    FEW_RESIDENT = 4,
};

static void remove_resident(struct worker *worker, struct named_instance *named)
{
    struct instance_table *table = &worker->instances;
    if (list_is_empty(&named->in_resident))
        return;
    list_remove(&named->in_resident);
    table->resident_weight -= named->weight;
    counter_set(&worker->shared->counters.resident_instances, --table->resident_count);
}

void eviction_note_use(struct worker *worker, struct named_instance *named)
{
    struct instance_table *table = &worker->instances;
    remove_resident(worker, named);
    if (named->is_volatile || !named->instance)
        return;
    named->weight = named->memory_bytes + instance_saved_heap_size(named->instance);
    list_append(&table->resident, &named->in_resident);
    table->resident_weight += named->weight;
    counter_set(&worker->shared->counters.resident_instances, ++table->resident_count);
}

int64_t eviction_time(void)
{
    return (clock_now() / IDLE_TIME + 2) * IDLE_TIME;
}

static struct named_instance *least_recently_used(struct worker *worker)
{
    LIST_EACH(named, &worker->instances.resident, struct named_instance, in_resident) {
        if (!named->turn.holder)
            return named;
    }
    return NULL;
}

/* With the lock, which it gives up for a while. */
static void evict(struct worker *worker, struct named_instance *named)
{
    struct instance *instance = named->instance;
    struct program *program = named->program;
    named->instance = NULL;
    named->program = NULL;
    named->wasi = NULL;
    named->memory_bytes = 0;
    named->expiry = INT64_MAX;
    named->references++;
    remove_resident(worker, named);
    instances_forget_if_unused(worker, named);
    named_instance_release(named);
    worker_unlock(worker);
    instance_release(NULL, instance);
    program_release(program);
    worker_lock(worker);
}

static bool is_crowded(const struct worker *worker, size_t incoming)
{
    const struct instance_table *table = &worker->instances;
    if (table->resident_count <= FEW_RESIDENT)
        return false;
    return table->resident_count >= MOST_RESIDENT || !vm_has_mappings_to_spare(worker->vm) ||
           table->resident_weight + incoming > worker->settings.memory / SHARE_OF_MEMORY;
}

void eviction_make_way(struct worker *worker, size_t weight)
{
    worker_lock(worker);
    for (struct named_instance *named; is_crowded(worker, weight) && (named = least_recently_used(worker));)
        evict(worker, named);
    worker_unlock(worker);
}

bool eviction_reclaim(struct worker *worker, size_t size)
{
    size_t evicted = 0;
    worker_lock(worker);
    for (struct named_instance *named; evicted < size && (named = least_recently_used(worker));) {
        evicted += named->weight;
        evict(worker, named);
    }
    worker_unlock(worker);
    return evicted > 0 || programs_evict(worker, size);
}

static bool evict_idle(struct job *job, struct fault *fault)
{
    struct worker *worker = job->worker;
    (void)fault;
    worker_lock(worker);
    for (struct named_instance *named; (named = least_recently_used(worker)) && named->expiry <= clock_now();)
        evict(worker, named);
    worker_unlock(worker);
    return true;
}

void eviction_start(struct worker *worker)
{
    static const struct job_type eviction_job = {.size = sizeof(struct job), .is_unstoppable = true, .run = evict_idle};
    scheduler_submit_own(worker, &eviction_job, NULL);
}
