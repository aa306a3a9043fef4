#include "worker/scheduler.h"

#include "runtime/fiber.h"
#include "worker/run_queue.h"
#include "worker/state.h"

enum { SERVICE_THREADS = 2, JOB_BUCKETS = 1024, MOST_SLICE_EXTENSIONS = 8 };
/* Hibernating takes several system calls, so this many suspended calls are spared it. */
enum { WARM_CALLS = 16 };

/* The jobs that are not calls have threads of their own, so that busy guests do not hold up loading or inspecting. */
struct service_queue {
    struct link ready, running;
    unsigned running_count, sleeping_count; /* The first includes the second. */
};

struct scheduler {
    struct run_queue calls;
    struct service_queue services;
    struct link cancelled;
    struct timers sleepers;
    uint64_t last_sequence;
    size_t job_count;
    unsigned calls_waiting;     /* What `queue` limits: not begun, preempted or parked. */
    unsigned calls_out_of_turn; /* Those of them that wait for another call of their instance. */
    unsigned warm_calls;        /* Suspended, and not hibernating. */
    bool may_have_garbage;
    struct job *by_id[JOB_BUCKETS];
};

void scheduler_init(struct worker *worker)
{
    static struct scheduler scheduler;
    run_queue_init(&scheduler.calls, worker);
    list_init(&scheduler.services.ready);
    list_init(&scheduler.services.running);
    list_init(&scheduler.cancelled);
    worker->scheduler = &scheduler;
}

void scheduler_configure(struct worker *worker)
{
    run_queue_unpark(&worker->scheduler->calls);
}

/* Gates. */

static void enqueue(struct job *job, struct link *queue, enum job_state state)
{
    list_append(queue, &job->in_queue);
    job->state = state;
}

static bool is_out_of_turn(const struct job *job)
{
    return job->turn && job->turn->holder && job->turn->holder != job;
}

/* Takes a job as far towards running as its gates allow. */
static void advance(struct job *job)
{
    struct scheduler *scheduler = job->worker->scheduler;
    if (is_out_of_turn(job)) {
        scheduler->calls_out_of_turn += job->type->is_call;
        enqueue(job, &job->turn->waiting, JOB_AT_GATE);
        return;
    }
    if (job->turn)
        job->turn->holder = job;
    if (job->prerequisite && (job->prerequisite->holder || job->prerequisite->is_barred))
        enqueue(job, &job->prerequisite->waiting, JOB_AT_GATE);
    else if (job->type->is_call)
        run_queue_add(&scheduler->calls, job, JOB_READY);
    else
        enqueue(job, &scheduler->services.ready, JOB_READY);
}

static void dequeue(struct job *job)
{
    if (job->state == JOB_AT_GATE && job->turn && job->turn->holder != job)
        job->worker->scheduler->calls_out_of_turn -= job->type->is_call;
    list_remove(&job->in_queue);
}

void scheduler_open_gate(struct gate *gate)
{
    gate->is_barred = false;
    gate->holder = NULL;
    while (!gate->holder && !list_is_empty(&gate->waiting)) {
        struct job *job = LIST_FRONT(&gate->waiting, struct job, in_queue);
        dequeue(job);
        advance(job);
    }
}

/* Admission. */

static void count_as_waiting(struct job *job, bool is_waiting)
{
    struct worker *worker = job->worker;
    if (!job->type->is_call || job->is_counted_waiting == is_waiting)
        return;
    job->is_counted_waiting = is_waiting;
    worker->scheduler->calls_waiting += is_waiting ? 1 : -1U;
    counter_set(&worker->shared->counters.queue_depth[QUEUE_CALL], worker->scheduler->calls_waiting);
}

