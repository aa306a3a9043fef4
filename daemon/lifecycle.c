/* Puts the daemon's parts together, and takes them apart. */
#include "daemon/lifecycle.h"

#include "config/version.h"
#include "daemon/base/log.h"
#include "daemon/bundle/preflight.h"
#include "daemon/data/store_service.h"
#include "daemon/http/outbound.h"
#include "daemon/io/systemd.h"
#include "daemon/metrics/server.h"
#include "daemon/service/services.h"
#include "proto/services.h"

#include "daemon/service/access.h"
#include "daemon/service/reconfigure.h"
#include "daemon/service/router.h"
#include "daemon/store/shared.h"
#include "daemon/supervisor/inbox.h"
#include "daemon/supervisor/watchdog.h"
#include "daemon/tenant/restore.h"
#include <signal.h>
#include <sys/wait.h>

/* How long clients get to answer the first GOAWAY, and to read the failures of calls that were cut short. */
enum { FAREWELL_MS = 1000 };
#define REFLECTION_TRAFFIC (64 * MIB)

static const int watched_signals[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};

struct lifecycle {
    struct daemon daemon;
    struct fleet fleet;
    struct listeners listeners;
    struct watchdog watchdog;
    struct metrics_server *metrics; /* NULL when off. */
    uv_signal_t signals[COUNT_OF(watched_signals)];
    uv_timer_t goaway_timer, drain_timer, systemd_timer;
    bool is_private;
};

/* ---- Draining */

static void stop_now(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

static void stop_if_drained(struct lifecycle *life)
{
    const struct connection_set *connections = &life->daemon.server.connections;
    bool has_drained = connections->is_draining && http_server_is_empty(&life->daemon.http);
    if ((has_drained || life->is_private) && !connections->count)
        uv_stop(&life->daemon.loop.uv);
}

static void on_disconnected(struct connection_set *connections)
{
    stop_if_drained(CONTAINER_OF(connections, struct lifecycle, daemon.server.connections));
}

static void on_http_shrunk(struct http_site *site)
{
    stop_if_drained(CONTAINER_OF(site, struct lifecycle, daemon.http.site));
}

static void refuse_new_calls(uv_timer_t *timer)
{
    struct daemon *daemon = &CONTAINER_OF(timer, struct lifecycle, goaway_timer)->daemon;
    server_refuse_new_calls(&daemon->server);
    http_server_drain(&daemon->http, true);
}

static void stop_workers(struct daemon *daemon)
{
    expiry_stop(&daemon->expiry);
    process_pool_close(&daemon->supervisor.pool);
    INDEX_EACH(tenant, &daemon->registry.tenants, struct tenant)
        supervisor_follow_tenant(&daemon->supervisor, tenant);
}

static void cut_calls_short(uv_timer_t *timer)
{
    struct daemon *daemon = &CONTAINER_OF(timer, struct lifecycle, drain_timer)->daemon;
    log_line("daemon", "stopping the calls that are left");
    stop_workers(daemon);
    server_refuse_new_calls(&daemon->server);
    http_server_drain(&daemon->http, true);
    uv_timer_start(timer, stop_now, FAREWELL_MS, 0);
}

static void drain(struct lifecycle *life)
{
    struct daemon *daemon = &life->daemon;
    log_line("daemon", "draining");
    expiry_stop(&daemon->expiry);
    systemd_notify("STOPPING=1");
    listeners_close(&life->listeners);
    server_drain(&daemon->server);
    http_server_drain(&daemon->http, false);
    uv_timer_start(&life->goaway_timer, refuse_new_calls, FAREWELL_MS, 0);
    uv_timer_start(&life->drain_timer, cut_calls_short, daemon->config->drain_timeout / NS_PER_MS, 0);
    stop_if_drained(life);
}

/* ---- Signals */

/* As process 1 of a container, the daemon inherits every orphan, such as the workers of a template that has died. */
static void reap_children(void)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct lifecycle *life = handle->data;
    if (number == SIGCHLD)
        reap_children();
    else if (life->is_private)
        uv_stop(handle->loop);
    else if (number == SIGHUP)
        services_reload(&life->daemon);
    else if (life->daemon.server.connections.is_draining)
        cut_calls_short(&life->drain_timer);
    else
        drain(life);
}

