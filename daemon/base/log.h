/* The daemon's log, on stderr: one line for each event, with whatever could forge another line escaped.
 * A thread does the writing, so a stalled reader never stalls the loop; past a backlog, lines are counted and lost. */
#pragma once

#include "base/common.h"

/* Until this is called, lines are dropped: a private daemon shares its stderr with the guest. */
void log_open(void);
/* Waits a moment for the backlog to be written. */
void log_close(void);

/* `topic` is one word, such as "audit", "worker" or "error". */
void log_line(const char *topic, const char *format, ...) PRINTF_LIKE(2, 3);
