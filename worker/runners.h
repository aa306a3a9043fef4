/* The system threads that read the socket and run jobs.
 *
 * Runners are all alike. One at a time reads the socket; it then runs what it has read itself, so a short call costs
 * no hand-over and a batch of calls costs one read and one write. Meanwhile nobody reads. The monitor looks every
 * millisecond, and summons another runner if input or a job has been left waiting.
 *
 * Everything here needs the worker's lock. */
#pragma once

#include "base/common.h"

struct worker;

/* Makes this thread the first runner, for good. */
_Noreturn void runners_serve(struct worker *worker);
/* Whether the socket or a job is unattended. */
bool runners_are_needed(const struct worker *worker);
/* Brings another runner, if one is needed and none is about to come by itself. */
void runners_summon(struct worker *worker, int64_t now);
