/* Which modules a worker holds. It gets each when a request first needs it, from memory or from the store. */
#pragma once

#include "daemon/tenant/tenant.h"

/* Unless that is under way. Afterwards the requests that await the module are resumed, or fail. */
void loader_load(struct tenant *tenant, struct module_entry *module);
/* The worker has evicted the module with this id, and needs it again. Any id is safe. */
void loader_reload(struct tenant *tenant, uint64_t id);
/* For a module that no new call can name: has the worker drop it, and releases it. Takes NULL. */
void loader_retire(struct tenant *tenant, struct module_entry *module);
