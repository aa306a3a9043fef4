#include "worker/inspection.h"

#include "worker/durable_programs.h"
#include "worker/state.h"

struct building {
    struct inspection *inspection;
    const ProtobufCMessage *(*build)(struct inspection *inspection);
    const ProtobufCMessage *response;
};

/* Durable instances run a load of their own. While there is one, that is what is shown. */
static struct program *require_subject(struct job *job, struct fault *fault)
{
    struct module_label label;
    if (!programs_find_label(job, &label, fault))
        return NULL;
    struct program *durable = durable_programs_find_loaded(job->worker, &label);
    return durable ? durable : programs_require(job, fault);
}

bool inspection_admit(struct job *job, struct bytes body, struct fault *fault)
{
    (void)body;
    struct inspection *inspection = (struct inspection *)job;
    inspection->arena = arena_open(&job->worker->messages);
    if (!job->header.subject)
        return true;
    inspection->program = require_subject(job, fault);
    return inspection->program != NULL;
}

void inspection_release(struct job *job)
{
    struct inspection *inspection = (struct inspection *)job;
    arena_close(&inspection->arena);
    program_release(inspection->program);
}

static void build_response(void *context)
{
    struct building *building = context;
    building->response = building->build(building->inspection);
}

bool inspection_respond(struct job *job, const ProtobufCMessage *(*build)(struct inspection *inspection),
                        struct fault *fault)
{
    struct inspection *inspection = (struct inspection *)job;
    struct building building = {inspection, build, NULL};
    if (inspection->program && !program_check(inspection->program, fault))
        return false;
    if (!arena_run(&inspection->arena, build_response, &building, fault))
        return false;
    return job_respond(job, building.response, fault);
}

void inspection_poll(struct inspection *inspection)
{
    struct job *job = &inspection->job;
    struct fault fault;
    worker_lock(job->worker);
    bool goes_on = !job->stop || job_describe_stop(job, &fault);
    worker_unlock(job->worker);
    if (!goes_on)
        arena_fail(&inspection->arena, fault.kind, "%s", fault.message);
}

void *inspection_new_messages(struct arena *arena, const ProtobufCMessageDescriptor *type, size_t count)
{
    void **list = ARENA_ARRAY(arena, void *, count);
    for (size_t i = 0; i < count; i++)
        list[i] = message_new(arena, type);
    return list;
}