/* Calls that have only just been read do not count as waiting if there are threads for them. */
static bool check_queue(const struct job *job, struct fault *fault)
{
    const struct scheduler *scheduler = job->worker->scheduler;
    const struct settings *settings = &job->worker->settings;
    unsigned out_of_turn = scheduler->calls_out_of_turn + is_out_of_turn(job);
    unsigned in_turn = scheduler->calls_waiting + 1 - out_of_turn;
    unsigned free_threads = settings->threads - MIN(scheduler->calls.running_count, settings->threads);
    unsigned waiting = out_of_turn + in_turn - MIN(in_turn, free_threads);
    bool starts_at_once = !is_out_of_turn(job) && in_turn <= free_threads;
    if (starts_at_once || waiting <= settings->queue)
        return true;
    return fault_set(fault, FAULT_LIMIT, "the tenant's `queue` of %u waiting calls is full", settings->queue);
}

bool scheduler_submit(struct job *job, struct bytes body, struct fault *fault)
{
    struct scheduler *scheduler = job->worker->scheduler;
    job->timeout = job->type->is_unstoppable ? 0 : job->worker->settings.timeout;
    job->max_output = job->worker->settings.max_output;
    if (job->type->admit && !job->type->admit(job, body, fault))
        return false;
    if (job->type->is_call && !check_queue(job, fault)) {
        if (job->type->settle)
            job->type->settle(job, fault);
        return false;
    }
    struct job **bucket = &scheduler->by_id[job->header.request % JOB_BUCKETS];
    job->next_by_id = *bucket;
    *bucket = job;
    scheduler->job_count++;
    count_as_waiting(job, true);
    advance(job);
    return true;
}

bool scheduler_submit_own(struct worker *worker, const struct job_type *type, const ProtobufCMessage *request)
{
    struct buffer body = {0};
    struct fault fault;
    if (request)
        channel_encode(&body, request);
    struct job *job =
        body.failed ? NULL : job_new(worker, type, (struct worker_header){0}, buffer_bytes(&body), &fault);
    bool is_admitted = job && scheduler_submit(job, buffer_bytes(&body), &fault);
    if (job && !is_admitted)
        job_free(job);
    buffer_free(&body);
    return is_admitted;
}

struct job *scheduler_find(const struct worker *worker, uint64_t request)
{
    struct job *job = worker->scheduler->by_id[request % JOB_BUCKETS];
    while (job && job->header.request != request)
        job = job->next_by_id;
    return job;
}

size_t scheduler_job_count(const struct worker *worker)
{
    return worker->scheduler->job_count + worker->store.unanswered_count;
}

/* Waking and stopping. */

static void end_sleep(struct job *job)
{
    struct scheduler *scheduler = job->worker->scheduler;
    timers_remove(&scheduler->sleepers, &job->timer);
    job->waiting_since = clock_now();
    run_queue_add(&scheduler->calls, job, JOB_WOKEN);
    alarm_tick(&job->worker->alarm);
}

void scheduler_wake(struct job *job)
{
    if (job->state == JOB_SLEEPING) {
        end_sleep(job);
    } else if (job->state == JOB_RUNNING) {
        job->was_woken = true;
        pthread_cond_signal(&job->woken);
    }
}

/* Gets a job that has begun and must stop to the point where it notices. */
static void hasten(struct job *job)
{
    scheduler_wake(job);
    if (job->state != JOB_WOKEN && job->state != JOB_PREEMPTED && job->state != JOB_PARKED)
        return;
    list_remove(&job->in_queue);
    run_queue_add(&job->worker->scheduler->calls, job, JOB_STOPPING);
    alarm_tick(&job->worker->alarm);
}

void scheduler_stop(struct job *job, enum stop_reason reason)
{
    if (job->stop || job->type->is_unstoppable)
        return;
    job->stop = reason;
    job->deadline = clock_now();
    if (job->thread)
        vm_interrupt(job->thread, job_stop_fault_kind(reason));
    if (job->has_begun) {
        hasten(job);
    } else if (job->state != JOB_NEW) {
        dequeue(job);
        enqueue(job, &job->worker->scheduler->cancelled, JOB_CANCELLED);
    }
}

