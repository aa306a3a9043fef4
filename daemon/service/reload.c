/* Reload and SIGHUP. The files are read in a queue of their own, so that a slow one holds up no other change. */
#include "daemon/base/log.h"
#include "daemon/bundle/preflight.h"
#include "daemon/io/systemd.h"
#include "daemon/service/change.h"
#include "daemon/service/services.h"

#include "daemon/service/reconfigure.h"
#include <limits.h>

struct reload {
    struct change change;
    char path[PATH_MAX];
    struct bundle *bundle;
    struct preflight preflight;
};

static struct reload *reload_of(struct work *work)
{
    return CONTAINER_OF(work, struct reload, change.work);
}

static void finish(struct work *work, bool succeeded)
{
    struct reload *reload = reload_of(work);
    struct daemon *daemon = reload->change.daemon;
    struct bundle *bundle = reload->bundle;
    Tenure__V1__ReloadResponse response = TENURE__V1__RELOAD_RESPONSE__INIT;
    response.tenants = succeeded ? bundle->config->tenant_count : 0;
    /* The answer is queued first, since the new file may lack the caller's own token. */
    struct rpc *rpc = change_end(&reload->change, succeeded);
    if (rpc)
        rpc_reply(rpc, &response.base);
    if (succeeded)
        reconfigure_apply(bundle, daemon);
    bundle_free(bundle);
    daemon->has_reload_failed = !succeeded;
    if (!daemon->server.connections.is_draining)
        systemd_notify("READY=1");
    work_queue_release(&daemon->reloads);
}

static bool prepare(struct work *work)
{
    return reconfigure_prepare(reload_of(work)->bundle, reload_of(work)->change.daemon, &work->fault);
}

static bool record(struct work *work)
{
    return reconfigure_record(reload_of(work)->bundle, reload_of(work)->change.daemon, &work->fault);
}

static bool find_file(struct work *work)
{
    struct reload *reload = reload_of(work);
    const struct daemon *daemon = reload->change.daemon;
    if (!daemon->config->path)
        return fault_set(&work->fault, FAULT_PRECONDITION, "the daemon was started without --config");
    strncat(reload->path, daemon->config->path, sizeof reload->path - 1);
    if (!daemon->server.connections.is_draining)
        systemd_notify("RELOADING=1");
    return true;
}

static bool read_files(struct work *work)
{
    struct reload *reload = reload_of(work);
    reload->bundle = bundle_load(config_load(reload->path, &work->fault), &work->fault);
    if (reload->bundle)
        bundle_spill(reload->bundle, &reload->change.daemon->supervisor.caching.cache);
    return reload->bundle != NULL;
}

static void on_validated(struct preflight *preflight, const struct fault *fault)
{
    static const struct work_steps applying = {prepare, record, finish};
    struct change *change = &CONTAINER_OF(preflight, struct reload, preflight)->change;
    if (!fault) {
        change_submit(change, &applying);
        return;
    }
    change->work.fault = *fault;
    finish(&change->work, false);
}

static void on_read(struct work *work, bool succeeded)
{
    struct reload *reload = reload_of(work);
    struct daemon *daemon = reload->change.daemon;
    /* Until this one has been applied, or an older file could overtake a newer. */
    work_queue_hold(&daemon->reloads);
    if (!succeeded) {
        finish(work, false);
        return;
    }
    reload->preflight =
        (struct preflight){reload->bundle, &daemon->registry, &daemon->supervisor, &daemon->reads, on_validated};
    preflight_start(&reload->preflight);
}

static const struct work_steps reading = {find_file, read_files, on_read};

void serve_reload(struct rpc *rpc, const void *message)
{
    (void)message;
    struct reload *reload = change_new(rpc, sizeof *reload, "reload");
    if (reload)
        work_queue_submit(&daemon_of(rpc)->reloads, &reload->change.work, &reading);
}

void services_reload(struct daemon *daemon)
{
    struct reload *reload = budget_alloc(NULL, sizeof *reload);
    if (!reload) {
        log_line("error", "cannot reload: the daemon is out of memory");
        return;
    }
    reload->change = (struct change){.daemon = daemon, .actor = {"SIGHUP"}, .act = "reload"};
    work_queue_submit(&daemon->reloads, &reload->change.work, &reading);
}
