/* Reads workers' CPU clocks, often while they are at work. */
#include "daemon/supervisor/throttle.h"
#include "base/clock.h"

enum { THROTTLE_MS = 10, MILLICORES = 1000 };
/* A worker under `cpu` can save up its share of this much time. */
#define CPU_BURST (100 * NS_PER_MS)

static int64_t read_cpu(const struct process *worker)
{
    clockid_t clock;
    bool is_readable = worker->child.pid && clock_getcpuclockid(worker->child.pid, &clock) == 0;
    return MAX(is_readable ? clock_read(clock) : 0, worker->cpu_used);
}

static void set_paused(struct process *worker, bool paused)
{
    if (worker->child.is_paused == paused)
        return;
    worker->child.is_paused = paused;
    spawner_order(&worker->pool->spawner, &worker->child, ORDER_PACE);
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
    return worker->is_capped && (worker->child.is_paused || spent > earned / 2 || !list_is_empty(&worker->requests));
}

static void throttle_all(uv_timer_t *timer)
{
    struct throttle *throttle = CONTAINER_OF(timer, struct throttle, timer);
    int64_t now = clock_now();
    LIST_EACH(worker, &throttle->workers, struct process, throttled) {
        if (!pace(worker, now))
            list_remove(&worker->throttled);
    }
    if (list_is_empty(&throttle->workers))
        uv_timer_stop(timer);
}

static void start_throttling(struct throttle *throttle, struct process *worker)
{
    if (!uv_is_active((uv_handle_t *)&throttle->timer))
        uv_timer_start(&throttle->timer, throttle_all, THROTTLE_MS, THROTTLE_MS);
    list_append(&throttle->workers, &worker->throttled);
}

static bool has_escaped_throttle(const struct process *worker)
{
    return (worker->is_capped || tenant_settings(worker->tenant)->cpu_millicores) && list_is_empty(&worker->throttled);
}

void throttle_note_use(struct throttle *throttle, struct process *worker)
{
    if (has_escaped_throttle(worker) && process_is_in_service(worker))
        start_throttling(throttle, worker);
}

void throttle_check(struct throttle *throttle, struct process *worker, int64_t now)
{
    if (!has_escaped_throttle(worker))
        return;
    if (pace(worker, now))
        start_throttling(throttle, worker);
}

void throttle_init(struct throttle *throttle, uv_loop_t *loop)
{
    list_init(&throttle->workers);
    uv_timer_init(loop, &throttle->timer);
}
