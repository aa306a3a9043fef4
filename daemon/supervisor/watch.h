/* The limits that the daemon holds from outside, whatever a worker does: CPU, time, and the memory of all together. */
#pragma once

#include "daemon/supervisor/supervisor.h"

void watch_start(struct supervisor *supervisor);
/* The worker is being given a request. */
void watch_note_use(struct process *worker);

uint64_t watch_memory_budget(const struct supervisor *supervisor);
/* Fails while `memory_budget` is used up. */
MUST_CHECK bool watch_check_memory(const struct supervisor *supervisor, struct fault *fault);
