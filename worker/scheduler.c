/* The queues that jobs pass through. */
#include "worker/scheduler.h"

#include "worker/state.h"

enum { CHORES_AT_ONCE = 2, SLEEPERS_BESIDE_MEMORY = 512 };

static void lane_init(struct lane *lane, unsigned limit)
{
    list_init(&lane->ready);
    list_init(&lane->waking);
    lane->limit = limit;
}

void scheduler_init(struct worker *worker)
{
    struct scheduler *scheduler = &worker->scheduler;
    lane_init(&scheduler->calls, worker->settings.threads);
    lane_init(&scheduler->chores, CHORES_AT_ONCE);
    list_init(&scheduler->doomed);
    list_init(&scheduler->begun);
    pthread_cond_init(&worker->runners.summons, NULL);
    pthread_cond_init(&worker->monitor.alarm, NULL);
}

static struct lane *lane_of(const struct job *job)
{
    struct scheduler *scheduler = &job->worker->scheduler;
    return job->type->is_call ? &scheduler->calls : &scheduler->chores;
}

static bool lane_has_work(const struct lane *lane)
{
    return lane->running < lane->limit && !list_is_empty(&lane->ready);
}

static void lane_enter(struct job *job)
{
    list_remove(&job->in_queue);
    lane_of(job)->running++;
    job->state = JOB_RUNNING;
}

static void lane_resume_sleepers(struct lane *lane)
{
    while (lane->running < lane->limit && !list_is_empty(&lane->waking)) {
        struct job *job = LIST_FRONT(&lane->waking, struct job, in_queue);
        lane_enter(job);
        sem_post(&job->wake);
    }
}

static void lane_leave(struct lane *lane)
{
    lane->running--;
    lane_resume_sleepers(lane);
}

void scheduler_set_threads(struct scheduler *scheduler, unsigned threads)
{
    scheduler->calls.limit = threads;
    lane_resume_sleepers(&scheduler->calls);
}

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
    if (is_out_of_turn(job)) {
        job->worker->scheduler.calls_out_of_turn += job->type->is_call;
        enqueue(job, &job->turn->waiting, JOB_AT_GATE);
        return;
    }
    if (job->turn)
        job->turn->holder = job;
    if (job->prerequisite && (job->prerequisite->holder || job->prerequisite->is_barred))
        enqueue(job, &job->prerequisite->waiting, JOB_AT_GATE);
    else
        enqueue(job, &lane_of(job)->ready, JOB_READY);
}

