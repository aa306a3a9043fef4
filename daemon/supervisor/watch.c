/* The supervisor's rounds. They read clocks, /proc and shared memory, and never wait for a worker. */
#include "daemon/supervisor/watch.h"

#include "daemon/base/log.h"
#include "daemon/daemon.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/request.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ROUND_MS = 250,
    THROTTLE_MS = 10,
    /* A worker is killed after this many rounds without a heartbeat, or past a call's `timeout`. Rounds in which it is
     * paused, and those that the daemon itself misses, do not count. */
    GRACE_ROUNDS = 40,
    /* Workers that have not been used have their memory read in one round of this many. */
    IDLE_SAMPLE_ROUNDS = 16,
    MILLICORES = 1000,
};
#define ROUND (ROUND_MS * NS_PER_MS)
/* A worker under `cpu` can save up its share of this much time. */
#define CPU_BURST (100 * NS_PER_MS)

/* ---- CPU */

static int64_t read_cpu(const struct process *worker)
{
    clockid_t clock;
    bool is_readable = worker->pid && clock_getcpuclockid(worker->pid, &clock) == 0;
    return MAX(is_readable ? clock_read(clock) : 0, worker->cpu_used);
}

static void set_paused(struct process *worker, bool paused)
{
    if (worker->is_paused == paused)
        return;
    worker->is_paused = paused;
    supervisor_order(worker->supervisor, worker, ORDER_PACE);
}

/* A token bucket. Returns whether the worker needs to be looked at again soon. */
static bool pace(struct process *worker, int64_t now)
{
    int64_t share = tenant_settings(worker->tenant)->cpu_millicores;
    int64_t used = read_cpu(worker), spent = used - worker->cpu_used;
    int64_t earned = (now - worker->paced_at) / MILLICORES * share;
    /* What it used before it had a cap is no debt. */
    worker->cpu_credit =
        worker->is_capped ? MIN(worker->cpu_credit + earned - spent, CPU_BURST / MILLICORES * share) : 0;
    worker->is_capped = share != 0;
    worker->cpu_used = used;
    worker->paced_at = now;
    set_paused(worker, worker->is_capped && worker->cpu_credit < 0);
    return worker->is_capped && (worker->is_paused || spent > earned / 2 || !list_is_empty(&worker->requests));
}

static void throttle_all(uv_timer_t *timer)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, throttle_timer);
    int64_t now = clock_now();
    LIST_EACH(worker, &supervisor->throttled, struct process, throttled) {
        if (!pace(worker, now))
            list_remove(&worker->throttled);
    }
    if (list_is_empty(&supervisor->throttled))
        uv_timer_stop(timer);
}

static void start_throttling(struct process *worker)
{
    struct supervisor *supervisor = worker->supervisor;
    if (!uv_is_active((uv_handle_t *)&supervisor->throttle_timer))
        uv_timer_start(&supervisor->throttle_timer, throttle_all, THROTTLE_MS, THROTTLE_MS);
    list_append(&supervisor->throttled, &worker->throttled);
}

static bool has_escaped_throttle(const struct process *worker)
{
    return (worker->is_capped || tenant_settings(worker->tenant)->cpu_millicores) && list_is_empty(&worker->throttled);
}

void watch_note_use(struct process *worker)
{
    worker->was_used = true;
    if (has_escaped_throttle(worker) && worker->tenant->worker == worker)
        start_throttling(worker);
}

/* ---- Time */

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

/* ---- Memory */

