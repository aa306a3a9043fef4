/* The operator's RPCs that create, change and delete tenants. */
#include "daemon/service/change.h"
#include "daemon/service/roster.h"
#include "daemon/service/services.h"
#include "daemon/store/store.h"
#include "daemon/supervisor/request.h"

/* ---- Changing */

struct amendment {
    struct change change;
    const void *request;
    const char *name;
    struct tenant *tenant; /* Held. */
    struct terms terms;    /* As they are to be. */
};

static struct amendment *amendment_of(struct job *job)
{
    return CONTAINER_OF(job, struct amendment, change.job);
}

static void submit(struct rpc *rpc, const void *request, const char *verb, const char *name,
                   const struct job_steps *steps)
{
    struct amendment *amendment = change_new(rpc, sizeof *amendment, "%s tenant \"%.80s\"", verb, name);
    if (!amendment)
        return;
    rpc_keep_request(rpc);
    amendment->request = request;
    amendment->name = name;
    change_submit(&amendment->change, steps);
}

static bool find_tenant(struct job *job)
{
    struct amendment *amendment = amendment_of(job);
    struct tenant *tenant = index_find(&amendment->change.daemon->tenants, amendment->name);
    if (!tenant)
        return tenant_fail_missing(amendment->name, &job->fault);
    amendment->tenant = tenant_retain(tenant);
    amendment->terms = tenant->terms;
    return true;
}

static bool fail_declared(const struct tenant *tenant, struct fault *fault)
{
    return fault_set(fault, FAULT_PRECONDITION, "tenant \"%s\" belongs to the configuration file", tenant->name);
}

static bool set_term(struct amendment *amendment, const char *key, const char *value)
{
    change_add_to_act(&amendment->change, " %s=%s", key, value);
    return terms_set(&amendment->terms, key, value, &amendment->change.job.fault);
}

static bool store_terms(struct job *job)
{
    struct amendment *amendment = amendment_of(job);
    return store_put_tenant(amendment->change.daemon->store, amendment->name, &amendment->terms, &job->fault);
}

static bool check_and_store_terms(struct job *job)
{
    return terms_check_plugins(&amendment_of(job)->terms.settings, &job->fault) && store_terms(job);
}

static void adopt_terms(struct job *job, bool succeeded)
{
    struct amendment *amendment = amendment_of(job);
    struct daemon *daemon = amendment->change.daemon;
    struct tenant *tenant = amendment->tenant;
    if (succeeded) {
        tenant_set_terms(tenant, &amendment->terms);
        tenant_release(index_insert(&daemon->tenants, tenant_retain(tenant)));
        access_review(daemon);
        requests_follow_tenant(tenant);
    }
    struct rpc *rpc = change_end(&amendment->change, succeeded);
    if (rpc)
        roster_reply(rpc, tenant);
    tenant_release(tenant);
}

static bool prepare_creation(struct job *job)
{
    struct amendment *amendment = amendment_of(job);
    const Tenure__V1__CreateTenantRequest *request = amendment->request;
    struct daemon *daemon = amendment->change.daemon;
    const struct tenant *twin = index_find(&daemon->tenants, request->name);
    if (!name_check("tenant", request->name, &job->fault))
        return false;
    if (twin)
        return fault_set(&job->fault, FAULT_ALREADY_EXISTS, "tenant \"%s\" exists already, and is %s", twin->name,
                         roster_state_of(twin));
    if (daemon->tenants.count >= daemon->config->max_tenants)
        return fault_set(&job->fault, FAULT_LIMIT, "the daemon has its `max_tenants` of %u",
                         daemon->config->max_tenants);
    amendment->terms.settings = daemon->config->defaults;
    for (size_t i = 0; i < request->n_settings; i++)
        if (!set_term(amendment, request->settings[i]->key, request->settings[i]->value))
            return false;
    amendment->tenant = tenant_new(daemon, request->name, &job->fault);
    return amendment->tenant && index_reserve(&daemon->tenants, 1, &job->fault);
}

