/* Makes a daemon follow a plan. */
#include "daemon/daemon.h"
#include "daemon/plan/plan.h"
#include "daemon/service/access.h"
#include "daemon/store/store.h"
#include "daemon/supervisor/loader.h"
#include "daemon/supervisor/request.h"
#include "daemon/tenant/token.h"

#include <stdlib.h>
#include <sys/resource.h>

#define SWAP(a, b)                \
    do {                          \
        __typeof__(a) held = (a); \
        (a) = (b);                \
        (b) = held;               \
    } while (0)

static enum origin origin_of(const struct plan *plan)
{
    return plan->config->tenant_count ? ORIGIN_DECLARED : ORIGIN_IMPLIED;
}

static bool same_addresses(const struct address *a, const struct address *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(address_format(&a[i]).text, address_format(&b[i]).text) != 0)
            return false;
    return true;
}

static const char *key_needing_restart(const struct config *now, const struct config *next)
{
    if (now->listen_count != next->listen_count || !same_addresses(now->listen, next->listen, now->listen_count))
        return "listen";
    if (!now->metrics != !next->metrics || !same_addresses(now->metrics, next->metrics, now->metrics != NULL))
        return "metrics";
    return strcmp(now->state_dir, next->state_dir) != 0 ? "state_dir" : NULL;
}

bool plan_prepare(struct plan *plan, struct daemon *daemon, struct fault *fault)
{
    const char *key = daemon->config ? key_needing_restart(daemon->config, plan->config) : NULL;
    if (key)
        return fault_set(fault, FAULT_PRECONDITION, "%s: a change of `%s` needs a restart", plan->config->path, key);
    if (daemon->listeners.reach_beyond_loopback && !plan->tls)
        return fault_set(fault, FAULT_PRECONDITION,
                         "a socket listens beyond loopback, which needs tls.cert_file and tls.key_file");
    size_t newcomers = 0;
    for (struct planned_tenant *tenant = plan->tenants; tenant < plan->tenants + plan->tenant_count; tenant++) {
        if (index_find(&daemon->tenants, tenant->name))
            continue;
        newcomers++;
        tenant->newcomer = tenant_new(daemon, tenant->name, fault);
        if (!tenant->newcomer)
            return false;
    }
    if (newcomers && daemon->tenants.count + newcomers > plan->config->max_tenants)
        return fault_set(fault, FAULT_LIMIT, "the file would make %zu tenants, and `max_tenants` is %u",
                         daemon->tenants.count + newcomers, plan->config->max_tenants);
    return index_reserve(&daemon->tenants, newcomers, fault);
}

bool plan_record(const struct plan *plan, struct daemon *daemon, struct fault *fault)
{
    return store_claim(daemon->store, plan->tenant_names, plan->tenant_count, origin_of(plan), &plan->tokens, fault);
}

/* A module whose bytes are the same stays as it is, and so keeps its compiled code. */
static void replace_declared_modules(struct tenant *tenant, struct index *modules)
{
    INDEX_EACH(old, &tenant->declared_modules, struct module_entry) {
        struct module_entry *next = index_find(modules, old->name);
        if (next && strcmp(next->digest, old->digest) == 0)
            module_entry_release(index_insert(modules, old));
        else
            loader_retire(tenant, old);
    }
    index_free(&tenant->declared_modules);
    SWAP(tenant->declared_modules, *modules);
}

static void apply_tenant(struct daemon *daemon, struct planned_tenant *planned, enum origin origin)
{
    if (planned->newcomer)
        index_insert(&daemon->tenants, tenant_retain(planned->newcomer));
    struct tenant *tenant = index_find(&daemon->tenants, planned->name);
    struct terms terms = tenant->terms;
    terms.own = terms.origin == origin ? terms.own : 0;
    terms.origin = origin;
    terms_follow(&terms, planned->settings);
    tenant_set_terms(tenant, &terms);
    tenant->is_disabled = false;
    SWAP(tenant->environment, planned->environment);
    replace_declared_modules(tenant, &planned->modules);
}

/* For a tenant that the file does not mention. */
static void apply_defaults(struct tenant *tenant, const struct settings *defaults)
{
    struct terms terms = tenant->terms;
    terms_follow(&terms, defaults);
    tenant_set_terms(tenant, &terms);
    buffer_free(&tenant->environment);
    replace_declared_modules(tenant, &(struct index){0});
}

/* Without a descriptor, a newcomer could not be accepted to claim its share, nor a worker be started. */
static uint32_t connection_limit(const struct config *config)
{
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return MIN(config->max_connections, files.rlim_cur / 4 * 3);
}

void plan_apply(struct plan *plan, struct daemon *daemon)
{
    INDEX_EACH(tenant, &daemon->tenants, struct tenant)
        tenant->is_disabled = tenant->terms.origin != ORIGIN_CREATED;
    for (size_t i = 0; i < plan->tenant_count; i++)
        apply_tenant(daemon, &plan->tenants[i], origin_of(plan));
    INDEX_EACH(tenant, &daemon->tenants, struct tenant) {
        if (tenant->is_disabled || tenant->terms.origin == ORIGIN_CREATED)
            apply_defaults(tenant, &plan->config->defaults);
    }
    INDEX_EACH(token, &plan->tokens, struct token)
        free(index_remove(&daemon->stored_tokens, token->hash));
    SWAP(daemon->config, plan->config);
    SWAP(daemon->tls, plan->tls);
    SWAP(daemon->declared_tokens, plan->tokens);
    daemon->server.max_connections = connection_limit(daemon->config);
    daemon->server.max_streams = daemon->config->max_streams;
    access_review(daemon);
    INDEX_EACH(tenant, &daemon->tenants, struct tenant)
        requests_follow_tenant(tenant);
}
