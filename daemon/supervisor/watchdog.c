/* The supervisor's rounds. They read clocks, /proc and shared memory, and never wait for a worker. */
#include "daemon/supervisor/watchdog.h"
#include "base/clock.h"

enum {
    ROUND_MS = 250,
    /* A worker is killed after this many rounds without a heartbeat. Rounds in which it is paused, and
     * those that the daemon itself misses, do not count. */
    GRACE_ROUNDS = 40,
    /* Workers that have not been used have their memory read in one round of this many. */
    IDLE_SAMPLE_ROUNDS = 16,
};
static void check_progress(struct process *worker)
{
    uint64_t heartbeat = worker->shared->heartbeat;
    bool is_silent = heartbeat == worker->heartbeat && !list_is_empty(&worker->requests);
    worker->heartbeat = heartbeat;
    if (worker->child.is_paused && is_silent)
        return;
    worker->silent_rounds = is_silent ? worker->silent_rounds + 1 : 0;
    if (worker->silent_rounds > GRACE_ROUNDS)
        process_kill(worker, "was killed: it hung for %d s", GRACE_ROUNDS * ROUND_MS / 1000);
}

/* A worker could claim to have read its stdin, and so draw ever more of it into the daemon. */
static void check_backlog(struct process *worker)
{
    if (outbox_backlog(&worker->outbox) > 2 * worker->tenant->traffic.limit)
        process_kill(worker, "was killed: it does not read what it is sent");
}

static void check_idleness(struct process *worker, int64_t now)
{
    int64_t idle_timeout = tenant_settings(worker->tenant)->idle_timeout;
    if (worker->was_used || !list_is_empty(&worker->requests))
        worker->last_used = now;
    else if (idle_timeout && now - worker->last_used >= idle_timeout && process_is_idle(worker))
        process_stop(worker, "was idle");
    worker->was_used = false;
}

static void look_at(const struct watchdog *watchdog, struct process *worker, int64_t now)
{
    struct supervisor *supervisor = watchdog->supervisor;
    bool is_due = supervisor->pressure.is_short || (watchdog->rounds + worker->child.ticket) % IDLE_SAMPLE_ROUNDS == 0;
    if (worker->child.pid && (is_due || worker->was_used || !list_is_empty(&worker->requests)))
        pressure_sample(worker);
    throttle_check(&supervisor->throttle, worker, now);
    check_progress(worker);
    check_backlog(worker);
    check_idleness(worker, now);
}

static void make_round(uv_timer_t *timer)
{
    struct watchdog *watchdog = CONTAINER_OF(timer, struct watchdog, timer);
    struct supervisor *supervisor = watchdog->supervisor;
    int64_t now = clock_now();
    watchdog->rounds++;
    LIST_EACH(worker, &supervisor->pool.workers, struct process, link) {
        if (process_is_in_service(worker))
            look_at(watchdog, worker, now);
    }
    INDEX_EACH(tenant, &supervisor->pressure.registry->tenants, struct tenant) {
        if (tenant->restart_at && tenant->restart_at <= now) {
            tenant->restart_at = 0;
            supervisor_resume(supervisor, tenant);
        }
    }
    pressure_relieve(&supervisor->pressure);
}

void watchdog_start(struct watchdog *watchdog, struct supervisor *supervisor)
{
    *watchdog = (struct watchdog){.supervisor = supervisor};
    uv_timer_init(&supervisor->pool.loop->uv, &watchdog->timer);
    uv_timer_start(&watchdog->timer, make_round, ROUND_MS, ROUND_MS);
}
