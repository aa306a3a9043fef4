/* The daemon's start, its signals, and its end. */
#include "daemon/daemon.h"

#include "config/version.h"
#include "daemon/base/log.h"
#include "daemon/io/systemd.h"
#include "daemon/metrics/server.h"
#include "daemon/plan/trial.h"
#include "daemon/service/services.h"
#include "daemon/store/store.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/request.h"

#include <signal.h>

/* How long clients get to answer the first GOAWAY, and to read the failures of calls that were cut short. */
enum { FAREWELL_MS = 1000 };
#define REFLECTION_TRAFFIC (64 * MIB)

/* ---- Draining */

static void stop_now(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

static void stop_if_drained(struct server *server)
{
    struct daemon *daemon = CONTAINER_OF(server, struct daemon, server);
    if ((server->is_draining || daemon->is_private) && !server->connection_count)
        uv_stop(&daemon->loop.uv);
}

static void say_goodbye(uv_timer_t *timer)
{
    server_drain_firmly(&CONTAINER_OF(timer, struct daemon, farewell)->server);
}

static void stop_workers(struct daemon *daemon)
{
    supervisor_close(&daemon->supervisor);
    INDEX_EACH(tenant, &daemon->tenants, struct tenant)
        requests_follow_tenant(tenant);
}

static void cut_calls_short(uv_timer_t *timer)
{
    struct daemon *daemon = CONTAINER_OF(timer, struct daemon, drain_limit);
    log_line("daemon", "stopping the calls that are left");
    stop_workers(daemon);
    server_drain_firmly(&daemon->server);
    uv_timer_start(timer, stop_now, FAREWELL_MS, 0);
}

static void drain(struct daemon *daemon)
{
    log_line("daemon", "draining");
    systemd_notify("STOPPING=1");
    listeners_close(&daemon->listeners);
    server_drain(&daemon->server);
    uv_timer_start(&daemon->farewell, say_goodbye, FAREWELL_MS, 0);
    uv_timer_start(&daemon->drain_limit, cut_calls_short, daemon->config->drain_timeout / NS_PER_MS, 0);
    stop_if_drained(&daemon->server);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    if (daemon->is_private)
        uv_stop(handle->loop);
    else if (number == SIGHUP)
        services_reload(daemon);
    else if (daemon->server.is_draining)
        cut_calls_short(&daemon->drain_limit);
    else
        drain(daemon);
}

/* ---- Opening and closing */

static void on_accepted(struct listeners *listeners, int fd, const struct peer *peer)
{
    struct daemon *daemon = CONTAINER_OF(listeners, struct daemon, listeners);
    server_adopt(&daemon->server, fd, peer->is_remote ? daemon->tls : NULL, peer);
}

static void watch_signals(struct daemon *daemon)
{
    static const int numbers[DAEMON_SIGNAL_COUNT] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < DAEMON_SIGNAL_COUNT; i++) {
        uv_signal_init(&daemon->loop.uv, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static bool open_daemon(struct daemon *daemon, struct fault *fault)
{
    if (!wire_loop_open(&daemon->loop, fault))
        return false;
    uv_loop_t *loop = &daemon->loop.uv;
    struct lane *lanes[] = {&daemon->changes, &daemon->reads, &daemon->reloads, &daemon->backups};
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        lane_init(lanes[i], loop);
    uv_timer_init(loop, &daemon->farewell);
    uv_timer_init(loop, &daemon->drain_limit);
    uv_timer_init(loop, &daemon->watchdog);
    daemon->started_at = clock_now();
    daemon->server = (struct server){&daemon->loop, services_route, services_release, .disconnected = stop_if_drained};
    daemon->reflection_traffic.limit = REFLECTION_TRAFFIC;
    server_init(&daemon->server);
    listeners_init(&daemon->listeners, loop, on_accepted);
    supervisor_init(&daemon->supervisor, daemon);
    return true;
}

static bool is_at_rest(const struct daemon *daemon)
{
    return !daemon->server.connection_count && !daemon->supervisor.worker_count && !daemon->loop.uv.active_reqs.count;
}

static void close_daemon(struct daemon *daemon)
{
    listeners_close(&daemon->listeners);
    metrics_server_stop(daemon->metrics);
    server_close_all(&daemon->server);
    stop_workers(daemon);
    while (!is_at_rest(daemon))
        uv_run(&daemon->loop.uv, UV_RUN_ONCE);
    wire_loop_close(&daemon->loop);
    INDEX_EACH(tenant, &daemon->tenants, struct tenant)
        tenant_release(tenant);
    index_free(&daemon->tenants);
    token_index_free(&daemon->declared_tokens);
    token_index_free(&daemon->stored_tokens);
    store_close(daemon->store);
    tls_context_free(daemon->tls);
    config_free(daemon->config);
}

/* ---- Serving */

static bool follow_plan(struct daemon *daemon, struct plan *plan, struct fault *fault)
{
    if (!plan_prepare(plan, daemon, fault) || !plan_record(plan, daemon, fault))
        return false;
    plan_apply(plan, daemon);
    return true;
}

static bool open_store(struct daemon *daemon, const char *folder, struct fault *fault)
{
    if (!*folder) {
        log_line("daemon", "there is no `state_dir`, so tenants, tokens and modules last only until this daemon stops");
        return true;
    }
    daemon->store = store_open(folder, fault);
    return daemon->store && store_restore(daemon->store, daemon, fault);
}

static bool open_listeners(struct daemon *daemon, const struct config *config, int inherited, struct fault *fault)
{
    if (config->metrics && !(daemon->metrics = metrics_server_start(daemon, config->metrics, fault)))
        return false;
    for (int i = 0; i < inherited; i++)
        if (!listeners_inherit(&daemon->listeners, SYSTEMD_FIRST_SOCKET + i, fault))
            return false;
    for (size_t i = 0; i < config->listen_count; i++)
        if (!listeners_add(&daemon->listeners, &config->listen[i], fault))
            return false;
    return inherited || config->listen_count || listeners_add_default(&daemon->listeners, fault);
}

static void feed_watchdog(uv_timer_t *timer)
{
    (void)timer;
    systemd_notify("WATCHDOG=1");
}

static bool start_public(struct daemon *daemon, struct plan *plan, struct fault *fault)
{
    struct systemd_offer offer;
    if (!systemd_open(&offer, fault) || !open_store(daemon, plan->config->state_dir, fault) ||
        !open_listeners(daemon, plan->config, offer.socket_count, fault) || !follow_plan(daemon, plan, fault) ||
        !supervisor_prepare(&daemon->supervisor, fault))
        return false;
    if (offer.watchdog_ms)
        uv_timer_start(&daemon->watchdog, feed_watchdog, 0, MAX(offer.watchdog_ms / 3, 1));
    log_line("daemon", "tenured %s is ready; tenants: %zu", TENURE_VERSION, daemon->tenants.count);
    systemd_notify("READY=1");
    return true;
}

static bool start_private(struct daemon *daemon, struct plan *plan, int fd, struct fault *fault)
{
    if (!follow_plan(daemon, plan, fault) || !process_of(index_find(&daemon->tenants, NAME_DEFAULT_TENANT), fault))
        return false;
    server_adopt(&daemon->server, fd, NULL, &(struct peer){.name = "the parent", .is_operator = true});
    return daemon->server.connection_count || fault_set(fault, FAULT_ARGUMENT, "descriptor %d is not a socket", fd);
}

bool daemon_serve(struct plan *plan, int private_socket, struct fault *fault)
{
    struct daemon daemon = {.is_private = private_socket >= 0};
    if (!open_daemon(&daemon, fault)) {
        plan_free(plan);
        return false;
    }
    watch_signals(&daemon);
    bool has_started =
        daemon.is_private ? start_private(&daemon, plan, private_socket, fault) : start_public(&daemon, plan, fault);
    plan_free(plan);
    if (has_started)
        uv_run(&daemon.loop.uv, UV_RUN_DEFAULT);
    close_daemon(&daemon);
    return has_started;
}

/* ---- Checking */

struct verdict {
    bool is_known, is_good;
    struct fault *fault;
};

static void note_verdict(void *context, const struct fault *fault)
{
    struct verdict *verdict = context;
    verdict->is_known = true;
    verdict->is_good = !fault;
    if (fault)
        *verdict->fault = *fault;
}

bool daemon_check(struct plan *plan, struct fault *fault)
{
    struct daemon daemon = {0};
    struct verdict verdict = {.fault = fault};
    if (open_daemon(&daemon, fault)) {
        trial_start(&daemon, plan, note_verdict, &verdict);
        while (!verdict.is_known)
            uv_run(&daemon.loop.uv, UV_RUN_ONCE);
        close_daemon(&daemon);
    }
    plan_free(plan);
    return verdict.is_good;
}
