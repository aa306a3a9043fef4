/* From the store's records to tenants, tokens and modules. */
#include "daemon/tenant/restore.h"

#include "base/text.h"
#include "daemon/tenant/variables.h"

static struct registry *registry_of(void *context)
{
    return ((struct restoration *)context)->registry;
}

static bool restore_tenant(void *context, const struct tenant_record *record, struct fault *fault)
{
    const struct restoration *restoration = context;
    struct tenant_spec spec = {.origin = record->origin, .is_suspended = record->is_suspended};
    if (!name_check("tenant", record->name, fault) || !spec_parse(&spec, record->settings, fault))
        return fault_prefix(fault, "stored tenant \"%.80s\": ", record->name);
    if (!index_reserve(&restoration->registry->tenants, 1, fault))
        return false;
    struct tenant *tenant = tenant_new(restoration->loop, record->name, fault);
    if (!tenant)
        return false;
    tenant_set_spec(tenant, &spec);
    index_insert(&restoration->registry->tenants, tenant);
    return true;
}

static bool restore_token(void *context, const struct token_record *record, struct fault *fault)
{
    struct index *tokens = &registry_of(context)->stored_tokens;
    if (!index_reserve(tokens, 1, fault))
        return false;
    struct token *token = token_new(record->hash, record->role, record->tenant, fault);
    if (!token)
        return false;
    TEXT_COPY(token->note, record->note);
    token->created_unix_ms = record->created_unix_ms;
    token->expires_unix_ms = record->expires_unix_ms;
    index_insert(tokens, token);
    return true;
}

static bool restore_module(void *context, const struct module_record *record, struct fault *fault)
{
    struct tenant *tenant = registry_find_tenant(registry_of(context), record->tenant, fault);
    if (!tenant || !index_reserve(&tenant->stored_modules, 1, fault))
        return false;
    struct module_entry *module = module_entry_new(record->name, fault);
    if (!module)
        return false;
    TEXT_COPY(module->digest, record->digest);
    module->created_unix_ms = record->created_unix_ms;
    module->size = record->size;
    module->files_size = record->files_size;
    index_insert(&tenant->stored_modules, module);
    return true;
}

static bool restore_usage(void *context, const char *name, const struct usage *usage, struct fault *fault)
{
    struct tenant *tenant = registry_find_tenant(registry_of(context), name, fault);
    if (tenant)
        tenant->usage = *usage;
    return tenant != NULL;
}

static bool restore_route(void *context, const struct route_record *record, struct fault *fault)
{
    struct tenant *tenant = registry_find_tenant(registry_of(context), record->tenant, fault);
    struct http_route *route = tenant ? route_new(&tenant->routes.stored, record->prefix, record->module, fault) : NULL;
    if (route)
        index_insert(&tenant->routes.stored, route);
    return route != NULL;
}

static bool restore_idle_timeout(void *context, const struct idle_timeout_record *record, struct fault *fault)
{
    struct tenant *tenant = registry_find_tenant(registry_of(context), record->tenant, fault);
    return tenant ? idle_instances_add(&tenant->idle_instances, record->instance, record->ms, fault) : false;
}

static bool restore_variable(void *context, const struct variable_record *record, struct fault *fault)
{
    struct tenant *tenant = registry_find_tenant(registry_of(context), record->tenant, fault);
    if (!tenant || !index_reserve(&tenant->variables, 1, fault))
        return false;
    struct tenant_variable *variable = variable_new(record->name, record->value, fault);
    if (!variable)
        return false;
    variable->updated_unix_ms = record->updated_unix_ms;
    index_insert(&tenant->variables, variable);
    return true;
}

static bool restore_incarnation(void *context, const char *name, int64_t number, struct fault *fault)
{
    struct tenant *tenant = registry_find_tenant(registry_of(context), name, fault);
    if (tenant)
        tenant->incarnation = number;
    return tenant != NULL;
}

const struct store_visitor restore_visitor = {restore_tenant, restore_token,        restore_module,
                                              restore_usage,  restore_idle_timeout, restore_variable,
                                              restore_route,  restore_incarnation};
