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

void registry_delete_tenant(struct registry *registry, struct tenant *tenant)
{
    tenant->is_deleted = true;
    token_index_remove_tenant(&registry->stored_tokens, tenant->name);
    tenant_release(index_remove(&registry->tenants, tenant->name));
}

void registry_free(struct registry *registry)
{
    INDEX_EACH(tenant, &registry->tenants, struct tenant)
        tenant_release(tenant);
    index_free(&registry->tenants);
    token_index_free(&registry->declared_tokens);
    token_index_free(&registry->stored_tokens);
}
