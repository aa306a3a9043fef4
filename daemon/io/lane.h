/* Work that would block the loop. A lane runs its jobs on libuv's threads, one at a time and in order. */
#pragma once

#include "base/fault.h"
#include "base/list.h"

#include <uv.h>

struct job;

/* A step that fails fills in job->fault, and the job goes straight to `finish`. The first two may be NULL. */
struct job_steps {
    bool (*prepare)(struct job *job);                /* On the loop, once all earlier jobs have finished. */
    bool (*work)(struct job *job);                   /* Off the loop. */
    void (*finish)(struct job *job, bool succeeded); /* On the loop. It may free the job. */
};

struct job {
    const struct job_steps *steps;
    struct link link;
    bool succeeded;
    struct fault fault;
};

struct lane {
    uv_loop_t *loop;
    uv_work_t request;
    struct link waiting;
    bool is_busy, is_held, is_orphan;
};

void lane_init(struct lane *lane, uv_loop_t *loop);
/* For a lane whose owner may be freed by the lane's last job. */
struct lane *lane_new(uv_loop_t *loop, struct fault *fault);
void lane_free(struct lane *lane);

/* A job without `work` may finish before this returns. */
void lane_submit(struct lane *lane, struct job *job, const struct job_steps *steps);
/* For a job that goes on elsewhere after its `finish`: no other starts until the lane is released. */
void lane_hold(struct lane *lane);
void lane_release(struct lane *lane);
