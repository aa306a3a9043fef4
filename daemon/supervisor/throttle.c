/* Reads workers' CPU clocks, often while they are at work. */
#include "daemon/supervisor/throttle.h"

#include "daemon/daemon.h"
#include "daemon/supervisor/process.h"

enum { THROTTLE_MS = 10, MILLICORES = 1000 };
/* A worker under `cpu` can save up its share of this much time. */
#define CPU_BURST (100 * NS_PER_MS)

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

void throttle_note_use(struct process *worker)
{
    if (has_escaped_throttle(worker) && worker->tenant->worker == worker)
        start_throttling(worker);
}

void throttle_check(struct process *worker, int64_t now)
{
    if (has_escaped_throttle(worker) && pace(worker, now))
        start_throttling(worker);
}

void throttle_init(struct supervisor *supervisor)
{
    list_init(&supervisor->throttled);
    uv_timer_init(&supervisor->daemon->loop.uv, &supervisor->throttle_timer);
}
