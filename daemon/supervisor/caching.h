/* Puts a large module into the cache once a worker has loaded it, so that the next load is quick. Nothing waits for
 * that, and nothing fails if it cannot be done. */
#pragma once

#include "daemon/tenant/tenant.h"
#include "proto/worker.h"

struct caching {
    struct module_cache cache;
    uint64_t pending; /* The bytes of the sources that wait to be written. */
    bool is_failing;
};

/* Whether the module can be loaded from the cache. Drops a file that may be what kills the tenant's workers. */
bool caching_has_sound_file(const struct tenant *tenant, struct module_entry *module);
/* For a load that brings the source: WORKER_PREPARE if the module is worth caching, or else WORKER_LOAD. */
enum worker_message_type caching_load_type(const struct caching *caching, const struct module_entry *module);
/* For the next load from the cache. `module` may be NULL. */
void caching_keep_warm_up(struct module_entry *module, struct bytes warm_up);
/* `preparation` is a worker's reply, and may be anything. `source` may be NULL, and is retained. */
void caching_start(struct caching *caching, struct tenant *tenant, struct module_entry *module,
                   struct module_bytes *source, struct bytes preparation);
