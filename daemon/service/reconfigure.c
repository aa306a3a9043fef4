/* Checks a bundle against what is running, and swaps it in. */
#include "daemon/service/reconfigure.h"

#include "base/memory.h"
#include "daemon/base/descriptors.h"
#include "daemon/service/access.h"

#include <stdlib.h>

#define SWAP(a, b)                \
    do {                          \
        __typeof__(a) held = (a); \
        (a) = (b);                \
        (b) = held;               \
    } while (0)

static enum origin origin_of(const struct bundle *bundle)
{
    return bundle->config->tenant_count ? ORIGIN_DECLARED : ORIGIN_IMPLIED;
}

static bool same_addresses(const struct address *a, const struct address *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(address_format(&a[i]).text, address_format(&b[i]).text) != 0)
            return false;
    return true;
}

static bool has_same_http(const struct config *now, const struct config *next)
{
    for (size_t i = 0; i < MIN(now->http_count, next->http_count); i++)
        if (now->http[i].is_secure != next->http[i].is_secure ||
            !same_addresses(&now->http[i].address, &next->http[i].address, 1))
            return false;
    return now->http_count == next->http_count;
}

static const char *key_needing_restart(const struct config *now, const struct config *next)
{
    if (now->listen_count != next->listen_count || !same_addresses(now->listen, next->listen, now->listen_count))
        return "listen";
    if (!now->metrics != !next->metrics || !same_addresses(now->metrics, next->metrics, now->metrics != NULL))
        return "metrics";
    if (!has_same_http(now, next))
        return "http";
    if (strcmp(now->store, next->store) != 0)
        return "store";
    if (strcmp(now->store_password_file, next->store_password_file) != 0)
        return "store_password_file";
    return strcmp(now->state_dir, next->state_dir) != 0 ? "state_dir" : NULL;
}

static bool declares(const struct config *config, const char *name)
{
    for (size_t i = 0; i < config->tenant_count; i++)
        if (strcmp(config->tenants[i].name, name) == 0)
            return true;
    return false;
}

/* Hosts that were set through the API stay with their tenant, unless the file takes that tenant over. */
static bool check_hosts(const struct bundle *bundle, const struct registry *registry, struct fault *fault)
{
    INDEX_EACH(tenant, &registry->tenants, struct tenant) {
        if (tenant->spec.origin != ORIGIN_DECLARED &&
            !host_table_check_free(&bundle->hosts, tenant->name, tenant_settings(tenant)->hosts, fault) &&
            !declares(bundle->config, tenant->name))
            return false;
    }
    return true;
}

bool reconfigure_prepare(struct bundle *bundle, struct daemon *daemon, struct fault *fault)
{
    const char *key = daemon->config ? key_needing_restart(daemon->config, bundle->config) : NULL;
    if (key)
        return fault_set(fault, FAULT_PRECONDITION, "%s: a change of `%s` needs a restart", bundle->config->path, key);
    if (daemon->listens_beyond_loopback && !bundle->tls)
        return fault_set(fault, FAULT_PRECONDITION,
                         "a socket listens beyond loopback, which needs tls.cert_file and tls.key_file");
    if (!check_hosts(bundle, &daemon->registry, fault))
        return false;
    size_t newcomers = 0;
    for (struct bundled_tenant *tenant = bundle->tenants; tenant < bundle->tenants + bundle->tenant_count; tenant++) {
        if (index_find(&daemon->registry.tenants, tenant->name))
            continue;
        newcomers++;
        tenant->newcomer = tenant_new(&daemon->loop.uv, tenant->name, fault);
        if (!tenant->newcomer)
            return false;
    }
    if (newcomers && daemon->registry.tenants.count + newcomers > bundle->config->max_tenants)
        return fault_set(fault, FAULT_LIMIT, "the file would make %zu tenants, and `max_tenants` is %u",
                         daemon->registry.tenants.count + newcomers, bundle->config->max_tenants);
    return index_reserve(&daemon->registry.tenants, newcomers, fault);
}

