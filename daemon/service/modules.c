/* ListModules and DeleteModule. */
#include "base/vector.h"
#include "daemon/service/change.h"
#include "daemon/service/paging.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"
#include "daemon/store/store.h"
#include "daemon/supervisor/supervisor.h"

static struct module_entry *next_module(const struct tenant *tenant, const char *name)
{
    return index_next_of_either(&tenant->declared_modules, &tenant->stored_modules, name);
}

static Tenure__V1__Module *describe(struct arena *arena, struct module_entry *module)
{
    Tenure__V1__Module *item = REPLY_NEW(arena, module);
    item->name = module->name;
    item->digest = module->digest;
    item->size_bytes = module->size;
    item->created_unix_ms = module->created_unix_ms;
    item->declared = module->is_declared;
    return item;
}

static const ProtobufCMessage *list_modules(struct arena *arena, const struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListModulesRequest *request = message;
    VECTOR(Tenure__V1__Module *) items = {0};
    struct module_entry *next = next_module(tenant_of(rpc), request->page_token);
    for (; next && items.count < page_limit(request->page_size); next = next_module(tenant_of(rpc), next->name)) {
        Tenure__V1__Module *item = describe(arena, next);
        VECTOR_PUSH(arena, &items, item);
    }
    Tenure__V1__ListModulesResponse *response = REPLY_NEW(arena, list_modules_response);
    response->modules = items.items;
    response->n_modules = items.count;
    if (next && items.count)
        response->next_page_token = items.items[items.count - 1]->name;
    return &response->base;
}

void serve_list_modules(struct rpc *rpc, const void *message)
{
    struct fault fault;
    if (page_token_check_name(((const Tenure__V1__ListModulesRequest *)message)->page_token, &fault))
        reply_with(rpc, list_modules, message);
    else
        rpc_fail(rpc, &fault);
}

struct module_deletion {
    struct change change;
    struct tenant *tenant;
    char name[NAME_LONGEST + 2]; /* One that is too long stays too long. */
};

static bool check_deletion(struct work *work)
{
    struct module_deletion *deletion = CONTAINER_OF(work, struct module_deletion, change.work);
    return tenant_check_active(deletion->tenant, &work->fault) &&
           tenant_find_module(deletion->tenant, deletion->name, &work->fault) &&
           tenant_check_module_undeclared(deletion->tenant, deletion->name, &work->fault);
}

static bool store_deletion(struct work *work)
{
    struct module_deletion *deletion = CONTAINER_OF(work, struct module_deletion, change.work);
    return store_delete_module(deletion->change.daemon->store, deletion->tenant->name, deletion->name, &work->fault);
}

static void finish_deletion(struct work *work, bool succeeded)
{
    struct module_deletion *deletion = CONTAINER_OF(work, struct module_deletion, change.work);
    if (succeeded)
        supervisor_retire_module(deletion->tenant, index_remove(&deletion->tenant->stored_modules, deletion->name));
    change_end_empty(&deletion->change, succeeded);
}

void serve_delete_module(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {check_deletion, store_deletion, finish_deletion};
    const Tenure__V1__DeleteModuleRequest *request = message;
    struct module_deletion *deletion =
        change_new(rpc, sizeof *deletion, "delete module \"%.80s\" of tenant %s", request->name, tenant_of(rpc)->name);
    if (!deletion)
        return;
    deletion->tenant = tenant_of(rpc);
    strncat(deletion->name, request->name, sizeof deletion->name - 1);
    change_submit(&deletion->change, &steps);
}
