/* Enforces `stall_timeout`: ends the RPCs whose clients leave a request half sent or a reply unread, and so would hold
 * the daemon's memory for ever. It works by periodic sweeps, so that no call pays for a timer. */
#pragma once

#include "daemon/rpc/connection.h"

enum { STALLS_SWEEP_MS = 250 };

/* To be called every STALLS_SWEEP_MS. With a `timeout` of 0, only expired RPCs are reset. */
void stalls_sweep(struct connection *connection, int64_t timeout);
