/* Keeps a daemon's memory from growing with the number of tenants that the fleet has. */
#pragma once

#include "daemon/tenant/registry.h"

/* Beyond a thousand tenants that nothing here is using, forgets those that were called longest ago, with their logs and
 * counters. Never `pinned`, nor one from a file. Returns whether any has gone. */
bool unload_idle_tenants(struct registry *registry, const char *pinned);
