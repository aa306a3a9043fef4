/* ListInstances. A page's token is the name of the last instance on the page before. */
#include "worker/inspection.h"
#include "worker/instances.h"
#include "worker/memory_use.h"
#include "worker/requests.h"
#include "worker/state.h"

static Tenure__V1__Instance *describe(struct arena *arena, struct named_instance *named)
{
    Tenure__V1__Instance *entry = message_new(arena, &tenure__v1__instance__descriptor);
    entry->name = named->name;
    entry->instance_id = named->id;
    entry->module = named->label.name;
    entry->digest = named->label.digest;
    entry->stopped = named->stopped;
    entry->calls = named->calls;
    entry->created_unix_ms = named->created_unix_ms;
    entry->idle_timeout_ms = named->idle_timeout_ms;
    entry->memory_bytes = named->memory_bytes;
    return entry;
}

static const ProtobufCMessage *build(struct inspection *inspection)
{
    struct arena *arena = &inspection->arena;
    struct worker *worker = inspection->job.worker;
    const struct index *table = &worker->instances.by_name;
    const Tenure__V1__ListInstancesRequest *request = inspection->job.request;
    size_t page_size = request->page_size ? MIN(request->page_size, table->count) : table->count;
    Tenure__V1__ListInstancesResponse *response = message_new(arena, &tenure__v1__list_instances_response__descriptor);
    response->instances = ARENA_ARRAY(arena, Tenure__V1__Instance *, page_size);
    for (size_t i = index_position_after(table, request->page_token); i < table->count; i++) {
        struct named_instance *named = table->items[i];
        if (!named->is_created)
            continue;
        if (response->n_instances == page_size) {
            response->next_page_token = response->instances[page_size - 1]->name;
            break;
        }
        response->instances[response->n_instances++] = describe(arena, named);
    }
    response->memory = memory_use_describe(arena, worker->vm);
    return &response->base;
}

/* The response points into the table until it has been encoded. */
static bool run(struct job *job, struct fault *fault)
{
    worker_lock(job->worker);
    bool succeeded = inspection_respond(job, build, fault);
    worker_unlock(job->worker);
    return succeeded;
}

const struct job_type list_instances_job = INSPECTION_JOB(list_instances, struct inspection, run);