void scheduler_on_interrupt(void *context, struct thread *thread)
{
    struct job *job = fiber_owner(thread);
    if (!job)
        return;
    worker_lock(context);
    hasten(job);
    worker_unlock(context);
}

void scheduler_request_samples(struct worker *worker)
{
    LIST_EACH(job, &worker->scheduler->calls.running, struct job, in_queue) {
        if (job->thread)
            vm_request_sample(job->thread);
    }
}

/* Running. */

static struct job *next_job(const struct scheduler *scheduler, int64_t now)
{
    const struct service_queue *services = &scheduler->services;
    if (!list_is_empty(&scheduler->cancelled))
        return LIST_FRONT(&scheduler->cancelled, struct job, in_queue);
    if (!list_is_empty(&services->ready) && services->running_count - services->sleeping_count < SERVICE_THREADS)
        return LIST_FRONT(&services->ready, struct job, in_queue);
    return run_queue_next(&scheduler->calls, now);
}

bool scheduler_has_work(const struct worker *worker)
{
    return next_job(worker->scheduler, 0);
}

unsigned scheduler_thread_limit(const struct worker *worker)
{
    const struct scheduler *scheduler = worker->scheduler;
    unsigned calls = MAX(worker->settings.threads, scheduler->calls.running_count);
    return calls + SERVICE_THREADS + scheduler->services.sleeping_count;
}

static void begin(struct job *job, int64_t now)
{
    struct worker *worker = job->worker;
    job->has_begun = true;
    job->deadline = job->timeout ? now + job->timeout : INT64_MAX;
    if (job->header.request)
        atomic_store_explicit(&worker->shared->begun[worker_slot(job->header.request)], 1, memory_order_release);
    if (job->type->is_call) {
        counter_add(&worker->shared->counters.queue_processed[QUEUE_CALL], 1);
        counter_add(&worker->shared->counters.calls_running, 1);
    }
}

/* Waiting for a thread does not count towards `timeout`, or time slicing would make a burst of calls miss it. */
static void resume(struct job *job, int64_t now)
{
    if (job->stop)
        job->deadline = now;
    else if (job->timeout)
        job->deadline += MAX(now - job->waiting_since, 0);
}

static void start(struct scheduler *scheduler, struct job *job, int64_t now)
{
    if (!job->has_begun)
        job->sequence = ++scheduler->last_sequence;
    if (job->type->is_call) {
        run_queue_start(&scheduler->calls, job, now);
    } else {
        list_remove(&job->in_queue);
        enqueue(job, &scheduler->services.running, JOB_RUNNING);
        scheduler->services.running_count++;
    }
    if (job->has_begun)
        resume(job, now);
    else
        begin(job, now);
}

/* Asks the outranked calls whose slice is over to yield. Returns when to ask again. A call that is compiling, or in a
 * plug-in, may not answer for long, so all are asked, and those that come too late just go on. */
static int64_t preempt(struct scheduler *scheduler, int64_t now)
{
    int64_t next = INT64_MAX;
    LIST_EACH(job, &scheduler->calls.running, struct job, in_queue) {
        if (!run_queue_is_outranked(&scheduler->calls, job))
            continue;
        if (now >= job->slice_end && job->thread)
            fiber_request_yield(job->thread);
        next = MIN(next, MAX(job->slice_end, now + TICK));
    }
    return next;
}

struct job *scheduler_take(struct worker *worker, int64_t now)
{
    struct scheduler *scheduler = worker->scheduler;
    struct job *job = next_job(scheduler, now);
    if (!job) {
        alarm_advance(&worker->alarm, preempt(scheduler, now));
        return NULL;
    }
    if (job->state == JOB_CANCELLED)
        list_remove(&job->in_queue);
    else
        start(scheduler, job, now);
    count_as_waiting(job, false);
    alarm_tick(&worker->alarm);
    return job;
}

