/* The operator's RPCs that create, change and delete tenants. */
#include "base/memory.h"
#include "daemon/service/change.h"
#include "daemon/service/services.h"
#include "daemon/service/tenant_list.h"

/* ---- Changing */

struct tenant_change {
    struct change change;
    const void *request;
    const char *name;
    struct tenant *tenant;   /* Held. */
    struct tenant_spec spec; /* As it is to be. */
};

static struct tenant_change *tenant_change_of(struct work *work)
{
    return CONTAINER_OF(work, struct tenant_change, change.work);
}

static void submit(struct rpc *rpc, const void *request, const char *verb, const char *name,
                   const struct work_steps *steps)
{
    struct tenant_change *edit = change_new(rpc, sizeof *edit, "%s tenant \"%.80s\"", verb, name);
    if (!edit)
        return;
    rpc_keep_request(rpc);
    edit->request = request;
    edit->name = name;
    change_submit(&edit->change, steps);
}

static bool find_tenant(struct work *work)
{
    struct tenant_change *edit = tenant_change_of(work);
    struct tenant *tenant = registry_find_tenant(&edit->change.daemon->registry, edit->name, &work->fault);
    if (!tenant)
        return false;
    edit->tenant = tenant_retain(tenant);
    edit->spec = tenant->spec;
    return true;
}

static bool fail_declared(const struct tenant *tenant, struct fault *fault)
{
    return fault_set(fault, FAULT_PRECONDITION, "tenant \"%s\" belongs to the configuration file", tenant->name);
}

static bool override_setting(struct tenant_change *edit, const char *key, const char *value)
{
    change_add_to_act(&edit->change, " %s=%s", key, value);
    return spec_set(&edit->spec, key, value, &edit->change.work.fault);
}

static bool check_hosts(struct tenant_change *edit)
{
    return registry_check_hosts(&edit->change.daemon->registry, edit->name, edit->spec.settings.hosts,
                                &edit->change.work.fault);
}

static bool store_spec(struct work *work)
{
    struct tenant_change *edit = tenant_change_of(work);
    struct buffer settings = {0};
    spec_format(&edit->spec, &settings);
    buffer_append_byte(&settings, 0);
    struct tenant_record record = {edit->name, edit->spec.origin, edit->spec.is_suspended, (const char *)settings.data};
    bool ok = settings.failed ? memory_fail(&work->fault)
                              : store_put_tenant(edit->change.daemon->store, &record, &work->fault);
    buffer_free(&settings);
    return ok;
}

static bool check_and_store_spec(struct work *work)
{
    if (!spec_check_plugins(&tenant_change_of(work)->spec.settings, &work->fault))
        return false;
    return store_spec(work);
}

static void adopt_spec(struct work *work, bool succeeded)
{
    struct tenant_change *edit = tenant_change_of(work);
    struct daemon *daemon = edit->change.daemon;
    struct tenant *tenant = edit->tenant;
    if (succeeded) {
        registry_move_hosts(&daemon->registry, tenant, edit->spec.settings.hosts);
        tenant_set_spec(tenant, &edit->spec);
        tenant_release(index_insert(&daemon->registry.tenants, tenant_retain(tenant)));
        access_review(daemon);
        supervisor_follow_tenant(&daemon->supervisor, tenant);
    }
    struct rpc *rpc = change_end(&edit->change, succeeded);
    if (rpc)
        reply_with_tenant(rpc, tenant);
    tenant_release(tenant);
}

