/* The thread that keeps time: deadlines, heartbeats, waiting output, and summoning runners. While there are jobs it
 * never enters the VM, so no pause delays it. */
#include "worker/idle.h"
#include "worker/instances.h"
#include "worker/pipes.h"
#include "worker/state.h"

#define TICK NS_PER_MS
#define HEARTBEAT (WORKER_HEARTBEAT_MS * NS_PER_MS)
/* How long the worker holds no job before it gives memory back. */
#define REST_AFTER NS_PER_SECOND

static void enforce_deadlines(struct worker *worker, int64_t now)
{
    struct monitor *monitor = &worker->monitor;
    if (now < monitor->next_deadline)
        return;
    monitor->next_deadline = INT64_MAX;
    LIST_EACH(job, &worker->scheduler.begun, struct job, in_begun) {
        if (now >= job->deadline)
            scheduler_stop(job, STOP_TIMEOUT);
        else
            monitor->next_deadline = MIN(monitor->next_deadline, job->deadline);
    }
}

static bool has_defiant_job(struct worker *worker, int64_t now)
{
    LIST_EACH(job, &worker->scheduler.begun, struct job, in_begun) {
        if (job->stop && now - job->deadline > HEARTBEAT)
            return true;
    }
    return false;
}

static void beat(struct worker *worker, int64_t now)
{
    if (now < worker->monitor.next_heartbeat)
        return;
    worker->monitor.next_heartbeat = now + HEARTBEAT;
    if (!has_defiant_job(worker, now))
        counter_add(&worker->shared->heartbeat, 1);
    worker_publish_cpu(worker);
    vm_publish_memory(worker->vm);
}

/* Returns when to look again, unless the monitor is alert. */
static int64_t look(struct worker *worker, int64_t now)
{
    struct monitor *monitor = &worker->monitor;
    enforce_deadlines(worker, now);
    instances_expire(worker, now);
    beat(worker, now);
    stdio_send_waiting(worker);
    /* A runner that has just been at the socket will soon be back by itself. */
    if (now - worker->runners.last_read >= TICK)
        runners_summon(worker);
    monitor->is_alert = monitor->saw_activity || runners_are_needed(worker);
    monitor->saw_activity = false;
    return MIN(MIN(monitor->next_deadline, monitor->next_heartbeat), worker->instances.next_expiry);
}

static void flush(struct worker *worker)
{
    worker_unlock(worker);
    channel_flush(&worker->channel);
    worker_lock(worker);
}

static void keep_time_until_idle(struct worker *worker)
{
    struct monitor *monitor = &worker->monitor;
    int64_t last_busy = clock_now(), next_look = last_busy + TICK;
    for (int64_t now = last_busy; now - last_busy < REST_AFTER;) {
        if (!monitor->is_alert)
            worker_wait(worker, &monitor->alarm, next_look);
        /* Whoever raised the alarm gets a tick to finish on its own. */
        if (monitor->is_alert)
            worker_wait(worker, &monitor->alarm, clock_now() + TICK);
        now = clock_now();
        next_look = look(worker, now);
        flush(worker);
        if (monitor->is_alert || worker->scheduler.job_count)
            last_busy = now;
    }
}

/* Resting may take long, so the monitor gives up its duty first, and any new job brings a new one. */
static void rest(struct worker *worker)
{
    worker->monitor.is_alive = worker->monitor.is_alert = false;
    worker_unlock(worker);
    idle_release_memory(worker);
    worker_lock(worker);
}

/* Waits for what an idle worker has to do. False if there is nothing, or if another thread has taken over. */
static bool await_duty(struct worker *worker)
{
    struct monitor *monitor = &worker->monitor;
    for (rest(worker); !monitor->is_alive; rest(worker)) {
        int64_t discard_time = idle_discard_time(worker), expiry = worker->instances.next_expiry;
        if (MIN(discard_time, expiry) == INT64_MAX)
            return false;
        monitor->is_alive = true;
        worker_wait(worker, &monitor->alarm, MIN(discard_time, expiry));
        if (monitor->is_alert || worker->scheduler.job_count || clock_now() < discard_time)
            return true;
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

void monitor_alert(struct worker *worker)
{
    struct monitor *monitor = &worker->monitor;
    if (monitor->is_alert)
        return;
    if (monitor->is_alive)
        pthread_cond_signal(&monitor->alarm);
    else
        monitor->is_alive = worker_start_thread(worker, monitor_main);
    monitor->is_alert = monitor->is_alive;
}
