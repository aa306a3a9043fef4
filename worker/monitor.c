#include "worker/monitor.h"

#include "worker/collect.h"
#include "worker/cpu_time.h"
#include "worker/idle.h"
#include "worker/instances.h"
#include "worker/pipe.h"
#include "worker/runners.h"
#include "worker/scheduler.h"
#include "worker/state.h"

#define HEARTBEAT (WORKER_HEARTBEAT_MS * NS_PER_MS)
/* How long the worker holds no job before it gives memory back. */
#define REST_AFTER NS_PER_SECOND

static void beat(struct worker *worker, int64_t now)
{
    if (now < worker->next_heartbeat)
        return;
    worker->next_heartbeat = now + HEARTBEAT;
    if (!scheduler_has_stuck_job(worker, now - HEARTBEAT))
        counter_add(&worker->shared->heartbeat, 1);
    if (scheduler_wants_collection(worker))
        collect_unasked(worker);
    cpu_time_publish(worker);
    vm_publish_memory(worker->vm);
}

static void look(struct worker *worker, int64_t now)
{
    struct alarm *alarm = &worker->alarm;
    int64_t next = scheduler_keep_time(worker, now);
    instances_expire(worker, now);
    beat(worker, now);
    pipes_flush_all(worker);
    runners_summon(worker, now);
    alarm->is_ticking = alarm->saw_activity || runners_are_needed(worker);
    alarm->saw_activity = false;
    next = MIN(next, MIN(worker->next_heartbeat, worker->instances.next_expiry));
    alarm->time = alarm->is_ticking ? MIN(next, now + TICK) : next;
}

static void flush(struct worker *worker)
{
    worker_unlock(worker);
    channel_flush(&worker->channel);
    worker_lock(worker);
}

static void keep_time_until_idle(struct worker *worker)
{
    struct alarm *alarm = &worker->alarm;
    for (int64_t now = clock_now(), last_busy = now; now - last_busy < REST_AFTER;) {
        while ((now = clock_now()) < alarm->time)
            worker_wait(worker, &alarm->moved, alarm->time);
        look(worker, now);
        flush(worker);
        if (alarm->is_ticking || scheduler_job_count(worker))
            last_busy = now;
    }
}

/* Resting may take long, so the monitor gives up its duty first, and any new job brings a new one. */
static void rest(struct worker *worker)
{
    worker->alarm.has_thread = worker->alarm.is_ticking = false;
    worker->alarm.time = INT64_MAX;
    worker_unlock(worker);
    idle_release_memory(worker);
    worker_lock(worker);
}

/* Waits for what an idle worker has to do. False if there is nothing, or if another thread has taken over. */
static bool await_duty(struct worker *worker)
{
    struct alarm *alarm = &worker->alarm;
    for (rest(worker); !alarm->has_thread; rest(worker)) {
        int64_t discard_time = idle_discard_time(worker);
        alarm->time = MIN(discard_time, worker->instances.next_expiry);
        if (alarm->time == INT64_MAX)
            return false;
        alarm->has_thread = true;
        worker_wait(worker, &alarm->moved, alarm->time);
        if (alarm->is_ticking || scheduler_job_count(worker) || clock_now() < discard_time) {
            alarm_tick(alarm);
            return true;
        }
        idle_discard_code(worker);
    }
    return false;
}

static void *monitor_main(void *context)
{
    struct worker *worker = context;
    worker_lock(worker);
    do
        keep_time_until_idle(worker);
    while (await_duty(worker));
    worker_unlock(worker);
    return NULL;
}

void monitor_init(struct worker *worker)
{
    worker->alarm =
        (struct alarm){.main = monitor_main, .context = worker, .moved = PTHREAD_COND_INITIALIZER, .time = INT64_MAX};
}
