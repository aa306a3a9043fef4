#include "worker/runners.h"

#include "runtime/fiber.h"
#include "worker/dispatch.h"
#include "worker/scheduler.h"
#include "worker/state.h"
#include "worker/system_thread.h"

/* Answers are written together, but none waits longer than this for those of later jobs. */
#define BATCH_TIME (150 * NS_PER_US)
/* How long a runner that is not needed stays. */
#define SPARE_TIME NS_PER_SECOND

struct runners {
    pthread_cond_t summons;
    unsigned count, idle_count;
    bool is_summoning; /* One is on its way. */
    bool has_reader;
    int64_t last_read;
};

/* Without the lock, as are the four after it. */
static void finish(struct job *job, struct fault *fault)
{
    worker_lock(job->worker);
    job_explain(job, fault);
    /* Settling comes first, so that a client who has the answer finds the job gone from every count. */
    scheduler_settle(job, fault);
    worker_unlock(job->worker);
    job_send_answer(job, fault);
}

static void run_to_end(void *context)
{
    struct job *job = context;
    struct fault fault;
    if (job->type->run(job, &fault))
        fault.kind = FAULT_NONE;
    finish(job, &fault);
}

static void refuse(struct job *job)
{
    struct fault fault;
    job_describe_stop(job, &fault);
    finish(job, &fault);
}

/* False if the call has been suspended. */
static bool run_call(struct job *job)
{
    if (job->fiber)
        return fiber_resume(job->fiber);
    struct fault fault;
    job->fiber = vm_take_thread(job->worker->vm, &fault);
    if (job->fiber)
        return fiber_start(job->fiber, run_to_end, job);
    finish(job, &fault);
    return true;
}

/* Likewise. */
static bool run(struct job *job)
{
    if (!job->has_begun)
        refuse(job);
    else if (!job->type->is_call)
        run_to_end(job);
    else if (!run_call(job))
        return false;
    job_free(job);
    return true;
}

static void perform_all(struct worker *worker)
{
    int64_t now = clock_now(), last_flush = now;
    for (struct job *job; (job = scheduler_take(worker, now)); now = clock_now()) {
        /* A call without a time slice is a long one. */
        bool flushes = now - last_flush > BATCH_TIME || job->slice_end == now;
        worker_unlock(worker);
        if (flushes) {
            last_flush = now;
            channel_flush(&worker->channel);
        }
        bool has_ended = run(job);
        worker_lock(worker);
        if (!has_ended)
            scheduler_set_aside(job);
    }
}

static void read_input(struct worker *worker)
{
    worker->runners->has_reader = true;
    worker_unlock(worker);
    channel_flush(&worker->channel);
    dispatch_input(worker);
    worker_lock(worker);
    worker->runners->has_reader = false;
    worker->runners->last_read = clock_now();
}

bool runners_are_needed(const struct worker *worker)
{
    return !worker->runners->has_reader || scheduler_has_work(worker);
}

/* False if the runner has not been needed by `deadline`. */
static bool await_summons(struct worker *worker, int64_t deadline)
{
    struct runners *runners = worker->runners;
    worker_unlock(worker);
    channel_flush(&worker->channel);
    worker_lock(worker);
    if (runners_are_needed(worker))
        return true;
    runners->idle_count++;
    bool was_summoned = worker_wait(worker, &runners->summons, deadline);
    runners->idle_count--;
    runners->is_summoning = false;
    return was_summoned || runners_are_needed(worker);
}

static void serve(struct worker *worker, bool is_spare)
{
    for (;;) {
        perform_all(worker);
        if (!worker->runners->has_reader)
            read_input(worker);
        else if (!await_summons(worker, is_spare ? clock_now() + SPARE_TIME : INT64_MAX))
            return;
    }
}

void runners_serve(struct worker *worker)
{
    static struct runners runners = {.summons = PTHREAD_COND_INITIALIZER, .count = 1};
    worker->runners = &runners;
    for (;;)
        serve(worker, false);
}

static void *spare_runner_main(void *context)
{
    struct worker *worker = context;
    worker_lock(worker);
    worker->runners->is_summoning = false;
    serve(worker, true);
    worker->runners->count--;
    worker_unlock(worker);
    return NULL;
}

void runners_summon(struct worker *worker, int64_t now)
{
    struct runners *runners = worker->runners;
    bool reader_will_be_back = !runners->has_reader && now - runners->last_read < TICK;
    if (runners->is_summoning || reader_will_be_back || !runners_are_needed(worker))
        return;
    if (runners->idle_count) {
        pthread_cond_signal(&runners->summons);
        runners->is_summoning = true;
    } else if (runners->count <= scheduler_thread_limit(worker)) { /* One more reads. */
        runners->is_summoning = system_thread_start(spare_runner_main, worker);
        runners->count += runners->is_summoning;
    }
}
