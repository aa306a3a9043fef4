/* Deletes stored instances that have been idle for their timeout, and kept replies that are too old. The daemon
 * decides, since an instance on disk may have no worker; the worker deletes, since it may have the instance in memory.
 */
#pragma once

#include "daemon/data/data.h"
#include "daemon/supervisor/supervisor.h"

struct expiry {
    uv_timer_t timer;
    struct data *data;
    struct supervisor *supervisor;
    const struct registry *registry;
    uint64_t rounds;
    bool is_running;
};

void expiry_start(struct expiry *expiry, struct data *data, struct supervisor *supervisor,
                  const struct registry *registry);
/* Takes one that is zeroed. */
void expiry_stop(struct expiry *expiry);
