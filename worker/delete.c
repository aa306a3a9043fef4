/* DeleteInstance. It stops the jobs that came before it, and those that come after wait for it. */
#include "proto/tenure/v1/vm.pb-c.h"
#include "worker/commits.h"
#include "worker/requests.h"
#include "worker/scheduler.h"
#include "worker/state.h"

struct deletion {
    struct job job;
    struct named_instance *named;
    bool has_stopped_making;
};

static bool admit(struct job *job, struct bytes body, struct fault *fault)
{
    (void)body;
    struct deletion *deletion = (struct deletion *)job;
    const char *name = ((const Tenure__V1__DeleteInstanceRequest *)job->request)->name;
    if (!name_check("instance", name, fault))
        return named_instance_fail_not_found(name, fault);
    struct named_instance *named = deletion->named = instances_join(job, name, fault);
    if (!named)
        return false;
    deletion->has_stopped_making = named->is_being_made && named->deletions == 0;
    named->deletions++;
    LIST_EACH(waiting, &named->turn.waiting, struct job, in_queue) {
        scheduler_stop(waiting, STOP_DELETED);
    }
    if (named->turn.holder)
        scheduler_stop(named->turn.holder, STOP_DELETED);
    return true;
}

/* The store has answered all earlier commits by the time that it answers this. */
static bool delete_stored(struct job *job, struct named_instance *named, bool *existed, struct fault *fault)
{
    State__Delete head = STATE__DELETE__INIT;
    head.name = named->name;
    struct store_answer answer;
    if (!store_ask(job, STORE_REQUEST(DELETION, deletion, &head), &answer, fault))
        return false;
    *existed = answer.head->n_instances > 0;
    store_answer_free(&answer);
    return true;
}

static bool run(struct job *job, struct fault *fault)
{
    const struct deletion *deletion = (struct deletion *)job;
    struct named_instance *named = deletion->named;
    bool existed = named->is_volatile;
    named_instance_clear(named, NULL);
    if (!named->is_volatile && job->worker->store.is_open && !delete_stored(job, named, &existed, fault))
        return false;
    return existed || deletion->has_stopped_making || named_instance_fail_not_found(named->name, fault);
}

static void settle(struct job *job, const struct fault *fault)
{
    struct named_instance *named = ((struct deletion *)job)->named;
    (void)fault;
    named->deletions--;
    named->exists = false;
    instances_set_volatile(job->worker, named, false);
    instances_leave(job, named);
}

static void release(struct job *job)
{
    named_instance_release(((struct deletion *)job)->named);
}

const struct job_type delete_instance_job = {
    .request = &tenure__v1__delete_instance_request__descriptor,
    .size = sizeof(struct deletion),
    .is_unstoppable = true,
    .admit = admit,
    .run = run,
    .settle = settle,
    .release = release,
};
