/* Holds workers to the setting `cpu`, by stopping each for as long as it has used more than its share. */
#pragma once

#include "daemon/supervisor/process.h"

struct throttle {
    uv_timer_t timer;
    struct link workers; /* Those under `cpu` that have been at work lately. */
};

void throttle_init(struct throttle *throttle, uv_loop_t *loop);
/* The worker is being given a request. */
void throttle_note_use(struct throttle *throttle, struct process *worker);
/* For each round: finds a worker that is at work without a request, such as on a collection. */
void throttle_check(struct throttle *throttle, struct process *worker, int64_t now);