/* Its private pages, which the kernel counts, and its code, which lies in a file. */
static uint64_t read_memory(const struct process *worker)
{
    char path[32], text[128] = "";
    snprintf(path, sizeof path, "/proc/%d/statm", worker->pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return worker->memory;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    char *rest = strchr(text, ' ');
    if (size <= 0 || !rest)
        return worker->memory;
    uint64_t resident = strtoull(rest, &rest, 10), shared = strtoull(rest, NULL, 10);
    uint64_t code = MIN(counter_read(&worker->shared->counters.code_bytes), tenant_settings(worker->tenant)->memory);
    return (resident - MIN(shared, resident)) * getpagesize() + code;
}

static uint64_t memory_held_by(const struct process *worker)
{
    return worker->memory + worker->partial.size + outbox_backlog(&worker->outbox);
}

uint64_t watch_memory_budget(const struct supervisor *supervisor)
{
    const struct config *config = supervisor->daemon->config;
    uint64_t budget = config ? config->memory_budget : 0;
    return budget ? budget : supervisor->host_memory / 5 * 4;
}

bool watch_check_memory(const struct supervisor *supervisor, struct fault *fault)
{
    return !supervisor->is_short_of_memory ||
           fault_set(fault, FAULT_LIMIT, "the daemon takes no new work for now: its `memory_budget` is used up");
}

static struct process *longest_idle(struct supervisor *supervisor)
{
    struct process *found = NULL;
    LIST_EACH(worker, &supervisor->workers, struct process, link) {
        if (worker->tenant->worker == worker && process_is_idle(worker) &&
            (!found || worker->last_used < found->last_used))
            found = worker;
    }
    return found;
}

static void hold_memory_budget(struct supervisor *supervisor, uint64_t in_use)
{
    uint64_t budget = watch_memory_budget(supervisor);
    for (struct process *idle; in_use > budget && (idle = longest_idle(supervisor));) {
        in_use -= memory_held_by(idle);
        process_stop(idle, "was idle while memory was short");
    }
    bool is_short = in_use > budget;
    if (is_short != supervisor->is_short_of_memory)
        log_line("memory", "%s new work: %zu MiB are in use, and `memory_budget` is %zu MiB",
                 is_short ? "refusing" : "accepting", (size_t)in_use / MIB, (size_t)budget / MIB);
    supervisor->is_short_of_memory = is_short;
    supervisor->memory_in_use = in_use;
}

/* ---- Rounds */

static void look_at(struct process *worker, int64_t now)
{
    struct supervisor *supervisor = worker->supervisor;
    bool is_due = supervisor->is_short_of_memory || (supervisor->rounds + worker->ticket) % IDLE_SAMPLE_ROUNDS == 0;
    if (worker->pid && (is_due || worker->was_used || !list_is_empty(&worker->requests)))
        worker->memory = read_memory(worker);
    if (has_escaped_throttle(worker) && pace(worker, now))
        start_throttling(worker);
    check_progress(worker);
    check_backlog(worker);
    check_idleness(worker, now);
}

static void make_round(uv_timer_t *timer)
{
    struct supervisor *supervisor = CONTAINER_OF(timer, struct supervisor, round_timer);
    int64_t now = clock_now();
    uint64_t in_use = 0;
    supervisor->rounds++;
    LIST_EACH(worker, &supervisor->workers, struct process, link) {
        if (worker->tenant->worker == worker)
            look_at(worker, now);
        if (worker->tenant->worker == worker)
            in_use += memory_held_by(worker);
    }
    INDEX_EACH(tenant, &supervisor->daemon->tenants, struct tenant) {
        if (tenant->restart_at && tenant->restart_at <= now) {
            tenant->restart_at = 0;
            requests_resume(tenant);
        }
        in_use += tenant->traffic.used;
    }
    hold_memory_budget(supervisor, in_use);
}

void watch_start(struct supervisor *supervisor)
{
    uv_loop_t *loop = &supervisor->daemon->loop.uv;
    uint64_t total = uv_get_total_memory(), allowed = uv_get_constrained_memory();
    supervisor->host_memory = allowed ? MIN(allowed, total) : total;
    list_init(&supervisor->throttled);
    uv_timer_init(loop, &supervisor->throttle_timer);
    uv_timer_init(loop, &supervisor->round_timer);
    uv_timer_start(&supervisor->round_timer, make_round, ROUND_MS, ROUND_MS);
}
