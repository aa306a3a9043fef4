/* The supervisor's rounds. They read clocks, /proc and shared memory, and never wait for a worker. */
#include "daemon/supervisor/watch.h"

#include "daemon/daemon.h"
#include "daemon/supervisor/pressure.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/request.h"
#include "daemon/supervisor/throttle.h"

enum {
    ROUND_MS = 250,
    /* A worker is killed after this many rounds without a heartbeat, or past a call's `timeout`. Rounds in which it is
     * paused, and those that the daemon itself misses, do not count. */
    GRACE_ROUNDS = 40,
    /* Workers that have not been used have their memory read in one round of this many. */
    IDLE_SAMPLE_ROUNDS = 16,
};
#define ROUND (ROUND_MS * NS_PER_MS)

static bool has_overstayed(struct request *request)
{
    int64_t timeout = tenant_settings(request->tenant)->timeout;
    if (!request_has_begun(request) || request->type == WORKER_PROFILE || !timeout)
        request->time_running = 0;
    else
        request->time_running += ROUND;
    /* It may be running under the setting as it was. */
    request->timeout = request->timeout ? MAX(request->timeout, timeout) : 0;
    return request->timeout && request->time_running > request->timeout + GRACE_ROUNDS * ROUND;
}

static void check_progress(struct process *worker)
{
    uint64_t heartbeat = worker->shared->heartbeat;
    bool is_silent = heartbeat == worker->heartbeat && !list_is_empty(&worker->requests);
    worker->heartbeat = heartbeat;
    if (worker->is_paused && is_silent)
        return;
    worker->silent_rounds = is_silent ? worker->silent_rounds + 1 : 0;
    if (worker->silent_rounds > GRACE_ROUNDS) {
        process_kill(worker, "was killed: it hung for %d s", GRACE_ROUNDS * ROUND_MS / 1000);
        return;
    }
    LIST_EACH(request, &worker->requests, struct request, link) {
        if (!worker->is_paused && has_overstayed(request))
            process_kill(worker, "was killed: a call went on long past its `timeout`");
    }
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

static void look_at(struct process *worker, int64_t now)
{
    struct supervisor *supervisor = worker->supervisor;
    bool is_due = supervisor->is_short_of_memory || (supervisor->rounds + worker->ticket) % IDLE_SAMPLE_ROUNDS == 0;
    if (worker->pid && (is_due || worker->was_used || !list_is_empty(&worker->requests)))
        pressure_sample(worker);
    throttle_check(worker, now);
    check_progress(worker);
    check_backlog(worker);
    check_idleness(worker, now);
}

static void make_round(uv_timer_t *timer)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, round_timer);
    int64_t now = clock_now();
    supervisor->rounds++;
    LIST_EACH(worker, &supervisor->workers, struct process, link) {
        if (worker->tenant->worker == worker)
            look_at(worker, now);
    }
    INDEX_EACH(tenant, &supervisor->daemon->tenants, struct tenant) {
        if (tenant->restart_at && tenant->restart_at <= now) {
            tenant->restart_at = 0;
            requests_resume(tenant);
        }
    }
    pressure_relieve(supervisor);
}

void watch_start(struct supervisor *supervisor)
{
    throttle_init(supervisor);
    pressure_init(supervisor);
    uv_timer_init(&supervisor->daemon->loop.uv, &supervisor->round_timer);
    uv_timer_start(&supervisor->round_timer, make_round, ROUND_MS, ROUND_MS);
}
