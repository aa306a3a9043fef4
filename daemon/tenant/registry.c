/* Finding and removing tenants and tokens. */
#include "daemon/tenant/registry.h"

struct tenant *registry_find_tenant(const struct registry *registry, const char *name, struct fault *fault)
{
    struct tenant *tenant = index_find(&registry->tenants, name);
    if (!tenant)
        fault_set(fault, FAULT_NOT_FOUND, "there is no tenant \"%.80s\"", name);
    return tenant;
}

const struct token *registry_find_token(const struct registry *registry, const char *hash)
{
    const struct token *token = index_find(&registry->declared_tokens, hash);
    if (!token)
        token = index_find(&registry->stored_tokens, hash);
    return token && !token->is_revoked ? token : NULL;
}

static bool learn_hosts(struct registry *registry, struct fault *fault)
{
    if (registry->knows_hosts)
        return true;
    host_table_free(&registry->hosts);
    INDEX_EACH(tenant, &registry->tenants, struct tenant)
        host_table_add(&registry->hosts, tenant->name, tenant_settings(tenant)->hosts);
    registry->knows_hosts = host_table_seal(&registry->hosts, fault);
    return registry->knows_hosts;
}

struct tenant *registry_find_host(struct registry *registry, const char *host)
{
    struct fault ignored;
    const char *name = learn_hosts(registry, &ignored) ? host_table_match(&registry->hosts, host) : NULL;
    return name ? index_find(&registry->tenants, name) : NULL;
}

bool registry_check_hosts(struct registry *registry, const char *tenant, const char *hosts, struct fault *fault)
{
    if (!*hosts)
        return true;
    return learn_hosts(registry, fault) ? host_table_check_free(&registry->hosts, tenant, hosts, fault) : false;
}

void registry_move_hosts(struct registry *registry, const struct tenant *tenant, const char *hosts)
{
    const char *old_hosts = tenant_settings(tenant)->hosts;
    if (registry->knows_hosts && strcmp(old_hosts, hosts) != 0)
        registry->knows_hosts = host_table_replace(&registry->hosts, tenant->name, old_hosts, hosts);
}

void registry_remove_tenant(struct registry *registry, struct tenant *tenant)
{
    tenant->is_deleted = true;
    registry_move_hosts(registry, tenant, "");
    tenant_release(index_remove(&registry->tenants, tenant->name));
}

void registry_delete_tenant(struct registry *registry, struct tenant *tenant)
{
    token_index_remove_tenant(&registry->stored_tokens, tenant->name);
    registry_remove_tenant(registry, tenant);
}

void registry_free(struct registry *registry)
{
    INDEX_EACH(tenant, &registry->tenants, struct tenant)
        tenant_release(tenant);
    index_free(&registry->tenants);
    host_table_free(&registry->hosts);
    token_index_free(&registry->declared_tokens);
    token_index_free(&registry->stored_tokens);
}
