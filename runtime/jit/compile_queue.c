#include "runtime/jit/compile_queue.h"

#include "runtime/jit/tiering.h"

#include <errno.h>
#include <time.h>

enum { IDLE_SECONDS = 1, THREAD_STACK_SIZE = MIB, MOST_JOBS_COMPARED = 512 };

struct compile_job {
    struct compile_job *next;
    struct function *function;
    struct loop_profile *loop;
    const struct warm_up *warm_up; /* If not NULL, `function` is just any of its module. */
};

void compile_queue_open(struct compile_queue *queue, struct budget *budget, struct counters *counters)
{
    *queue = (struct compile_queue){.budget = budget, .counters = counters, .end = &queue->first};
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->changed, NULL);
}

void compile_queue_close(struct compile_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closing = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    if (queue->has_thread)
        pthread_join(queue->thread, NULL);
    pthread_cond_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
}

static struct compile_job take_job(struct compile_queue *queue, struct compile_job **link)
{
    struct compile_job job = **link;
    budget_free(*link);
    *link = job.next;
    if (!job.next)
        queue->end = link;
    counter_subtract(&queue->counters->queue_depth[QUEUE_COMPILE], 1);
    return job;
}

/* Among equals, the oldest. */
static struct compile_job **hottest_job(struct compile_queue *queue)
{
    struct compile_job **hottest = &queue->first, **link = hottest;
    for (unsigned i = 0; *link && i < MOST_JOBS_COMPARED; i++, link = &(*link)->next) {
        if ((*link)->function->alarms > (*hottest)->function->alarms)
            hottest = link;
    }
    return hottest;
}

static bool wait_for_job(struct compile_queue *queue)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += IDLE_SECONDS;
    while (!queue->first && !queue->closing) {
        if (pthread_cond_timedwait(&queue->changed, &queue->lock, &deadline) == ETIMEDOUT)
            break;
    }
    return queue->first;
}

static void *run_jobs(void *context)
{
    struct compile_queue *queue = context;
    pthread_mutex_lock(&queue->lock);
    while (wait_for_job(queue)) {
        struct compile_job job = take_job(queue, hottest_job(queue));
        queue->busy_with = job.function->module;
        pthread_mutex_unlock(&queue->lock);
        if (job.warm_up)
            warm_up_run(job.warm_up);
        else
            tiering_optimize(job.function, job.loop);
        counter_add(&queue->counters->queue_processed[QUEUE_COMPILE], 1);
        pthread_mutex_lock(&queue->lock);
        queue->busy_with = NULL;
        pthread_cond_broadcast(&queue->changed);
    }
    queue->running = false;
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static bool start_thread(struct compile_queue *queue)
{
    if (queue->has_thread)
        pthread_join(queue->thread, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    queue->running = queue->has_thread = pthread_create(&queue->thread, &attributes, run_jobs, queue) == 0;
    pthread_attr_destroy(&attributes);
    return queue->running;
}

static bool add(struct compile_queue *queue, struct compile_job model)
{
    struct compile_job *job = budget_alloc(queue->budget, sizeof *job);
    if (!job)
        return false;
    *job = model;
    pthread_mutex_lock(&queue->lock);
    bool added = queue->running || start_thread(queue);
    if (added) {
        *queue->end = job;
        queue->end = &job->next;
        counter_add(&queue->counters->queue_depth[QUEUE_COMPILE], 1);
    }
    pthread_mutex_unlock(&queue->lock);
    if (added)
        pthread_cond_broadcast(&queue->changed);
    else
        budget_free(job);
    return added;
}

bool compile_queue_add(struct compile_queue *queue, struct function *function, struct loop_profile *loop)
{
    return add(queue, (struct compile_job){.function = function, .loop = loop});
}

void compile_queue_add_warm_up(struct compile_queue *queue, const struct warm_up *warm_up)
{
    add(queue, (struct compile_job){.function = warm_up->module->functions, .warm_up = warm_up});
}

void compile_queue_cancel(struct compile_queue *queue, const struct module *module)
{
    pthread_mutex_lock(&queue->lock);
    for (struct compile_job **link = &queue->first; *link;) {
        if ((*link)->function->module == module)
            take_job(queue, link);
        else
            link = &(*link)->next;
    }
    pthread_cond_broadcast(&queue->changed);
    while (queue->busy_with == module)
        pthread_cond_wait(&queue->changed, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

void compile_queue_drain(struct compile_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->first || queue->busy_with)
        pthread_cond_wait(&queue->changed, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}
