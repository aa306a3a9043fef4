/* Telling the daemon of each pause. */
#pragma once

#include "runtime/vm.h"

/* The VM's listener. The event leaves with the next answer, or at the monitor's next look. */
void gc_events_send(void *worker, const struct pause_report *report);
