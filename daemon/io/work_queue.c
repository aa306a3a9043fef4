/* Serial work queues on libuv's thread pool. */
#include "daemon/io/work_queue.h"

#include "base/memory.h"

static void advance(struct work_queue *queue);

static void run(uv_work_t *request)
{
    struct work *work = request->data;
    work->succeeded = work->steps->run(work);
}

static void after_work(uv_work_t *request, int status)
{
    struct work *work = request->data;
    work->steps->finish(work, status == 0 && work->succeeded);
    advance(CONTAINER_OF(request, struct work_queue, request));
}

static void advance(struct work_queue *queue)
{
    queue->is_busy = true;
    for (struct work *work; !queue->is_held && (work = LIST_FRONT(&queue->waiting, struct work, link));) {
        list_remove(&work->link);
        bool prepared = !work->steps->prepare || work->steps->prepare(work);
        if (prepared && work->steps->run) {
            queue->request.data = work;
            uv_queue_work(queue->loop, &queue->request, run, after_work);
            return;
        }
        work->steps->finish(work, prepared);
    }
    queue->is_busy = false;
    if (queue->is_orphan)
        free(queue);
}

void work_queue_init(struct work_queue *queue, uv_loop_t *loop)
{
    *queue = (struct work_queue){.loop = loop};
    list_init(&queue->waiting);
}

struct work_queue *work_queue_new(uv_loop_t *loop, struct fault *fault)
{
    struct work_queue *queue = memory_new(sizeof *queue, fault);
    if (queue)
        work_queue_init(queue, loop);
    return queue;
}

void work_queue_free(struct work_queue *queue)
{
    queue->is_orphan = true;
    if (!queue->is_busy)
        free(queue);
}

void work_queue_submit(struct work_queue *queue, struct work *work, const struct work_steps *steps)
{
    work->steps = steps;
    list_append(&queue->waiting, &work->link);
    if (!queue->is_busy)
        advance(queue);
}

void work_queue_hold(struct work_queue *queue)
{
    queue->is_held = true;
}

void work_queue_release(struct work_queue *queue)
{
    queue->is_held = false;
    if (!queue->is_busy)
        advance(queue);
}
