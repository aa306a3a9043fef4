/* Jobs that run off the loop, one at a time. */
#include "daemon/io/lane.h"

#include "base/memory.h"

static void advance(struct lane *lane);

static void work(uv_work_t *request)
{
    struct job *job = request->data;
    job->succeeded = job->steps->work(job);
}

static void after_work(uv_work_t *request, int status)
{
    struct job *job = request->data;
    job->steps->finish(job, status == 0 && job->succeeded);
    advance(CONTAINER_OF(request, struct lane, request));
}

static void advance(struct lane *lane)
{
    lane->is_busy = true;
    for (struct job *job; !lane->is_held && (job = LIST_FRONT(&lane->waiting, struct job, link));) {
        list_remove(&job->link);
        bool prepared = !job->steps->prepare || job->steps->prepare(job);
        if (prepared && job->steps->work) {
            lane->request.data = job;
            uv_queue_work(lane->loop, &lane->request, work, after_work);
            return;
        }
        job->steps->finish(job, prepared);
    }
    lane->is_busy = false;
    if (lane->is_orphan)
        free(lane);
}

void lane_init(struct lane *lane, uv_loop_t *loop)
{
    *lane = (struct lane){.loop = loop};
    list_init(&lane->waiting);
}

struct lane *lane_new(uv_loop_t *loop, struct fault *fault)
{
    struct lane *lane = memory_new(sizeof *lane, fault);
    if (lane)
        lane_init(lane, loop);
    return lane;
}

void lane_free(struct lane *lane)
{
    lane->is_orphan = true;
    if (!lane->is_busy)
        free(lane);
}

void lane_submit(struct lane *lane, struct job *job, const struct job_steps *steps)
{
    job->steps = steps;
    list_append(&lane->waiting, &job->link);
    if (!lane->is_busy)
        advance(lane);
}

void lane_hold(struct lane *lane)
{
    lane->is_held = true;
}

void lane_release(struct lane *lane)
{
    lane->is_held = false;
    if (!lane->is_busy)
        advance(lane);
}