static void forget(struct scheduler *scheduler, const struct job *job)
{
    struct job **entry = &scheduler->by_id[job->header.request % JOB_BUCKETS];
    while (*entry != job)
        entry = &(*entry)->next_by_id;
    *entry = job->next_by_id;
    scheduler->job_count--;
}

void scheduler_settle(struct job *job, const struct fault *fault)
{
    struct worker *worker = job->worker;
    struct scheduler *scheduler = worker->scheduler;
    if (job->type->settle)
        job->type->settle(job, fault);
    if (job->has_begun && job->type->is_call) {
        run_queue_stop(&scheduler->calls, job, JOB_SETTLED);
        counter_subtract(&worker->shared->counters.calls_running, 1);
        scheduler->may_have_garbage = true;
    } else if (job->has_begun) {
        list_remove(&job->in_queue);
        scheduler->services.running_count--;
    }
    job->state = JOB_SETTLED;
    if (job->turn && job->turn->holder == job)
        scheduler_open_gate(job->turn);
    forget(scheduler, job);
    alarm_tick(&worker->alarm);
}

/* Suspending. A call stays JOB_RUNNING until its runner has left its stack, so no other runner can resume it early. */

static void suspend(struct job *job, enum job_state state)
{
    struct worker *worker = job->worker;
    bool stays_warm = worker->scheduler->warm_calls < WARM_CALLS;
    worker->scheduler->warm_calls += stays_warm;
    job->next_state = state;
    worker_unlock(worker);
    int64_t cpu_time = job_cpu_time(job);
    if (stays_warm)
        fiber_suspend(job->fiber);
    else
        fiber_hibernate(job->fiber);
    job->cpu_origin = clock_thread_cpu() - cpu_time;
    worker_lock(worker);
    worker->scheduler->warm_calls -= stays_warm;
}

void scheduler_set_aside(struct job *job)
{
    struct worker *worker = job->worker;
    struct scheduler *scheduler = worker->scheduler;
    bool sleeps = job->next_state == JOB_SLEEPING;
    run_queue_stop(&scheduler->calls, job, job->next_state);
    if (sleeps) {
        timers_add(&scheduler->sleepers, &job->timer, MIN(job->wake_time, job->deadline));
        alarm_advance(&worker->alarm, job->timer.time);
    } else {
        job->waiting_since = clock_now();
        count_as_waiting(job, true);
    }
    if (job_must_stop(job))
        hasten(job);
    else if (sleeps && job->was_woken)
        end_sleep(job);
}

static void block(struct job *job)
{
    struct worker *worker = job->worker;
    worker->scheduler->services.sleeping_count += !job->type->is_call;
    alarm_tick(&worker->alarm); /* The monitor writes what the job has queued, and finds a runner for other work. */
    worker_wait(worker, &job->woken, job->wake_time);
    worker->scheduler->services.sleeping_count -= !job->type->is_call;
}

bool scheduler_sleep(struct job *job, int64_t deadline, bool (*is_over)(const struct job *job))
{
    while (!job_must_stop(job)) {
        if ((is_over && is_over(job)) || clock_now() >= deadline)
            return true;
        job->was_woken = false;
        job->wake_time = deadline;
        if (job->fiber && fiber_can_suspend(job->fiber))
            suspend(job, JOB_SLEEPING);
        else
            block(job);
    }
    return false;
}

static bool has_been_notified(const struct job *job)
{
    return list_is_empty(&job->in_waiters);
}

bool scheduler_await(struct job *job, struct link *waiters, struct fault *fault)
{
    list_append(waiters, &job->in_waiters);
    if (scheduler_sleep(job, INT64_MAX, has_been_notified))
        return true;
    list_remove(&job->in_waiters);
    return job->stop ? job_describe_stop(job, fault) : fault_out_of_memory(fault);
}

void scheduler_notify(struct link *waiters)
{
    LIST_EACH(job, waiters, struct job, in_waiters) {
        list_remove(&job->in_waiters);
        scheduler_wake(job);
    }
}

