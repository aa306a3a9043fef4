/* Which modules a worker holds. It gets each when a request first needs it, from memory or from the store. */
#pragma once

#include "daemon/tenant/tenant.h"

/* Unless that is under way. Afterwards the requests that await the module are resumed, or fail. */
void loader_load(struct tenant *tenant, struct module_entry *module);
/* Has the worker drop modules that were not used lately, until those left and `incoming` bytes are a modest part of
 * the tenant's memory. */
void loader_make_room(struct tenant *tenant, uint64_t incoming);
/* For a module that no new call can name: has the worker drop it, and releases it. Takes NULL. */
void loader_retire(struct tenant *tenant, struct module_entry *module);