void serve_create_tenant(struct rpc *rpc, const void *message)
{
    static const struct job_steps steps = {prepare_creation, check_and_store_terms, adopt_terms};
    submit(rpc, message, "create", ((const Tenure__V1__CreateTenantRequest *)message)->name, &steps);
}

static bool prepare_update(struct job *job)
{
    struct amendment *amendment = amendment_of(job);
    const Tenure__V1__UpdateTenantRequest *request = amendment->request;
    if (!find_tenant(job))
        return false;
    if (amendment->terms.origin == ORIGIN_DECLARED)
        return fail_declared(amendment->tenant, &job->fault);
    for (size_t i = 0; i < request->n_unset; i++) {
        change_add_to_act(&amendment->change, " unset %s", request->unset[i]);
        if (!terms_unset(&amendment->terms, request->unset[i], &job->fault))
            return false;
    }
    terms_follow(&amendment->terms, &amendment->change.daemon->config->defaults);
    for (size_t i = 0; i < request->n_settings; i++)
        if (!set_term(amendment, request->settings[i]->key, request->settings[i]->value))
            return false;
    return true;
}

void serve_update_tenant(struct rpc *rpc, const void *message)
{
    static const struct job_steps steps = {prepare_update, check_and_store_terms, adopt_terms};
    submit(rpc, message, "update", ((const Tenure__V1__UpdateTenantRequest *)message)->name, &steps);
}

static bool prepare_suspension(struct job *job)
{
    bool found = find_tenant(job);
    amendment_of(job)->terms.is_suspended = true;
    return found;
}

void serve_suspend_tenant(struct rpc *rpc, const void *message)
{
    static const struct job_steps steps = {prepare_suspension, store_terms, adopt_terms};
    submit(rpc, message, "suspend", ((const Tenure__V1__TenantRequest *)message)->name, &steps);
}

static bool prepare_resumption(struct job *job)
{
    bool found = find_tenant(job);
    amendment_of(job)->terms.is_suspended = false;
    return found;
}

void serve_resume_tenant(struct rpc *rpc, const void *message)
{
    static const struct job_steps steps = {prepare_resumption, store_terms, adopt_terms};
    submit(rpc, message, "resume", ((const Tenure__V1__TenantRequest *)message)->name, &steps);
}

/* ---- Deleting */

static bool prepare_deletion(struct job *job)
{
    if (!find_tenant(job))
        return false;
    const struct tenant *tenant = amendment_of(job)->tenant;
    if (tenant->is_disabled || tenant->terms.origin == ORIGIN_CREATED)
        return true;
    if (tenant->terms.origin == ORIGIN_DECLARED)
        return fail_declared(tenant, &job->fault);
    return fault_set(&job->fault, FAULT_PRECONDITION,
                     "tenant \"%s\" exists for as long as the configuration file declares none; suspend it instead",
                     tenant->name);
}

static bool store_deletion(struct job *job)
{
    struct amendment *amendment = amendment_of(job);
    return store_delete_tenant(amendment->change.daemon->store, amendment->name, &job->fault);
}

static void finish_deletion(struct job *job, bool succeeded)
{
    struct amendment *amendment = amendment_of(job);
    struct daemon *daemon = amendment->change.daemon;
    struct tenant *tenant = amendment->tenant;
    if (succeeded) {
        tenant->is_deleted = true;
        token_index_remove_tenant(&daemon->stored_tokens, tenant->name);
        tenant_release(index_remove(&daemon->tenants, tenant->name));
        access_review(daemon);
        requests_follow_tenant(tenant);
    }
    tenant_release(tenant);
    change_end_empty(&amendment->change, succeeded);
}

void serve_delete_tenant(struct rpc *rpc, const void *message)
{
    static const struct job_steps steps = {prepare_deletion, store_deletion, finish_deletion};
    submit(rpc, message, "delete", ((const Tenure__V1__TenantRequest *)message)->name, &steps);
}
