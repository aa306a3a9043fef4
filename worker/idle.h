/* What a worker gives up when it has nothing to do. */
#pragma once

#include <stdint.h>

struct worker;

/* Without the worker's lock. Returns pooled and spare memory to the system. */
void idle_release_memory(struct worker *worker);

/* With it. When compiled code should go if no job comes, by clock_now, or INT64_MAX. */
int64_t idle_discard_time(const struct worker *worker);
/* With it, and with no job. Does nothing while functions wait to be optimised. */
void idle_discard_code(struct worker *worker);