void scheduler_renew_deadline(struct job *job)
{
    if (job->timeout && !job->stop)
        job->deadline = clock_now() + job->timeout;
}

void scheduler_on_sleep(void *context, struct thread *thread, int64_t deadline)
{
    worker_lock(context);
    scheduler_sleep(fiber_owner(thread), deadline, NULL);
    worker_unlock(context);
}

/* By the clock alone, a short call would fall behind the long ones whenever the worker is held up. A call that blocks
 * in a plug-in looks the same, hence the limit. */
static bool extend_first_slice(struct job *job, int64_t cpu_time)
{
    if (cpu_time >= TIME_SLICE || job->slice_extensions == MOST_SLICE_EXTENSIONS)
        return false;
    job->slice_extensions++;
    job->slice_end = clock_now() + TIME_SLICE - cpu_time;
    return true;
}

void scheduler_on_yield(void *context, struct thread *thread)
{
    struct worker *worker = context;
    struct job *job = fiber_owner(thread);
    int64_t cpu_time = job_cpu_time(job);
    worker_lock(worker);
    bool is_over = clock_now() >= job->slice_end && !extend_first_slice(job, cpu_time);
    if (is_over && run_queue_is_outranked(&worker->scheduler->calls, job))
        suspend(job, JOB_PREEMPTED);
    worker_unlock(worker);
}

void scheduler_on_charge(void *context, struct thread *thread, size_t size)
{
    struct worker *worker = context;
    struct job *job = fiber_owner(thread);
    if (job->share != SHARE_EXTRA)
        return;
    worker_lock(worker);
    job->wanted_bytes = size;
    if (!job_must_stop(job) && !overcommit_charge(&worker->scheduler->calls.overcommit, job, size))
        suspend(job, JOB_PARKED);
    worker_unlock(worker);
}

/* Time. */

static void wake_sleepers(struct scheduler *scheduler, int64_t now)
{
    while (scheduler->sleepers.earliest && scheduler->sleepers.earliest->time <= now) {
        struct job *job = CONTAINER_OF(scheduler->sleepers.earliest, struct job, timer);
        end_sleep(job);
        if (now >= job->deadline)
            scheduler_stop(job, STOP_TIMEOUT);
    }
}

static int64_t enforce_deadlines(struct link *running, int64_t now)
{
    int64_t next = INT64_MAX;
    LIST_EACH(job, running, struct job, in_queue) {
        if (now >= job->deadline)
            scheduler_stop(job, STOP_TIMEOUT);
        else
            next = MIN(next, job->deadline);
    }
    return next;
}

int64_t scheduler_keep_time(struct worker *worker, int64_t now)
{
    struct scheduler *scheduler = worker->scheduler;
    wake_sleepers(scheduler, now);
    int64_t call_deadline = enforce_deadlines(&scheduler->calls.running, now);
    int64_t service_deadline = enforce_deadlines(&scheduler->services.running, now);
    int64_t slice_end = preempt(scheduler, now);
    return MIN(MIN(call_deadline, service_deadline), MIN(slice_end, timers_next_time(&scheduler->sleepers)));
}

static bool any_stopped_before(struct link *running, int64_t time)
{
    LIST_EACH(job, running, struct job, in_queue) {
        if (job->stop && job->deadline < time)
            return true;
    }
    return false;
}

bool scheduler_has_stuck_job(const struct worker *worker, int64_t time)
{
    struct scheduler *scheduler = worker->scheduler;
    return any_stopped_before(&scheduler->calls.running, time) ||
           any_stopped_before(&scheduler->services.running, time);
}

bool scheduler_wants_collection(struct worker *worker)
{
    struct scheduler *scheduler = worker->scheduler;
    if (!scheduler->may_have_garbage || !run_queue_is_stalled(&scheduler->calls))
        return false;
    scheduler->may_have_garbage = false;
    return true;
}