static void dequeue(struct job *job)
{
    if (job->state == JOB_AT_GATE && job->turn && job->turn->holder != job)
        job->worker->scheduler.calls_out_of_turn -= job->type->is_call;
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

static void count_waiting(const struct job *job, int change)
{
    struct worker *worker = job->worker;
    if (job->type->is_call) {
        worker->scheduler.calls_waiting += (unsigned)change;
        counter_set(&worker->shared->counters.queue_depth[QUEUE_CALL], worker->scheduler.calls_waiting);
    }
}

/* Calls that have only just been read do not count as waiting if there are threads for them. */
static bool check_queue(const struct job *job, struct fault *fault)
{
    const struct scheduler *scheduler = &job->worker->scheduler;
    const struct lane *lane = &scheduler->calls;
    unsigned out_of_turn = scheduler->calls_out_of_turn + is_out_of_turn(job);
    unsigned in_turn = scheduler->calls_waiting + 1 - out_of_turn;
    unsigned free_threads = lane->limit - MIN(lane->running, lane->limit);
    unsigned waiting = out_of_turn + in_turn - MIN(in_turn, free_threads);
    bool starts_at_once = !is_out_of_turn(job) && in_turn <= free_threads;
    uint32_t limit = job->worker->settings.queue;
    return starts_at_once || waiting <= limit ||
           fault_set(fault, FAULT_LIMIT, "the tenant's `queue` of %u waiting calls is full", limit);
}

static void note_activity(struct worker *worker)
{
    worker->monitor.saw_activity = true;
    monitor_alert(worker);
}

bool scheduler_submit(struct job *job, struct bytes body, struct fault *fault)
{
    struct scheduler *scheduler = &job->worker->scheduler;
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
    count_waiting(job, 1);
    advance(job);
    return true;
}

struct job *scheduler_find(const struct scheduler *scheduler, uint64_t request)
{
    struct job *job = scheduler->by_id[request % JOB_BUCKETS];
    while (job && job->header.request != request)
        job = job->next_by_id;
    return job;
}

void scheduler_stop(struct job *job, enum stop_reason reason)
{
    if (job->stop || job->type->is_unstoppable)
        return;
    job->stop = reason;
    job->deadline = clock_now();
    if (job->state == JOB_AT_GATE || job->state == JOB_READY) {
        dequeue(job);
        enqueue(job, &job->worker->scheduler.doomed, JOB_DOOMED);
    } else if (job->thread) {
        vm_interrupt(job->thread, job_stop_fault_kind(reason));
    }
    sem_post(&job->wake);
}

bool scheduler_has_work(const struct scheduler *scheduler)
{
    return !list_is_empty(&scheduler->doomed) || lane_has_work(&scheduler->chores) || lane_has_work(&scheduler->calls);
}

static void begin(struct job *job, int64_t now)
{
    struct worker *worker = job->worker;
    lane_enter(job);
    list_append(&worker->scheduler.begun, &job->in_begun);
    job->deadline = job->timeout ? now + job->timeout : INT64_MAX;
    worker->monitor.next_deadline = MIN(worker->monitor.next_deadline, job->deadline);
    if (job->header.request)
        atomic_store_explicit(&worker->shared->begun[worker_slot(job->header.request)], 1, memory_order_release);
    if (job->type->is_call) {
        counter_add(&worker->shared->counters.queue_processed[QUEUE_CALL], 1);
        counter_add(&worker->shared->counters.calls_running, 1);
    }
}

struct job *scheduler_take(struct worker *worker, int64_t now)
{
    struct scheduler *scheduler = &worker->scheduler;
    struct job *job = LIST_FRONT(&scheduler->doomed, struct job, in_queue);
    if (job) {
        list_remove(&job->in_queue);
    } else if (scheduler_has_work(scheduler)) {
        struct lane *lane = lane_has_work(&scheduler->chores) ? &scheduler->chores : &scheduler->calls;
        job = LIST_FRONT(&lane->ready, struct job, in_queue);
        begin(job, now);
    } else {
        return NULL;
    }
    count_waiting(job, -1);
    note_activity(worker);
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
    if (job->type->settle)
        job->type->settle(job, fault);
    if (job->state == JOB_RUNNING) {
        list_remove(&job->in_begun);
        lane_leave(lane_of(job));
        counter_subtract(&worker->shared->counters.calls_running, job->type->is_call);
    }
    if (job->turn && job->turn->holder == job)
        scheduler_open_gate(job->turn);
    forget(&worker->scheduler, job);
    note_activity(worker);
}

static void await_post(struct job *job, int64_t deadline)
{
    struct timespec until = {deadline / NS_PER_SECOND, deadline % NS_PER_SECOND};
    worker_unlock(job->worker);
    channel_flush(&job->worker->channel);
    sem_clockwait(&job->wake, CLOCK_MONOTONIC, &until);
    worker_lock(job->worker);
}

/* A job that must stop goes over the lane's limit, for as long as unwinding takes. */
static void resume(struct job *job)
{
    struct lane *lane = lane_of(job);
    enqueue(job, &lane->waking, JOB_WAKING);
    while (job->state == JOB_WAKING) {
        if (lane->running < lane->limit || job_must_stop(job))
            lane_enter(job);
        else
            await_post(job, INT64_MAX);
    }
    job->worker->scheduler.sleepers--;
}

static bool sleep_is_over(const struct job *job, int64_t deadline, bool (*is_over)(const struct job *job))
{
    return job_must_stop(job) || (is_over && is_over(job)) || clock_now() >= deadline;
}

/* Each sleeper keeps a system thread and a stack's reserve. `memory` is charged for neither, but RLIMIT_DATA counts
 * both, and at that limit the worker could not allocate at all. */
static bool may_make_way(const struct job *job)
{
    const struct worker *worker = job->worker;
    return !job->type->is_call || worker->scheduler.sleepers < SLEEPERS_BESIDE_MEMORY + worker->settings.memory / MIB;
}

static void make_way(struct job *job)
{
    job->state = JOB_SLEEPING;
    job->worker->scheduler.sleepers++;
    lane_leave(lane_of(job));
    runners_summon(job->worker);
}

bool scheduler_sleep(struct job *job, int64_t deadline, bool (*is_over)(const struct job *job))
{
    while (!sleep_is_over(job, deadline, is_over)) {
        if (job->state == JOB_RUNNING && may_make_way(job))
            make_way(job);
        await_post(job, deadline);
    }
    if (job->state == JOB_SLEEPING)
        resume(job);
    return !job_must_stop(job);
}

void scheduler_wake(struct job *job)
{
    sem_post(&job->wake);
}
