/* Holds workers to the setting `cpu`, by stopping each for as long as it has used more than its share. */
#pragma once

#include "daemon/supervisor/supervisor.h"

void throttle_init(struct supervisor *supervisor);
/* The worker is being given a request. */
void throttle_note_use(struct process *worker);
/* For each round: finds a worker that is at work without a request, such as on a collection. */
void throttle_check(struct process *worker, int64_t now);
