/* Reload and SIGHUP. The files are read in a lane of their own, so that a slow one holds up no other change. */
#include "daemon/base/log.h"
#include "daemon/io/systemd.h"
#include "daemon/plan/trial.h"
#include "daemon/service/change.h"
#include "daemon/service/services.h"

#include <limits.h>

struct reload {
    struct change change;
    char path[PATH_MAX];
    struct plan *plan;
};

static struct reload *reload_of(struct job *job)
{
    return CONTAINER_OF(job, struct reload, change.job);
}

static void finish(struct job *job, bool succeeded)
{
    struct reload *reload = reload_of(job);
    struct daemon *daemon = reload->change.daemon;
    struct plan *plan = reload->plan;
    Tenure__V1__ReloadResponse response = TENURE__V1__RELOAD_RESPONSE__INIT;
    response.tenants = succeeded ? plan->config->tenant_count : 0;
    /* The answer is queued first, since the new file may lack the caller's own token. */
    struct rpc *rpc = change_end(&reload->change, succeeded);
    if (rpc)
        rpc_reply(rpc, &response.base);
    if (succeeded)
        plan_apply(plan, daemon);
    plan_free(plan);
    daemon->has_reload_failed = !succeeded;
    if (!daemon->server.is_draining)
        systemd_notify("READY=1");
    lane_release(&daemon->reloads);
}

static bool prepare(struct job *job)
{
    return plan_prepare(reload_of(job)->plan, reload_of(job)->change.daemon, &job->fault);
}

static bool record(struct job *job)
{
    return plan_record(reload_of(job)->plan, reload_of(job)->change.daemon, &job->fault);
}

static bool find_file(struct job *job)
{
    struct reload *reload = reload_of(job);
    const struct daemon *daemon = reload->change.daemon;
    if (!daemon->config->path)
        return fault_set(&job->fault, FAULT_PRECONDITION, "the daemon was started without --config");
    strncat(reload->path, daemon->config->path, sizeof reload->path - 1);
    if (!daemon->server.is_draining)
        systemd_notify("RELOADING=1");
    return true;
}

static bool read_files(struct job *job)
{
    struct reload *reload = reload_of(job);
    reload->plan = plan_load(config_load(reload->path, &job->fault), &job->fault);
    return reload->plan != NULL;
}

static void on_tried(void *context, const struct fault *fault)
{
    static const struct job_steps applying = {prepare, record, finish};
    struct change *change = context;
    if (!fault) {
        change_submit(change, &applying);
        return;
    }
    change->job.fault = *fault;
    finish(&change->job, false);
}

static void on_read(struct job *job, bool succeeded)
{
    struct reload *reload = reload_of(job);
    /* Until this one has been applied, or an older file could overtake a newer. */
    lane_hold(&reload->change.daemon->reloads);
    if (succeeded)
        trial_start(reload->change.daemon, reload->plan, on_tried, &reload->change);
    else
        finish(job, false);
}

static const struct job_steps reading = {find_file, read_files, on_read};

void serve_reload(struct rpc *rpc, const void *message)
{
    (void)message;
    struct reload *reload = change_new(rpc, sizeof *reload, "reload");
    if (reload)
        lane_submit(&rpc->daemon->reloads, &reload->change.job, &reading);
}

void services_reload(struct daemon *daemon)
{
    struct reload *reload = budget_alloc(NULL, sizeof *reload);
    if (!reload) {
        log_line("error", "cannot reload: the daemon is out of memory");
        return;
    }
    reload->change = (struct change){.daemon = daemon, .actor = {"SIGHUP"}, .act = "reload"};
    lane_submit(&daemon->reloads, &reload->change.job, &reading);
}
