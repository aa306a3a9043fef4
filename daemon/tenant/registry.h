/* All tenants and tokens of a daemon. Only the loop touches them. A zeroed registry is empty. */
#pragma once

#include "daemon/tenant/hosts.h"
#include "daemon/tenant/tenant.h"
#include "daemon/tenant/token.h"

struct registry {
    struct index tenants;                        /* By name. It holds a reference to each. */
    struct index declared_tokens, stored_tokens; /* By hash. */
    size_t unloaded_tenants; /* In a fleet, how many more the store had when they were last counted. */
    unsigned listing_count;  /* Lists of tenants that are being made, which unloading would leave gaps in. */
    struct host_table hosts;
    bool knows_hosts; /* Clear it when `hosts` may have changed without registry_move_hosts. */
};

/* Returns NULL with *fault filled in if there is none. */
struct tenant *registry_find_tenant(const struct registry *registry, const char *name, struct fault *fault);
/* Returns NULL for one that is unknown or revoked. */
const struct token *registry_find_token(const struct registry *registry, const char *hash);
/* Returns NULL if no tenant has the host. */
struct tenant *registry_find_host(struct registry *registry, const char *host);
/* Fails if any of `hosts`, a setting, is another tenant's. */
MUST_CHECK bool registry_check_hosts(struct registry *registry, const char *tenant, const char *hosts,
                                     struct fault *fault);
/* Before the tenant, which may be about to join, gets this setting. */
void registry_move_hosts(struct registry *registry, const struct tenant *tenant, const char *hosts);
/* Marks the tenant as deleted, and removes it. */
void registry_remove_tenant(struct registry *registry, struct tenant *tenant);
/* The same, with its stored tokens. */
void registry_delete_tenant(struct registry *registry, struct tenant *tenant);
void registry_free(struct registry *registry);

static inline size_t registry_tenant_count(const struct registry *registry)
{
    return registry->tenants.count + registry->unloaded_tenants;
}
