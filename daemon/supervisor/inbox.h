/* Takes in what workers send. Anything that the protocol does not allow ends the worker, and nothing else. */
#pragma once

#include "daemon/supervisor/supervisor.h"

/* For supervisor_init. */
extern const struct process_hooks inbox_hooks;
