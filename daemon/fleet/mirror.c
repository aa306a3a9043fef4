/* What has changed but was never loaded here is passed over, so a daemon's memory follows what it is asked for. */
#include "daemon/fleet/mirror.h"

#include "base/memory.h"
#include "daemon/base/log.h"
#include "daemon/tenant/variables.h"

/* ---- Tokens */

/* A token never changes, so one that is here already stays as it is. */
static bool follow_tokens(const struct mirror *mirror, struct fault *fault)
{
    const struct survey *survey = mirror->survey;
    struct index *loaded = &mirror->registry->stored_tokens, *fresh = &mirror->fresh->stored_tokens;
    INDEX_EACH(hash, &survey->read_tokens.names, char) {
        if (!index_find(fresh, hash))
            free(index_remove(loaded, hash));
    }
    INDEX_EACH(token, fresh, struct token) {
        if (index_find(loaded, token->hash) ||
            !(survey->wants_all_tokens || name_set_has(&survey->tokens, token->hash)))
            continue;
        struct token *copy = index_reserve(loaded, 1, fault) ? memory_new(sizeof *copy, fault) : NULL;
        if (!copy)
            return false;
        *copy = *token;
        index_insert(loaded, copy);
    }
    return true;
}

/* ---- A tenant */

/* A host that this daemon's file gives to one tenant cannot also be a stored one's. */
static void yield_hosts(const struct config *config, const char *name, struct settings *settings)
{
    struct host_table declared = {0};
    struct fault fault;
    for (size_t i = 0; i < config->tenant_count; i++)
        host_table_add(&declared, config->tenants[i].name, config->tenants[i].settings.hosts);
    if (host_table_seal(&declared, &fault) && !host_table_check_free(&declared, name, settings->hosts, &fault)) {
        log_line("error", "tenant \"%s\" gets no HTTP requests here: %s", name, fault.message);
        *settings->hosts = 0;
    }
    host_table_free(&declared);
}

static bool is_from_file(const struct tenant *tenant)
{
    return tenant->spec.origin != ORIGIN_CREATED && !tenant->is_disabled;
}

/* Each daemon follows its own file, even while another has a newer one. */
static struct tenant_spec spec_to_follow(const struct mirror *mirror, const struct tenant *tenant,
                                         const struct tenant *fresh)
{
    struct tenant_spec spec = fresh->spec;
    if (is_from_file(tenant) && tenant->spec.origin == ORIGIN_DECLARED) {
        spec = tenant->spec;
        spec.is_suspended = fresh->spec.is_suspended;
        return spec;
    }
    spec.origin = is_from_file(tenant) ? tenant->spec.origin : spec.origin;
    spec_inherit(&spec, &mirror->config->defaults);
    if (*spec.settings.hosts)
        yield_hosts(mirror->config, tenant->name, &spec.settings);
    return spec;
}

static bool is_same_spec(const struct tenant_spec *a, const struct tenant_spec *b)
{
    for (const struct option_row *row = settings_table.rows; row < settings_table.rows + settings_table.count; row++)
        if (strcmp(option_format(row, &a->settings).text, option_format(row, &b->settings).text) != 0)
            return false;
    return a->origin == b->origin && a->is_suspended == b->is_suspended && a->overridden == b->overridden;
}

static void follow_spec(const struct mirror *mirror, struct tenant *tenant, const struct tenant *fresh)
{
    struct tenant_spec spec = spec_to_follow(mirror, tenant, fresh);
    if (tenant->incarnation && is_same_spec(&spec, &tenant->spec))
        return;
    registry_move_hosts(mirror->registry, tenant, spec.settings.hosts);
    tenant->is_disabled = !is_from_file(tenant) && spec.origin != ORIGIN_CREATED;
    if (!tenant->incarnation)
        tenant->unreachable_at = clock_now(); /* As after a restart, idle timeouts start anew. */
    tenant->incarnation = fresh->incarnation;
    tenant_set_spec(tenant, &spec);
    supervisor_follow_tenant(mirror->supervisor, tenant);
}

static bool are_same_variables(const struct index *these, const struct index *those)
{
    INDEX_EACH(one, these, struct tenant_variable) {
        const struct tenant_variable *other = index_find(those, one->name);
        if (!other || strcmp(one->value, other->value) != 0)
            return false;
    }
    return these->count == those->count;
}

static void follow_variables(struct tenant *tenant, struct tenant *fresh)
{
    bool have_changed = !are_same_variables(&tenant->variables, &fresh->variables);
    variables_free(&tenant->variables);
    tenant->variables = fresh->variables;
    fresh->variables = (struct index){0};
    if (have_changed && tenant->worker)
        process_configure(tenant->worker);
}

static void follow_contents(struct tenant *tenant, struct tenant *fresh)
{
    supervisor_replace_modules(tenant, &tenant->stored_modules, &fresh->stored_modules);
    route_index_free(&tenant->routes.stored);
    tenant->routes.stored = fresh->routes.stored;
    fresh->routes.stored = (struct index){0};
    follow_variables(tenant, fresh);
    tenant->usage = fresh->usage;
}

static void drop_tenant(const struct mirror *mirror, struct tenant *tenant)
{
    registry_remove_tenant(mirror->registry, tenant_retain(tenant));
    supervisor_follow_tenant(mirror->supervisor, tenant);
    tenant_release(tenant);
}

static struct tenant *add_tenant(const struct mirror *mirror, const char *name, struct fault *fault)
{
    if (!index_reserve(&mirror->registry->tenants, 1, fault))
        return NULL;
    struct tenant *tenant = tenant_new(&mirror->supervisor->pool.loop->uv, name, fault);
    if (tenant)
        index_insert(&mirror->registry->tenants, tenant);
    return tenant;
}

/* ---- All tenants */

/* A tenant that was deleted and made again is another tenant, and gets nothing of the first, not even its worker. */
static void drop_deleted_tenants(const struct mirror *mirror)
{
    INDEX_EACH(name, &mirror->survey->read_tenants.names, char) {
        struct tenant *tenant = index_find(&mirror->registry->tenants, name);
        const struct tenant *fresh = index_find(&mirror->fresh->tenants, name);
        if (!tenant || strcmp(name, mirror->pinned) == 0)
            continue;
        if (!fresh || (tenant->incarnation && tenant->incarnation != fresh->incarnation))
            drop_tenant(mirror, tenant);
    }
}

static bool follow_tenants(const struct mirror *mirror, struct fault *fault)
{
    const struct survey *survey = mirror->survey;
    INDEX_EACH(fresh, &mirror->fresh->tenants, struct tenant) {
        struct tenant *tenant = index_find(&mirror->registry->tenants, fresh->name);
        bool is_wanted = survey->wants_all_tenants || name_set_has(&survey->tenants, fresh->name);
        if (strcmp(fresh->name, mirror->pinned) == 0 || (!tenant && !is_wanted))
            continue;
        if (!tenant)
            tenant = add_tenant(mirror, fresh->name, fault);
        if (!tenant)
            return false;
        follow_contents(tenant, fresh);
        follow_spec(mirror, tenant, fresh);
    }
    return true;
}

bool mirror_apply(const struct mirror *mirror, struct fault *fault)
{
    if (!follow_tokens(mirror, fault))
        return false;
    drop_deleted_tenants(mirror);
    return follow_tenants(mirror, fault);
}
