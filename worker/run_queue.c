#include "worker/run_queue.h"

#include "worker/state.h"

/* However many short calls come, the oldest long one gets a slice after waiting this long. */
#define STARVATION_TIME (4 * TIME_SLICE)

/* While memory is in demand, calls that begin ahead of woken ones may take this fraction of it in each period, or what
 * one of them needs. */
enum { NEWCOMERS_SHARE = 128 };
#define NEWCOMERS_PERIOD NS_PER_SECOND

void run_queue_init(struct run_queue *queue, struct worker *worker)
{
    *queue = (struct run_queue){.worker = worker};
    overcommit_init(&queue->overcommit, worker);
    struct link *lists[] = {&queue->running, &queue->stopping,  &queue->woken,
                            &queue->ready,   &queue->preempted, &queue->parked};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
}

void run_queue_add(struct run_queue *queue, struct job *job, enum job_state state)
{
    job->state = state;
    switch (state) {
    case JOB_READY:
        job->waiting_since = clock_now();
        list_append(&queue->ready, &job->in_queue);
        break;
    case JOB_WOKEN: list_append(&queue->woken, &job->in_queue); break;
    case JOB_PREEMPTED: JOB_INSERT_BY_AGE(&queue->preempted, job, in_queue); break;
    case JOB_PARKED: JOB_INSERT_BY_AGE(&queue->parked, job, in_queue); break;
    case JOB_STOPPING: list_append(&queue->stopping, &job->in_queue); break;
    default: UNREACHABLE();
    }
}

static bool has_room_for_newcomer(const struct run_queue *queue, int64_t now)
{
    const struct worker *worker = queue->worker;
    return now - queue->marked_at >= NEWCOMERS_PERIOD || overcommit_has_ample_room(&queue->overcommit) ||
           vm_memory_room(worker->vm) + worker->settings.memory / NEWCOMERS_SHARE >= queue->room_mark;
}

static void note_newcomer(struct run_queue *queue, int64_t now)
{
    if (list_is_empty(&queue->woken) || now - queue->marked_at < NEWCOMERS_PERIOD)
        return;
    queue->room_mark = vm_memory_room(queue->worker->vm);
    queue->marked_at = now;
}

/* While memory is in demand, woken calls mostly go first, so that they end before many more begin. */
static bool ready_goes_first(const struct run_queue *queue)
{
    const struct job *woken = LIST_FRONT(&queue->woken, struct job, in_queue);
    const struct job *ready = LIST_FRONT(&queue->ready, struct job, in_queue);
    if (!woken)
        return true;
    if (!ready || woken->share != SHARE_NONE || woken->waiting_since <= ready->waiting_since)
        return false;
    return has_room_for_newcomer(queue, woken->waiting_since) &&
           overcommit_admits(&queue->overcommit, ready, queue->sleeping_count);
}

/* The first of the calls that are owed a time slice, if memory has room for it. */
static struct job *first_due(const struct run_queue *queue)
{
    const struct link *list = ready_goes_first(queue) ? &queue->ready : &queue->woken;
    struct job *job = LIST_FRONT(list, struct job, in_queue);
    if (!job || job->share != SHARE_NONE)
        return job;
    return overcommit_admits(&queue->overcommit, job, queue->sleeping_count) ? job : NULL;
}

static bool is_starved(const struct job *job, int64_t now)
{
    return now - job->waiting_since >= STARVATION_TIME;
}

struct job *run_queue_next(const struct run_queue *queue, int64_t now)
{
    unsigned threads = queue->worker->settings.threads;
    if (!list_is_empty(&queue->stopping) && queue->running_count <= threads)
        return LIST_FRONT(&queue->stopping, struct job, in_queue);
    if (queue->running_count >= threads)
        return NULL;
    struct job *due = first_due(queue), *oldest = LIST_FRONT(&queue->preempted, struct job, in_queue);
    return oldest && (!due || is_starved(oldest, now)) ? oldest : due;
}

void run_queue_start(struct run_queue *queue, struct job *job, int64_t now)
{
    bool gets_slice = job->state != JOB_PREEMPTED || is_starved(job, now);
    job->slice_end = gets_slice ? now + TIME_SLICE : now;
    if (!job->has_begun)
        note_newcomer(queue, now);
    if (job->share == SHARE_NONE) {
        queue->sleeping_count -= job->has_begun;
        overcommit_enter(&queue->overcommit, job);
    }
    list_remove(&job->in_queue);
    list_append(&queue->running, &job->in_queue);
    queue->running_count++;
    job->state = JOB_RUNNING;
}

/* An active call goes before the woken ones that are not, or it could wait behind one that waits for its memory. */
static void unpark(struct run_queue *queue, struct job *job)
{
    list_remove(&job->in_queue);
    list_append(queue->woken.next, &job->in_queue);
    job->state = JOB_WOKEN;
}

void run_queue_unpark(struct run_queue *queue)
{
    overcommit_promote(&queue->overcommit);
    LIST_EACH(job, &queue->parked, struct job, in_queue) {
        if (overcommit_charge(&queue->overcommit, job, job->wanted_bytes))
            unpark(queue, job);
    }
}

void run_queue_stop(struct run_queue *queue, struct job *job, enum job_state state)
{
    list_remove(&job->in_queue);
    queue->running_count--;
    if (state == JOB_SLEEPING || state == JOB_SETTLED) {
        job->state = state;
        queue->sleeping_count += state == JOB_SLEEPING;
        overcommit_leave(&queue->overcommit, job);
    } else {
        run_queue_add(queue, job, state);
    }
    if (state != JOB_PREEMPTED)
        run_queue_unpark(queue);
}

bool run_queue_is_outranked(const struct run_queue *queue, const struct job *job)
{
    if (queue->running_count < queue->worker->settings.threads || job->stop)
        return false;
    const struct job *oldest = LIST_FRONT(&queue->preempted, struct job, in_queue);
    return (oldest && oldest->sequence < job->sequence) || first_due(queue);
}

bool run_queue_is_stalled(const struct run_queue *queue)
{
    return queue->overcommit.regular_count == 0 && !list_is_empty(&queue->ready) && !first_due(queue);
}
