/* Tries a plan's new modules before the plan is applied, so that a broken one replaces nothing. The daemon parses no
 * module, so each goes to a worker that is started for the purpose and belongs to no real tenant. */
#pragma once

#include "daemon/plan/plan.h"

/* `done` is called once, perhaps at once, with the fault of the first bad module or with NULL. */
void trial_start(struct daemon *daemon, const struct plan *plan, void (*done)(void *context, const struct fault *fault),
                 void *context);
