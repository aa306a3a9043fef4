/* Walks a plan's modules, and has a worker validate each that is new. */
#include "daemon/plan/trial.h"

#include "base/memory.h"
#include "daemon/base/log.h"
#include "daemon/daemon.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/request.h"

#include <stdio.h>

/* The same bytes get the same verdict, given the same plug-ins. */
struct subject {
    char key[DIGEST_SIZE + OPTION_TEXT_SIZE];
};

struct trial {
    struct job job; /* Each step starts from a lane, so that a run of quick verdicts does not recurse. */
    struct request request;
    struct daemon *daemon;
    const struct plan *plan;
    size_t tenant, module; /* The next to look at. */
    struct index tried;
    void (*done)(void *context, const struct fault *fault);
    void *context;
};

static void advance(struct job *job, bool succeeded);

static void finish(struct trial *trial, const struct fault *fault)
{
    trial->done(trial->context, fault);
    INDEX_EACH(subject, &trial->tried, struct subject)
        free(subject);
    index_free(&trial->tried);
    free(trial);
}

static void schedule(struct trial *trial)
{
    static const struct job_steps steps = {.finish = advance};
    lane_submit(&trial->daemon->reads, &trial->job, &steps);
}

static bool blames_module(const struct fault *fault)
{
    return fault->kind == FAULT_MALFORMED || fault->kind == FAULT_INVALID || fault->kind == FAULT_UNLINKABLE;
}

/* Trouble of another kind, such as a shortage of memory, must not block the reload that may be its cure. */
static void on_verdict(struct request *request, const struct fault *fault, struct bytes body)
{
    (void)body;
    struct trial *trial = CONTAINER_OF(request, struct trial, request);
    struct tenant *stand_in = request->tenant;
    if (fault) {
        trial->job.fault = *fault;
        fault_prefix(&trial->job.fault, "tenant %s: module %s: ", stand_in->name, request->loads->name);
    }
    if (stand_in->worker)
        process_stop(stand_in->worker, "had tried its module");
    tenant_release(stand_in);
    if (fault && blames_module(fault)) {
        finish(trial, &trial->job.fault);
        return;
    }
    if (fault)
        log_line("error", "not validated: %s", trial->job.fault.message);
    schedule(trial);
}

static bool is_in_service(const struct daemon *daemon, const struct planned_tenant *planned,
                          const struct module_entry *module)
{
    const struct tenant *tenant = index_find(&daemon->tenants, planned->name);
    const struct module_entry *current = tenant ? index_find(&tenant->declared_modules, module->name) : NULL;
    return current && strcmp(current->digest, module->digest) == 0 &&
           strcmp(tenant_settings(tenant)->plugins, planned->settings->plugins) == 0;
}

static bool begin(struct trial *trial, const struct planned_tenant *planned, struct module_entry *module,
                  const struct subject *subject, struct fault *fault)
{
    static const struct request_hooks hooks = {.ended = on_verdict};
    struct subject *copy = index_reserve(&trial->tried, 1, fault) ? memory_new(sizeof *copy, fault) : NULL;
    if (!copy)
        return false;
    *copy = *subject;
    index_insert(&trial->tried, copy);
    struct tenant *stand_in = tenant_new(trial->daemon, planned->name, fault);
    if (!stand_in)
        return false;
    tenant_set_terms(stand_in, &(struct terms){.settings = *planned->settings});
    trial->request = (struct request){&hooks, stand_in, WORKER_LOAD, .loads = module};
    request_submit(&trial->request, buffer_bytes(&module->source->bytes));
    return true;
}

static void advance(struct job *job, bool succeeded)
{
    (void)succeeded;
    struct trial *trial = CONTAINER_OF(job, struct trial, job);
    for (; trial->tenant < trial->plan->tenant_count; trial->tenant++, trial->module = 0) {
        const struct planned_tenant *planned = &trial->plan->tenants[trial->tenant];
        while (trial->module < planned->modules.count) {
            struct module_entry *module = planned->modules.items[trial->module++];
            struct subject subject;
            snprintf(subject.key, sizeof subject.key, "%s%s", module->digest, planned->settings->plugins);
            if (is_in_service(trial->daemon, planned, module) || index_find(&trial->tried, subject.key))
                continue;
            if (!begin(trial, planned, module, &subject, &job->fault))
                finish(trial, &job->fault);
            return;
        }
    }
    finish(trial, NULL);
}

void trial_start(struct daemon *daemon, const struct plan *plan, void (*done)(void *context, const struct fault *fault),
                 void *context)
{
    struct fault fault;
    struct trial *trial = memory_new(sizeof *trial, &fault);
    if (!trial) {
        done(context, &fault);
        return;
    }
    *trial = (struct trial){.daemon = daemon, .plan = plan, .done = done, .context = context};
    schedule(trial);
}
