/* Something that a client has asked of a tenant, by gRPC or HTTP, as operators and the tenant's log know it. */
#pragma once

#include "daemon/supervisor/request.h"

struct call;

struct call_status {
    const char *method;
    const char *state; /* "sending" or "receiving" if it waits for its client, or else NULL. */
    size_t buffered_bytes;
};

struct call_hooks {
    struct call_status (*status)(const struct call *call);
    /* For a call that has no request. */
    void (*cancel)(struct call *call, const struct fault *fault);
};

struct call {
    const struct call_hooks *hooks;
    struct link in_tenant;
    uint64_t id;
    uint64_t sequence; /* Its place among the tenant's calls. */
    int64_t started_at;
    struct request *request; /* While a worker has it, or it waits for one. */
    char module[NAME_LONGEST + 1], instance[NAME_LONGEST + 1], function[NAME_LONGEST + 1];
};

/* Random, so that ids tell nobody how many calls others make. It is never 0, and JSON's numbers hold it exactly. */
uint64_t call_new_id(void);
/* Lists it among the tenant's calls, until call_end. */
void call_begin(struct call *call, const struct call_hooks *hooks, struct tenant *tenant, uint64_t id);
void call_end(struct call *call, struct tenant *tenant);
/* Adds to the tenant's log, unless the text is empty. */
void call_log(const struct call *call, struct tenant *tenant, const char *kind, struct bytes text);
/* For a request that has run a function, or was refused. */
void call_count(const struct request *request, enum fault_kind outcome);
