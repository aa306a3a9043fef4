#include "worker/instances.h"

#include "base/text.h"
#include "proto/tenure/v1/vm.pb-c.h"
#include "worker/eviction.h"
#include "worker/requests.h"
#include "worker/scheduler.h"
#include "worker/state.h"

#include <stdlib.h>

/* Any longer is as good as never, and would overflow the clock. */
#define LONGEST_IDLE_TIMEOUT_MS (UINT64_C(1) << 42)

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
    named->wasi = NULL;
    named_instance_measure(named);
}

bool named_instance_fail_not_found(const char *name, struct fault *fault)
{
    return fault_set(fault, FAULT_NOT_FOUND, "there is no instance \"%.100s\"", name);
}

bool named_instance_fail_exists(const struct named_instance *named, struct fault *fault)
{
    return fault_set(fault, FAULT_ALREADY_EXISTS, "the instance \"%s\" exists already", named->name);
}

bool named_instance_check_id(const struct named_instance *named, const char *id, struct fault *fault)
{
    if (!named->exists)
        return named_instance_fail_not_found(named->name, fault);
    if (id[0] && strcmp(id, named->id) != 0)
        return fault_set(fault, FAULT_NOT_FOUND, "the instance \"%s\" is not the one with that instance_id",
                         named->name);
    return true;
}

bool named_instance_check_running(const struct named_instance *named, struct fault *fault)
{
    if (!named->stopped[0])
        return true;
    return fault_set(fault, FAULT_PRECONDITION, "the instance \"%s\" was stopped (%s); %sdelete it and create it again",
                     named->name, named->stopped, named->is_volatile ? "" : "upgrade it, or ");
}

/* ---- The table */

static struct named_instance *add_entry(struct instance_table *table, const char *name, struct fault *fault)
{
    if (!index_reserve(&table->by_name, 1, fault))
        return NULL;
    struct named_instance *named = malloc(sizeof *named);
    if (!named) {
        fault_out_of_memory(fault);
        return NULL;
    }
    *named = (struct named_instance){.references = 1, .is_listed = true, .expiry = INT64_MAX};
    TEXT_COPY(named->name, name);
    job_gate_init(&named->turn);
    list_init(&named->commits);
    list_init(&named->commit_waiters);
    list_init(&named->in_resident);
    index_insert(&table->by_name, named);
    return named;
}

struct named_instance *instances_join(struct job *job, const char *name, struct fault *fault)
{
    struct instance_table *table = &job->worker->instances;
    struct named_instance *named = index_find(&table->by_name, name);
    if (!named && !name_check("instance", name, fault))
        return NULL;
    if (!named)
        named = add_entry(table, name, fault);
    if (!named)
        return NULL;
    named->references++;
    job->turn = &named->turn;
    return named;
}

/* `leaving` may have the turn. */
static void forget_if_unused(struct worker *worker, struct named_instance *named, const struct job *leaving)
{
    bool has_jobs = (named->turn.holder && named->turn.holder != leaving) || !list_is_empty(&named->turn.waiting);
    if (!named->is_listed || has_jobs || named->is_volatile || named->instance || !list_is_empty(&named->commits))
        return;
    named->is_listed = false;
    named->references--;
    index_remove(&worker->instances.by_name, named->name);
}

void instances_forget_if_unused(struct worker *worker, struct named_instance *named)
{
    forget_if_unused(worker, named, NULL);
}

void instances_set_volatile(struct worker *worker, struct named_instance *named, bool is_volatile)
{
    worker->instances.volatile_count += (uint32_t)(is_volatile - named->is_volatile);
    named->is_volatile = is_volatile;
    counter_set(&worker->shared->instances, worker->instances.volatile_count);
}

/* ---- Idleness */

static int64_t expiry_of(const struct named_instance *named)
{
    if (!named->is_volatile)
        return named->instance ? eviction_time() : INT64_MAX;
    if (named->idle_timeout_ms == 0 || named->idle_timeout_ms > LONGEST_IDLE_TIMEOUT_MS)
        return INT64_MAX;
    return clock_now() + (int64_t)named->idle_timeout_ms * NS_PER_MS;
}

static void touch(struct worker *worker, struct named_instance *named)
{
    named->expiry = expiry_of(named);
    worker->instances.next_expiry = MIN(worker->instances.next_expiry, named->expiry);
}

void instances_leave(struct job *job, struct named_instance *named)
{
    if (named->turn.holder == job) {
        touch(job->worker, named);
        eviction_note_use(job->worker, named);
    }
    forget_if_unused(job->worker, named, job);
}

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
    bool has_idle_residents = false;
    for (size_t i = table->by_name.count; i-- > 0;) {
        struct named_instance *named = table->by_name.items[i];
        if (named->turn.holder)
            continue; /* It is touched when that job is settled. */
        if (named->expiry > now)
            table->next_expiry = MIN(table->next_expiry, named->expiry);
        else if (!named->is_volatile)
            has_idle_residents = true;
        else if (!delete_unasked(worker, named))
            touch(worker, named);
    }
    if (has_idle_residents)
        eviction_start(worker);
}
