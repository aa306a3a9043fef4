/* The memory of all workers together, held to `memory_budget`. */
#pragma once

#include "daemon/supervisor/supervisor.h"

void pressure_init(struct supervisor *supervisor);
/* Reads how much memory the worker has now. */
void pressure_sample(struct process *worker);
/* For each round: adds up what is in use. Above the budget it stops idle workers, and then refuses new work. */
void pressure_relieve(struct supervisor *supervisor);

uint64_t pressure_budget(const struct supervisor *supervisor);
/* Fails while the budget is used up. */
MUST_CHECK bool pressure_check(const struct supervisor *supervisor, struct fault *fault);
