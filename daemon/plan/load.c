/* Reads what a configuration names: certificates, tokens, environments and modules. */
#include "base/memory.h"
#include "base/text.h"
#include "config/file.h"
#include "daemon/io/tls.h"
#include "daemon/plan/plan.h"
#include "daemon/plan/secrets.h"
#include "daemon/tenant/tenant.h"

#include <limits.h>

/* A module's file. It is read once, however many tenants declare it. */
struct module_file {
    char path[PATH_MAX];
    char digest[DIGEST_SIZE];
    struct source *source;
};

static struct module_file *read_module_file(struct index *files, const char *path, struct fault *fault)
{
    struct module_file *file = index_find(files, path);
    if (file)
        return file;
    file = index_reserve(files, 1, fault) ? memory_new(sizeof *file, fault) : NULL;
    if (!file)
        return NULL;
    strncat(file->path, path, sizeof file->path - 1);
    index_insert(files, file);
    file->source = module_source_new(fault);
    if (!file->source || !file_read(path, GIB, &file->source->bytes, fault))
        return NULL;
    digest_of(buffer_bytes(&file->source->bytes), file->digest);
    return file;
}

static bool load_module(struct planned_tenant *tenant, const struct declared_module *declared, struct index *files,
                        struct fault *fault)
{
    const struct module_file *file = read_module_file(files, declared->path, fault);
    if (!file)
        return false;
    if (file->source->bytes.size > tenant->settings->max_module_size)
        return fault_set(fault, FAULT_ARGUMENT, "%s is larger than `max_module_size`", declared->path);
    struct module_entry *module =
        index_reserve(&tenant->modules, 1, fault) ? module_entry_new(declared->name, fault) : NULL;
    if (!module)
        return false;
    TEXT_COPY(module->digest, file->digest);
    module->source = module_source_retain(file->source);
    module->size = file->source->bytes.size;
    module->is_declared = true;
    index_insert(&tenant->modules, module);
    return true;
}

static bool load_tenant(struct plan *plan, struct planned_tenant *tenant, const struct declared_tenant *declared,
                        struct index *files, struct fault *fault)
{
    tenant->name = declared->name;
    tenant->settings = &declared->settings;
    bool ok = secrets_read_tokens(declared->token_file, ROLE_TENANT, tenant->name, &plan->tokens, fault) &&
              secrets_read_tokens(declared->calls_token_file, ROLE_CALLS, tenant->name, &plan->tokens, fault) &&
              secrets_read_environment(declared->env_file, &tenant->environment, fault) &&
              terms_check_plugins(tenant->settings, fault);
    for (size_t i = 0; ok && i < declared->module_count; i++)
        ok = load_module(tenant, &declared->modules[i], files, fault);
    return ok || fault_prefix(fault, "tenant %s: ", tenant->name);
}

static bool load_tenants(struct plan *plan, struct fault *fault)
{
    const struct config *config = plan->config;
    size_t count = MAX(config->tenant_count, 1);
    plan->tenants = memory_new(count * sizeof *plan->tenants, fault);
    plan->tenant_names = memory_new(count * sizeof *plan->tenant_names, fault);
    if (!plan->tenants || !plan->tenant_names)
        return false;
    plan->tenant_count = count;
    plan->tenants[0] = (struct planned_tenant){.name = NAME_DEFAULT_TENANT, .settings = &config->defaults};
    struct index files = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < config->tenant_count; i++)
        ok = load_tenant(plan, &plan->tenants[i], &config->tenants[i], &files, fault);
    for (size_t i = 0; i < count; i++)
        plan->tenant_names[i] = plan->tenants[i].name;
    INDEX_EACH(file, &files, struct module_file) {
        module_source_release(file->source);
        free(file);
    }
    index_free(&files);
    return ok;
}

static bool load_tls(struct plan *plan, struct fault *fault)
{
    const struct config *config = plan->config;
    if (!*config->tls_cert_file)
        return true;
    plan->tls = tls_context_load(config->tls_cert_file, config->tls_key_file,
                                 *config->tls_client_ca_file ? config->tls_client_ca_file : NULL, fault);
    return plan->tls != NULL;
}

struct plan *plan_load(struct config *config, struct fault *fault)
{
    struct plan *plan = config ? memory_new(sizeof *plan, fault) : NULL;
    if (!plan) {
        config_free(config);
        return NULL;
    }
    plan->config = config;
    if (load_tls(plan, fault) && terms_check_plugins(&config->defaults, fault) &&
        secrets_read_tokens(config->operator_token_file, ROLE_OPERATOR, "", &plan->tokens, fault) &&
        secrets_read_tokens(config->calls_token_file, ROLE_CALLS, "", &plan->tokens, fault) &&
        load_tenants(plan, fault))
        return plan;
    plan_free(plan);
    return NULL;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    for (struct planned_tenant *tenant = plan->tenants; tenant && tenant < plan->tenants + plan->tenant_count;
         tenant++) {
        buffer_free(&tenant->environment);
        module_index_free(&tenant->modules);
        tenant_release(tenant->newcomer);
    }
    free(plan->tenants);
    free(plan->tenant_names);
    token_index_free(&plan->tokens);
    tls_context_free(plan->tls);
    config_free(plan->config);
    free(plan);
}
