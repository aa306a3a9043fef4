/* The threads that read the socket and run jobs. */
#include "worker/state.h"

/* Guests have stacks of their own. This one serves loading and inspecting. */
#define THREAD_STACK_SIZE (512 * KIB)
/* Answers are written together, but none waits longer than this for those of later jobs. */
#define BATCH_TIME (150 * NS_PER_US)
/* How long a runner that is not needed stays. */
#define SPARE_TIME NS_PER_SECOND

bool worker_start_thread(struct worker *worker, void *(*main)(void *worker))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    int error = pthread_create(&thread, &attributes, main, worker);
    pthread_attr_destroy(&attributes);
    return !error;
}

static void perform(struct job *job, bool flushes_first)
{
    struct worker *worker = job->worker;
    struct fault fault;
    bool succeeded = false;
    if (job->state == JOB_DOOMED) {
        job_describe_stop(job, &fault);
    } else {
        worker_unlock(worker);
        if (flushes_first)
            channel_flush(&worker->channel);
        succeeded = job->type->run(job, &fault);
        worker_lock(worker);
    }
    if (succeeded)
        fault.kind = FAULT_NONE;
    job_explain(job, &fault);
    /* Settling comes first, so that a client who has the answer finds the job gone from every count. */
    scheduler_settle(job, &fault);
    worker_unlock(worker);
    job_send_answer(job, &fault);
    job_free(job);
    worker_lock(worker);
}

static void perform_all(struct worker *worker)
{
    int64_t now = clock_now(), last_flush = now;
    for (struct job *job; (job = scheduler_take(worker, now)); now = clock_now()) {
        bool flushes = now - last_flush > BATCH_TIME;
        if (flushes)
            last_flush = now;
        perform(job, flushes);
    }
}

static void read_input(struct worker *worker)
{
    worker->runners.has_reader = true;
    worker_unlock(worker);
    channel_flush(&worker->channel);
    worker_receive(worker);
    worker_lock(worker);
    worker->runners.has_reader = false;
    worker->runners.last_read = clock_now();
}

bool runners_are_needed(const struct worker *worker)
{
    return !worker->runners.has_reader || scheduler_has_work(&worker->scheduler);
}

/* False if the runner has not been needed by `deadline`. */
static bool await_summons(struct worker *worker, int64_t deadline)
{
    struct runners *runners = &worker->runners;
    worker_unlock(worker);
    channel_flush(&worker->channel);
    worker_lock(worker);
    if (runners_are_needed(worker))
        return true;
    runners->idle++;
    bool was_summoned = worker_wait(worker, &runners->summons, deadline);
    runners->idle--;
    runners->is_summoning = false;
    return was_summoned || runners_are_needed(worker);
}

static void serve(struct worker *worker, bool is_spare)
{
    for (;;) {
        perform_all(worker);
        if (!worker->runners.has_reader)
            read_input(worker);
        else if (!await_summons(worker, is_spare ? clock_now() + SPARE_TIME : INT64_MAX))
            return;
    }
}

void runners_serve(struct worker *worker)
{
    for (;;)
        serve(worker, false);
}

static void *spare_runner_main(void *context)
{
    struct worker *worker = context;
    worker_lock(worker);
    worker->runners.is_summoning = false;
    serve(worker, true);
    worker_unlock(worker);
    return NULL;
}

void runners_summon(struct worker *worker)
{
    struct runners *runners = &worker->runners;
    if (runners->is_summoning || !runners_are_needed(worker))
        return;
    if (runners->idle)
        pthread_cond_signal(&runners->summons);
    runners->is_summoning = runners->idle || worker_start_thread(worker, spare_runner_main);
}
