/* Serial queues for work that would block the loop. Each runs its items on libuv's thread pool, one at a time and in
 * order. */
#pragma once

#include "base/fault.h"
#include "base/list.h"

#include <uv.h>

struct work;

/* A step that fails fills in work->fault, and the item goes straight to `finish`. The first two may be NULL. */
struct work_steps {
    bool (*prepare)(struct work *work);                /* On the loop, once all earlier items have finished. */
    bool (*run)(struct work *work);                    /* Off the loop. */
    void (*finish)(struct work *work, bool succeeded); /* On the loop. It may free the work. */
};

struct work {
    const struct work_steps *steps;
    struct link link;
    bool succeeded;
    struct fault fault;
};

struct work_queue {
    uv_loop_t *loop;
    uv_work_t request;
    struct link waiting;
    bool is_busy, is_held, is_orphan;
};

void work_queue_init(struct work_queue *queue, uv_loop_t *loop);
/* For a queue whose owner may be freed by the queue's last item. */
struct work_queue *work_queue_new(uv_loop_t *loop, struct fault *fault);
void work_queue_free(struct work_queue *queue);

/* An item without `run` may finish before this returns. */
void work_queue_submit(struct work_queue *queue, struct work *work, const struct work_steps *steps);
/* For an item that goes on elsewhere after its `finish`: no other starts until the queue is released. */
void work_queue_hold(struct work_queue *queue);
void work_queue_release(struct work_queue *queue);
