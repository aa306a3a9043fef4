/* ListModules and DeleteModule. */
#include "daemon/service/change.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"
#include "daemon/store/store.h"
#include "daemon/supervisor/loader.h"

#include <stdlib.h>

static void add_modules(struct arena *arena, const struct tenant *tenant, const struct index *modules,
                        Tenure__V1__ListModulesResponse *response)
{
    INDEX_EACH(module, modules, struct module_entry) {
        if (tenant_find_module(tenant, module->name, NULL) != module)
            continue;
        Tenure__V1__Module *item = response->modules[response->n_modules++] = REPLY_NEW(arena, module);
        item->name = module->name;
        item->digest = module->digest;
        item->size_bytes = module->size;
        item->created_unix_ms = module->created_unix_ms;
        item->declared = module->is_declared;
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(Tenure__V1__Module *const *)a)->name, (*(Tenure__V1__Module *const *)b)->name);
}

static const ProtobufCMessage *list_modules(struct arena *arena, const struct rpc *rpc, const void *unused)
{
    (void)unused;
    const struct tenant *tenant = rpc->tenant;
    Tenure__V1__ListModulesResponse *response = REPLY_NEW(arena, list_modules_response);
    response->modules = ARENA_ARRAY(arena, Tenure__V1__Module *, tenant_module_count(tenant));
    add_modules(arena, tenant, &tenant->declared_modules, response);
    add_modules(arena, tenant, &tenant->stored_modules, response);
    qsort(response->modules, response->n_modules, sizeof *response->modules, compare_names);
    return &response->base;
}

void serve_list_modules(struct rpc *rpc, const void *message)
{
    reply_with(rpc, list_modules, message);
}

struct deletion {
    struct change change;
    struct tenant *tenant;
    char name[NAME_LONGEST + 2]; /* One that is too long stays too long. */
};

static bool check_deletion(struct job *job)
{
    struct deletion *deletion = CONTAINER_OF(job, struct deletion, change.job);
    return tenant_check_active(deletion->tenant, &job->fault) &&
           tenant_find_module(deletion->tenant, deletion->name, &job->fault) &&
           tenant_check_module_undeclared(deletion->tenant, deletion->name, &job->fault);
}

static bool store_deletion(struct job *job)
{
    struct deletion *deletion = CONTAINER_OF(job, struct deletion, change.job);
    return store_delete_module(deletion->change.daemon->store, deletion->tenant->name, deletion->name, &job->fault);
}

static void finish_deletion(struct job *job, bool succeeded)
{
    struct deletion *deletion = CONTAINER_OF(job, struct deletion, change.job);
    if (succeeded)
        loader_retire(deletion->tenant, index_remove(&deletion->tenant->stored_modules, deletion->name));
    change_end_empty(&deletion->change, succeeded);
}

void serve_delete_module(struct rpc *rpc, const void *message)
{
    static const struct job_steps steps = {check_deletion, store_deletion, finish_deletion};
    const Tenure__V1__DeleteModuleRequest *request = message;
    struct deletion *deletion =
        change_new(rpc, sizeof *deletion, "delete module \"%.80s\" of tenant %s", request->name, rpc->tenant->name);
    if (!deletion)
        return;
    deletion->tenant = rpc->tenant;
    strncat(deletion->name, request->name, sizeof deletion->name - 1);
    change_submit(&deletion->change, &steps);
}
