/* The rounds in which the daemon holds limits from outside, whatever a worker does: time, CPU and memory. */
#pragma once

#include "daemon/supervisor/supervisor.h"

void watch_start(struct supervisor *supervisor);
