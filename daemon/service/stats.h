/* A tenant's counters as a message. */
#pragma once

#include "base/arena.h"
#include "daemon/tenant/tenant.h"
#include "proto/tenure/v1/vm.pb-c.h"

/* For use under arena_run. */
Tenure__V1__GcStats *stats_of(struct arena *arena, const struct tenant *tenant);