bool reconfigure_record(const struct bundle *bundle, struct daemon *daemon, struct fault *fault)
{
    size_t tenants = bundle->tenant_count, tokens = bundle->tokens.count;
    const char **keys = memory_new((tenants + tokens) * sizeof *keys, fault);
    if (!keys)
        return false;
    for (size_t i = 0; i < tenants; i++)
        keys[i] = bundle->tenants[i].name;
    for (size_t i = 0; i < tokens; i++)
        keys[tenants + i] = ((const struct token *)bundle->tokens.items[i])->hash;
    struct declarations declared = {keys, keys + tenants, tenants, tokens, origin_of(bundle)};
    bool ok = store_claim(daemon->store, &declared, fault);
    free(keys);
    return ok;
}

static void apply_tenant(struct daemon *daemon, struct bundled_tenant *bundled, enum origin origin)
{
    if (bundled->newcomer)
        index_insert(&daemon->registry.tenants, tenant_retain(bundled->newcomer));
    struct tenant *tenant = index_find(&daemon->registry.tenants, bundled->name);
    struct tenant_spec spec = tenant->spec;
    spec.overridden = spec.origin == origin ? spec.overridden : 0;
    spec.origin = origin;
    spec_inherit(&spec, bundled->settings);
    tenant_set_spec(tenant, &spec);
    tenant->is_disabled = false;
    SWAP(tenant->environment, bundled->environment);
    SWAP(tenant->routes.declared, bundled->routes);
    supervisor_replace_modules(tenant, &tenant->declared_modules, &bundled->modules);
}

/* For a tenant that the file does not mention. */
static void apply_defaults(struct tenant *tenant, const struct settings *defaults)
{
    struct tenant_spec spec = tenant->spec;
    spec_inherit(&spec, defaults);
    tenant_set_spec(tenant, &spec);
    buffer_free(&tenant->environment);
    route_index_free(&tenant->routes.declared);
    supervisor_replace_modules(tenant, &tenant->declared_modules, &(struct index){0});
}

/* Without a descriptor, a newcomer could not be accepted to claim its share, nor a worker be started. */
static uint32_t connection_limit(const struct config *config)
{
    return MIN(config->max_connections, descriptor_limit() / 4 * 3);
}

void reconfigure_apply(struct bundle *bundle, struct daemon *daemon)
{
    INDEX_EACH(tenant, &daemon->registry.tenants, struct tenant)
        tenant->is_disabled = tenant->spec.origin != ORIGIN_CREATED;
    for (size_t i = 0; i < bundle->tenant_count; i++)
        apply_tenant(daemon, &bundle->tenants[i], origin_of(bundle));
    INDEX_EACH(tenant, &daemon->registry.tenants, struct tenant) {
        if (tenant->is_disabled || tenant->spec.origin == ORIGIN_CREATED)
            apply_defaults(tenant, &bundle->config->defaults);
    }
    INDEX_EACH(token, &bundle->tokens, struct token)
        free(index_remove(&daemon->registry.stored_tokens, token->hash));
    SWAP(daemon->config, bundle->config);
    SWAP(daemon->tls, bundle->tls);
    SWAP(daemon->registry.declared_tokens, bundle->tokens);
    daemon->server.connections.max_connections = connection_limit(daemon->config);
    daemon->server.connections.max_streams = daemon->config->max_streams;
    daemon->server.stall_timeout = daemon->config->stall_timeout;
    daemon->registry.knows_hosts = false;
    http_server_configure(&daemon->http, daemon->config, &bundle->http_tls);
    outbound_pools_configure(&daemon->outbound, daemon->config);
    daemon->data.is_declared_only = daemon->config->declared_only && !daemon->fleet;
    pressure_set_budget(&daemon->supervisor.pressure, daemon->config->memory_budget);
    access_review(daemon);
    INDEX_EACH(tenant, &daemon->registry.tenants, struct tenant)
        supervisor_follow_tenant(&daemon->supervisor, tenant);
}
