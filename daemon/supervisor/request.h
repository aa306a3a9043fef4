/* Something asked of a tenant's worker. It waits in the daemon while that worker backs off or lacks the module. */
#pragma once

#include "daemon/supervisor/process.h"

struct request;
struct call;

struct request_hooks {
    /* Called exactly once, perhaps inside supervisor_submit, and may free the request. With a fault, `body` is an
     * encoded tenure.v1.Fault, or empty; without, it is the reply. */
    void (*ended)(struct request *request, const struct fault *fault, struct bytes body);
    /* It has gone to a worker, so streams can be attached and opened. May be NULL. */
    void (*sent)(struct request *request);
};

struct request {
    /* Filled in by the asker, who keeps the tenant alive. */
    const struct request_hooks *hooks;
    struct tenant *tenant;
    enum worker_message_type type;
    const char *module_name;    /* The module that the worker must have for it, or NULL. */
    struct module_entry *loads; /* For a load. */
    const struct call *call;    /* On whose behalf it runs a guest, or NULL. */
    bool is_from_client;        /* Then it counts against `queue`. */
    void *saved_body;           /* NULL, or memory for budget_free in which the body lies. The request takes it over. */

    /* For all to read. */
    int64_t submitted_at;
    struct process *worker;         /* NULL until it is sent. */
    struct process_streams streams; /* From then on. They are cut off just before it ends. */

    /* For daemon/supervisor/. */
    uint64_t number;
    struct link link;
    struct bytes body;
    struct segment source;
    struct stream files; /* For a load. */
    struct bytes unsent_files;
    const struct module_entry *awaited;
    uint32_t slot;
};

/* `how` is WORKER_ABANDON or WORKER_CANCEL. A request that has not been sent ends at once. */
void request_withdraw(struct request *request, enum worker_message_type how);
bool request_has_begun(const struct request *request);

/* For daemon/supervisor/. */

/* `module_id` is 0 if it concerns no module. */
MUST_CHECK bool request_send(struct request *request, struct process *worker, uint64_t module_id, struct fault *fault);
/* Puts it among its tenant's waiting requests, with a copy of its body. */
MUST_CHECK bool request_start_waiting(struct request *request, struct fault *fault);
struct request *request_find(const struct process *worker, uint64_t id);
void request_end(struct request *request, const struct fault *fault, struct bytes body);
void requests_fail_with_worker(struct process *worker);
void requests_fail_awaiting(struct tenant *tenant, const struct module_entry *module, const struct fault *fault);
