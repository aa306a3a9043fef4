/* Gets each request to its tenant's worker: starts the worker if there is none, and loads the module that the request
 * needs. inbox.h takes what comes back, and watchdog.h holds workers to their limits. */
#pragma once

#include "daemon/supervisor/caching.h"
#include "daemon/supervisor/fetch.h"
#include "daemon/supervisor/pressure.h"
#include "daemon/supervisor/request.h"
#include "daemon/supervisor/throttle.h"

struct supervisor {
    struct process_pool pool;
    struct throttle throttle;
    struct pressure pressure;
    struct caching caching;
    struct fetcher fetcher; /* For the owner to fill in. */
    uint64_t last_request;
};

void supervisor_init(struct supervisor *supervisor, struct loop *loop, const struct registry *registry,
                     const struct process_hooks *hooks);
/* Starts a worker if the tenant has none. */
struct process *supervisor_worker_of(struct supervisor *supervisor, struct tenant *tenant, struct fault *fault);

/* The body of a load is the source, and must last until the request ends. Any other is copied if need be. */
void supervisor_submit(struct supervisor *supervisor, struct request *request, struct bytes body);
/* Tries again all of the tenant's requests that are waiting. */
void supervisor_resume(struct supervisor *supervisor, struct tenant *tenant);
/* After a change to the tenant: its worker gets the new spec, or is stopped if the tenant may run nothing. */
void supervisor_follow_tenant(struct supervisor *supervisor, struct tenant *tenant);

/* By the id that workers know it by. NULL if there is none. */
struct module_entry *supervisor_find_module(const struct tenant *tenant, uint64_t id);
/* The worker has evicted the module with this id, and needs it again. Any id is safe. */
void supervisor_reload_module(struct supervisor *supervisor, struct tenant *tenant, uint64_t id);
/* For a module that no new call can name: has the worker drop it, and releases it. Takes NULL. */
void supervisor_retire_module(struct tenant *tenant, struct module_entry *module);
/* Moves `next` into `modules`, an index of the tenant's. A module whose bytes are the same stays as it is, and so keeps
 * its compiled code. */
void supervisor_replace_modules(struct tenant *tenant, struct index *modules, struct index *next);
