/* A tenant, as the daemon keeps it whether or not it has a worker. Only the loop touches one. */
#pragma once

#include "config/counters.h"
#include "daemon/io/work_queue.h"
#include "daemon/tenant/idle_instances.h"
#include "daemon/tenant/journal.h"
#include "daemon/tenant/module.h"
#include "daemon/tenant/routes.h"
#include "daemon/tenant/spec.h"
#include "daemon/tenant/store_queue.h"

enum { CAUSE_SIZE = 400 };

struct tenant {
    char name[NAME_LONGEST + 1];
    unsigned references; /* The registry holds one, and so does each call, load and worker. */
    struct tenant_spec spec;
    bool is_disabled; /* The configuration file no longer has it. */
    bool is_deleted;
    int64_t incarnation;       /* Tells it from others that have had its name. 0 until a fleet has loaded it. */
    bool is_scratch;           /* It exists only to validate a module of the configuration, and is in no registry. */
    struct buffer environment; /* From its `env_file`: KEY=VALUE entries, each ending in a NUL. */
    struct index variables;    /* Those set through the API. The file's hide them. */
    struct index declared_modules, stored_modules; /* A declared one hides a stored one of the same name. */
    struct route_table routes;

    struct budget traffic;    /* For its requests and replies that the daemon buffers. */
    struct work_queue *queue; /* Decodes and hashes them, so a tenant takes one of the daemon's threads at most. */
    struct counters totals;   /* The daemon's own counts, and those of workers that have gone. */
    struct journal log, pauses;
    uint64_t pause_count;

    /* For daemon/http/. */
    struct outbound_pool *outbound_pool; /* For new requests. May be NULL. */
    size_t outbound_count;

    /* For daemon/service/. */
    struct link changes; /* Only the first is in the daemon's queue of changes. */

    /* For daemon/data/. */
    struct usage usage;         /* As of its last commit. */
    struct budget data_traffic; /* For what is on its way to or from the store. */
    struct store_queue store_queues[STORE_QUEUE_KIND_COUNT];
    bool knows_data_is_in_memory;
    bool may_have_idle_timeouts; /* In a fleet, in place of `idle_instances`. */
    struct idle_instances idle_instances;
    int64_t unreachable_at;  /* The last time at which it may have been suspended or disabled. */
    unsigned expiring_count; /* Deletions of idle instances that are under way. */

    /* For daemon/supervisor/. */
    struct process *worker;
    struct link calls; /* Oldest first. */
    uint64_t call_count;
    int64_t called_at;   /* When the last call began, or 0. */
    struct link fetches; /* Reads of modules from the store. Only the first is in the loader's queue. */
    struct link waiting; /* Requests that need a worker to be restarted, or a module to be loaded. */
    size_t waiting_count;
    unsigned recent_deaths;
    int64_t restart_at;
    char last_death[CAUSE_SIZE];
    int64_t calls_busy_until; /* For `max_rate`. */
    int64_t log_busy_until;   /* Limits the rate of its workers' log lines. */
};

/* It has one reference and no settings yet, and is in no registry. */
struct tenant *tenant_new(uv_loop_t *loop, const char *name, struct fault *fault);
struct tenant *tenant_retain(struct tenant *tenant);
/* Takes NULL. */
void tenant_release(struct tenant *tenant);

void tenant_set_spec(struct tenant *tenant, const struct tenant_spec *spec);
/* Fails if the tenant is suspended, disabled or deleted. */
MUST_CHECK bool tenant_check_active(const struct tenant *tenant, struct fault *fault);

/* `fault` may be NULL. */
struct module_entry *tenant_find_module(const struct tenant *tenant, const char *name, struct fault *fault);
size_t tenant_module_count(const struct tenant *tenant);
MUST_CHECK bool tenant_check_module_undeclared(const struct tenant *tenant, const char *name, struct fault *fault);

/* Keeps the end of a long text. `kind` is "stderr", "worker", "http", "outbound" or a fault's. `call_id` may be 0. */
void tenant_log(struct tenant *tenant, const char *kind, const char *source, uint64_t call_id, struct bytes text);

static inline const struct settings *tenant_settings(const struct tenant *tenant)
{
    return &tenant->spec.settings;
}