static bool prepare_creation(struct work *work)
{
    struct tenant_change *edit = tenant_change_of(work);
    const Tenure__V1__CreateTenantRequest *request = edit->request;
    struct daemon *daemon = edit->change.daemon;
    const struct tenant *twin = index_find(&daemon->registry.tenants, request->name);
    if (!name_check("tenant", request->name, &work->fault))
        return false;
    if (twin)
        return fault_set(&work->fault, FAULT_ALREADY_EXISTS, "tenant \"%s\" exists already, and is %s", twin->name,
                         tenant_state_name(twin));
    if (registry_tenant_count(&daemon->registry) >= daemon->config->max_tenants)
        return fault_set(&work->fault, FAULT_LIMIT, "the daemon has its `max_tenants` of %u",
                         daemon->config->max_tenants);
    edit->spec.settings = daemon->config->defaults;
    for (size_t i = 0; i < request->n_settings; i++)
        if (!override_setting(edit, request->settings[i]->key, request->settings[i]->value))
            return false;
    if (!check_hosts(edit))
        return false;
    edit->tenant = tenant_new(&daemon->loop.uv, request->name, &work->fault);
    if (!edit->tenant)
        return false;
    return index_reserve(&daemon->registry.tenants, 1, &work->fault);
}

void serve_create_tenant(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_creation, check_and_store_spec, adopt_spec};
    submit(rpc, message, "create", ((const Tenure__V1__CreateTenantRequest *)message)->name, &steps);
}

static bool prepare_update(struct work *work)
{
    struct tenant_change *edit = tenant_change_of(work);
    const Tenure__V1__UpdateTenantRequest *request = edit->request;
    if (!find_tenant(work))
        return false;
    if (edit->spec.origin == ORIGIN_DECLARED)
        return fail_declared(edit->tenant, &work->fault);
    for (size_t i = 0; i < request->n_unset; i++) {
        change_add_to_act(&edit->change, " unset %s", request->unset[i]);
        if (!spec_unset(&edit->spec, request->unset[i], &work->fault))
            return false;
    }
    spec_inherit(&edit->spec, &edit->change.daemon->config->defaults);
    for (size_t i = 0; i < request->n_settings; i++)
        if (!override_setting(edit, request->settings[i]->key, request->settings[i]->value))
            return false;
    return check_hosts(edit);
}

void serve_update_tenant(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_update, check_and_store_spec, adopt_spec};
    submit(rpc, message, "update", ((const Tenure__V1__UpdateTenantRequest *)message)->name, &steps);
}

static bool prepare_suspension(struct work *work)
{
    bool found = find_tenant(work);
    tenant_change_of(work)->spec.is_suspended = true;
    return found;
}

void serve_suspend_tenant(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_suspension, store_spec, adopt_spec};
    submit(rpc, message, "suspend", ((const Tenure__V1__TenantRequest *)message)->name, &steps);
}

static bool prepare_resumption(struct work *work)
{
    bool found = find_tenant(work);
    tenant_change_of(work)->spec.is_suspended = false;
    return found;
}

void serve_resume_tenant(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_resumption, store_spec, adopt_spec};
    submit(rpc, message, "resume", ((const Tenure__V1__TenantRequest *)message)->name, &steps);
}

/* ---- Deleting */

static bool prepare_deletion(struct work *work)
{
    if (!find_tenant(work))
        return false;
    const struct tenant *tenant = tenant_change_of(work)->tenant;
    if (tenant->is_disabled || tenant->spec.origin == ORIGIN_CREATED)
        return true;
    if (tenant->spec.origin == ORIGIN_DECLARED)
        return fail_declared(tenant, &work->fault);
    return fault_set(&work->fault, FAULT_PRECONDITION,
                     "tenant \"%s\" exists for as long as the configuration file declares none; suspend it instead",
                     tenant->name);
}

static bool store_deletion(struct work *work)
{
    struct tenant_change *edit = tenant_change_of(work);
    return store_delete_tenant(edit->change.daemon->store, edit->name, &work->fault);
}

static void finish_deletion(struct work *work, bool succeeded)
{
    struct tenant_change *edit = tenant_change_of(work);
    struct daemon *daemon = edit->change.daemon;
    struct tenant *tenant = edit->tenant;
    if (succeeded) {
        registry_delete_tenant(&daemon->registry, tenant);
        access_review(daemon);
        supervisor_follow_tenant(&daemon->supervisor, tenant);
    }
    tenant_release(tenant);
    change_end_empty(&edit->change, succeeded);
}

void serve_delete_tenant(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_deletion, store_deletion, finish_deletion};
    submit(rpc, message, "delete", ((const Tenure__V1__TenantRequest *)message)->name, &steps);
}
