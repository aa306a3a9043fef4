/* The table of named instances, and the request that deletes one. */
#include "worker/instances.h"

#include "base/text.h"
#include "proto/tenure/v1/vm.pb-c.h"
#include "worker/requests.h"
#include "worker/scheduler.h"
#include "worker/state.h"

#include <stdlib.h>
#include <sys/random.h>

/* Any longer is as good as never, and would overflow the clock. */
#define LONGEST_IDLE_TIMEOUT_MS (UINT64_C(1) << 42)

struct deletion {
    struct job job;
    struct named_instance *named;
};

void named_instance_release(struct named_instance *named)
{
    if (named && --named->references == 0)
        free(named);
}

void named_instance_measure(struct named_instance *named)
{
    size_t size = named->instance ? instance_footprint(named->instance) : 0;
    atomic_store_explicit(&named->memory_bytes, size, memory_order_relaxed);
}

void named_instance_clear(struct named_instance *named, struct thread *thread)
{
    if (named->instance)
        instance_release(thread, named->instance);
    program_release(named->program);
    named->instance = NULL;
    named->program = NULL;
    named_instance_measure(named);
}

static bool fail_not_found(const char *name, struct fault *fault)
{
    return fault_set(fault, FAULT_NOT_FOUND, "there is no instance \"%.100s\"", name);
}

static bool fail_stopped(const struct named_instance *named, struct fault *fault)
{
    return fault_set(fault, FAULT_PRECONDITION, "the instance \"%s\" was stopped (%s); delete it and create it again",
                     named->name, named->stopped);
}

bool named_instance_check(const struct named_instance *named, struct fault *fault)
{
    if (named->instance)
        return true;
    return named->stopped[0] ? fail_stopped(named, fault) : fail_not_found(named->name, fault);
}

static void publish_count(struct worker *worker)
{
    counter_set(&worker->shared->instances, worker->instances.by_name.count);
    counter_set(&worker->shared->counters.instances, worker->instances.by_name.count);
}

static struct named_instance *join(struct job *job, struct named_instance *named)
{
    named->references++;
    job->turn = &named->turn;
    return named;
}

static bool check_vacancy(struct worker *worker, const char *name, struct fault *fault)
{
    struct index *table = &worker->instances.by_name;
    if (!name_check("instance", name, fault))
        return false;
    if (index_find(table, name))
        return fault_set(fault, FAULT_ALREADY_EXISTS, "the instance \"%s\" exists already", name);
    if (table->count >= worker->settings.max_instances)
        return fault_set(fault, FAULT_LIMIT, "the tenant has reached its `max_instances` of %u",
                         worker->settings.max_instances);
    return index_reserve(table, 1, fault);
}

struct named_instance *instances_reserve(struct job *job, const char *name, const struct program *program,
                                         uint64_t idle_timeout_ms, struct fault *fault)
{
    if (!check_vacancy(job->worker, name, fault))
        return NULL;
    uint8_t id[INSTANCE_ID_BYTES];
    struct named_instance *named = getrandom(id, sizeof id, 0) == sizeof id ? malloc(sizeof *named) : NULL;
    if (!named) {
        fault_out_of_memory(fault);
        return NULL;
    }
    *named = (struct named_instance){
        .label = program->label,
        .created_unix_ms = clock_read(CLOCK_REALTIME) / NS_PER_MS,
        .idle_timeout_ms = idle_timeout_ms,
        .references = 1,
        .is_listed = true,
        .expiry = INT64_MAX,
    };
    TEXT_COPY(named->name, name);
    text_hex(named->id, id, sizeof id);
    job_gate_init(&named->turn);
    index_insert(&job->worker->instances.by_name, named);
    publish_count(job->worker);
    return join(job, named);
}

struct named_instance *instances_require(struct job *job, const char *name, const char *id, struct fault *fault)
{
    struct named_instance *named = index_find(&job->worker->instances.by_name, name);
    if (!named)
        fail_not_found(name, fault);
    else if (id[0] && strcmp(id, named->id) != 0)
        fault_set(fault, FAULT_NOT_FOUND, "the instance \"%s\" is not the one with that instance_id", name);
    else if (named->stopped[0])
        fail_stopped(named, fault);
    else
        return join(job, named);
    return NULL;
}

void instances_unlist(struct worker *worker, struct named_instance *named)
{
    if (!named->is_listed)
        return;
    named->is_listed = false;
    named->references--; /* The caller has another. */
    index_remove(&worker->instances.by_name, named->name);
    publish_count(worker);
}

void instances_touch(struct worker *worker, struct named_instance *named)
{
    if (named->idle_timeout_ms == 0 || named->idle_timeout_ms > LONGEST_IDLE_TIMEOUT_MS)
        return;
    named->expiry = clock_now() + (int64_t)named->idle_timeout_ms * NS_PER_MS;
    worker->instances.next_expiry = MIN(worker->instances.next_expiry, named->expiry);
}

/* The name is free at once. The memory goes when the running call, if there is one, has stopped. */
static bool admit_deletion(struct job *job, struct bytes body, struct fault *fault)
{
    (void)body;
    const char *name = ((const Tenure__V1__DeleteInstanceRequest *)job->request)->name;
    struct named_instance *named = index_find(&job->worker->instances.by_name, name);
    if (!named)
        return fail_not_found(name, fault);
    ((struct deletion *)job)->named = join(job, named);
    instances_unlist(job->worker, named);
    LIST_EACH(waiting, &named->turn.waiting, struct job, in_queue) {
        scheduler_stop(waiting, STOP_DELETED);
    }
    if (named->turn.holder)
        scheduler_stop(named->turn.holder, STOP_DELETED);
    return true;
}

static bool run_deletion(struct job *job, struct fault *fault)
{
    (void)fault;
    named_instance_clear(((struct deletion *)job)->named, NULL);
    return true;
}

static void release_deletion(struct job *job)
{
    named_instance_release(((struct deletion *)job)->named);
}

const struct job_type delete_instance_job = {
    .request = &tenure__v1__delete_instance_request__descriptor,
    .size = sizeof(struct deletion),
    .is_unstoppable = true,
    .admit = admit_deletion,
    .run = run_deletion,
    .release = release_deletion,
};

/* Submits the very request that a client would send. */
static bool delete_unasked(struct worker *worker, struct named_instance *named)
{
    Tenure__V1__DeleteInstanceRequest request = TENURE__V1__DELETE_INSTANCE_REQUEST__INIT;
    request.name = named->name;
    return scheduler_submit_own(worker, &delete_instance_job, &request.base);
}

void instances_expire(struct worker *worker, int64_t now)
{
    struct instance_table *table = &worker->instances;
    if (now < table->next_expiry)
        return;
    table->next_expiry = INT64_MAX;
    for (size_t i = table->by_name.count; i-- > 0;) {
        struct named_instance *named = table->by_name.items[i];
        if (named->turn.holder)
            continue; /* It is touched when that job is settled. */
        if (named->expiry > now)
            table->next_expiry = MIN(table->next_expiry, named->expiry);
        else if (!delete_unasked(worker, named))
            instances_touch(worker, named);
    }
}