static void watch_signals(struct lifecycle *life)
{
    for (size_t i = 0; i < COUNT_OF(watched_signals); i++) {
        uv_signal_init(&life->daemon.loop.uv, &life->signals[i]);
        life->signals[i].data = life;
        uv_signal_start(&life->signals[i], on_signal, watched_signals[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    reap_children();
}

/* ---- Opening and closing */

static void on_accepted(struct listeners *listeners, int fd, const struct peer *peer)
{
    struct daemon *daemon = &CONTAINER_OF(listeners, struct lifecycle, listeners)->daemon;
    server_adopt(&daemon->server, fd, peer->is_remote ? daemon->tls : NULL, peer);
}

static enum fault_kind serve_stream(struct process *worker, struct stream_set *set, uint32_t number, uint64_t service,
                                    struct bytes head)
{
    struct daemon *daemon = CONTAINER_OF(worker->pool, struct daemon, supervisor.pool);
    switch (service) {
    case SERVICE_HTTP: return outbound_serve(&daemon->outbound, worker, set, number, head);
    default: return FAULT_NOT_FOUND;
    }
}

static bool greet_worker(struct process *worker)
{
    struct daemon *daemon = CONTAINER_OF(worker->pool, struct daemon, supervisor.pool);
    return store_service_open(&daemon->data, worker, daemon_keeps_instances(daemon));
}

static bool open_daemon(struct lifecycle *life, struct fault *fault)
{
    struct daemon *daemon = &life->daemon;
    if (!loop_open(&daemon->loop, fault))
        return false;
    uv_loop_t *loop = &daemon->loop.uv;
    struct work_queue *queues[] = {&daemon->changes, &daemon->reads, &daemon->reloads, &daemon->backups};
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        work_queue_init(queues[i], loop);
    uv_timer_init(loop, &life->goaway_timer);
    uv_timer_init(loop, &life->drain_timer);
    uv_timer_init(loop, &life->systemd_timer);
    uv_timer_init(loop, &daemon->token_expiry);
    daemon->started_at = clock_now();
    daemon->reflection_traffic.limit = REFLECTION_TRAFFIC;
    server_init(&daemon->server, &daemon->loop, &service_router, on_disconnected);
    http_server_init(&daemon->http, &daemon->loop, &daemon->registry, &daemon->supervisor, on_http_shrunk);
    listeners_init(&life->listeners, loop, on_accepted, "");
    supervisor_init(&daemon->supervisor, &daemon->loop, &daemon->registry, &inbox_hooks);
    daemon->supervisor.pool.serve_stream = serve_stream;
    outbound_pools_init(&daemon->outbound, loop);
    daemon->supervisor.pool.greet = greet_worker;
    data_init(&daemon->data, NULL, &daemon->changes, &daemon->changes);
    watchdog_start(&life->watchdog, &daemon->supervisor);
    return true;
}

static bool is_at_rest(const struct daemon *daemon)
{
    return !daemon->server.connections.count && http_server_is_empty(&daemon->http) && !daemon->supervisor.pool.count &&
           !daemon->loop.uv.active_reqs.count;
}

static void close_daemon(struct lifecycle *life)
{
    struct daemon *daemon = &life->daemon;
    listeners_close(&life->listeners);
    metrics_server_stop(life->metrics);
    server_close_all(&daemon->server);
    http_server_close(&daemon->http);
    stop_workers(daemon);
    module_cache_close(&daemon->supervisor.caching.cache);
    if (daemon->fleet)
        fleet_stop(daemon->fleet);
    while (!is_at_rest(daemon))
        uv_run(&daemon->loop.uv, UV_RUN_ONCE);
    outbound_pools_close(&daemon->outbound);
    loop_close(&daemon->loop);
    if (daemon->fleet)
        fleet_close(daemon->fleet);
    registry_free(&daemon->registry);
    data_close(&daemon->data);
    store_close(daemon->store);
    tls_context_free(daemon->tls);
    config_free(daemon->config);
}

/* ---- Serving */

static bool apply_bundle(struct daemon *daemon, struct bundle *bundle, struct fault *fault)
{
    if (!reconfigure_prepare(bundle, daemon, fault))
        return false;
    if (!http_server_listen(&daemon->http, bundle->config, fault))
        return false;
    if (!reconfigure_record(bundle, daemon, fault))
        return false;
    reconfigure_apply(bundle, daemon);
    return true;
}

static void review_access(struct fleet *fleet)
{
    access_review(&CONTAINER_OF(fleet, struct lifecycle, fleet)->daemon);
}

static bool join_fleet(struct lifecycle *life, struct fault *fault)
{
    struct daemon *daemon = &life->daemon;
    life->fleet = (struct fleet){daemon->store, &daemon->registry, &daemon->supervisor, &daemon->config, review_access};
    daemon->fleet = daemon->http.site.fleet = &life->fleet;
    return fleet_init(daemon->fleet, &daemon->loop.uv, fault);
}

static bool open_store(struct lifecycle *life, const struct config *config, struct fault *fault)
{
    struct daemon *daemon = &life->daemon;
    bool is_shared = *config->store, is_lasting = is_shared || *config->state_dir;
    if (!is_lasting)
        log_line("daemon", "there is no `state_dir`, so all that is stored lasts only until this daemon stops");
    daemon->store = is_shared ? shared_open(config->store, config->store_password_file, fault)
                              : store_open(config->state_dir, fault);
    if (!daemon->store)
        return false;
    struct work_queue *reads = is_lasting ? &daemon->reads : &daemon->changes;
    daemon->supervisor.fetcher = (struct fetcher){daemon->store, reads, &daemon->changes};
    module_cache_enable(&daemon->supervisor.caching.cache, config->state_dir);
    data_init(&daemon->data, daemon->store, &daemon->changes, reads);
    if (is_shared)
        return join_fleet(life, fault);
    return store_scan(daemon->store, &restore_visitor, &(struct restoration){&daemon->registry, &daemon->loop.uv},
                      fault);
}

static bool open_listeners(struct lifecycle *life, const struct config *config, int inherited, struct fault *fault)
{
    if (config->metrics) {
        life->metrics = metrics_server_start(&life->daemon, config->metrics, fault);
        if (!life->metrics)
            return false;
    }
    for (int i = 0; i < inherited; i++)
        if (!listeners_inherit(&life->listeners, SYSTEMD_FIRST_SOCKET + i, fault))
            return false;
    for (size_t i = 0; i < config->listen_count; i++)
        if (!listeners_add(&life->listeners, &config->listen[i], fault))
            return false;
    life->daemon.listens_beyond_loopback = life->listeners.reach_beyond_loopback;
    return inherited || config->listen_count ? true : listeners_add_default(&life->listeners, fault);
}

static void feed_systemd_watchdog(uv_timer_t *timer)
{
    (void)timer;
    systemd_notify("WATCHDOG=1");
}

static bool start_public(struct lifecycle *life, struct bundle *bundle, struct fault *fault)
{
    struct daemon *daemon = &life->daemon;
    struct systemd_offer offer;
    if (!systemd_open(&offer, fault))
        return false;
    if (!open_store(life, bundle->config, fault))
        return false;
    bundle_spill(bundle, &daemon->supervisor.caching.cache);
    if (!open_listeners(life, bundle->config, offer.socket_count, fault))
        return false;
    if (!apply_bundle(daemon, bundle, fault))
        return false;
    if (!spawner_prepare(&daemon->supervisor.pool.spawner, fault))
        return false;
    expiry_start(&daemon->expiry, &daemon->data, &daemon->supervisor, &daemon->registry);
    if (daemon->fleet)
        fleet_start(daemon->fleet);
    if (offer.watchdog_ms)
        uv_timer_start(&life->systemd_timer, feed_systemd_watchdog, 0, MAX(offer.watchdog_ms / 3, 1));
    log_line("daemon", "tenured %s is ready; tenants: %zu", TENURE_VERSION, daemon->registry.tenants.count);
    systemd_notify("READY=1");
    return true;
}

static bool start_private(struct daemon *daemon, struct bundle *bundle, int fd, struct fault *fault)
{
    if (!apply_bundle(daemon, bundle, fault))
        return false;
    if (!supervisor_worker_of(&daemon->supervisor, index_find(&daemon->registry.tenants, NAME_DEFAULT_TENANT), fault))
        return false;
    server_adopt(&daemon->server, fd, NULL, &(struct peer){.name = "the parent", .is_operator = true});
    if (!daemon->server.connections.count)
        return fault_set(fault, FAULT_ARGUMENT, "descriptor %d is not a socket", fd);
    return true;
}

bool daemon_serve(struct bundle *bundle, int private_socket, struct fault *fault)
{
    struct lifecycle life = {.is_private = private_socket >= 0};
    if (!open_daemon(&life, fault)) {
        bundle_free(bundle);
        return false;
    }
    watch_signals(&life);
    bool has_started = life.is_private ? start_private(&life.daemon, bundle, private_socket, fault)
                                       : start_public(&life, bundle, fault);
    bundle_free(bundle);
    if (has_started)
        uv_run(&life.daemon.loop.uv, UV_RUN_DEFAULT);
    close_daemon(&life);
    return has_started;
}

/* ---- Checking */

struct verdict {
    struct preflight preflight;
    bool is_known, is_good;
    struct fault *fault;
};

static void note_verdict(struct preflight *preflight, const struct fault *fault)
{
    struct verdict *verdict = CONTAINER_OF(preflight, struct verdict, preflight);
    verdict->is_known = true;
    verdict->is_good = !fault;
    if (fault)
        *verdict->fault = *fault;
}

bool daemon_check(struct bundle *bundle, struct fault *fault)
{
    struct lifecycle life = {0};
    struct daemon *daemon = &life.daemon;
    struct verdict verdict = {{bundle, &daemon->registry, &daemon->supervisor, &daemon->reads, note_verdict},
                              .fault = fault};
    if (open_daemon(&life, fault)) {
        preflight_start(&verdict.preflight);
        while (!verdict.is_known)
            uv_run(&daemon->loop.uv, UV_RUN_ONCE);
        close_daemon(&life);
    }
    bundle_free(bundle);
    return verdict.is_good;
}
