/* SetVariable, UnsetVariable and ListVariables. */
#include "daemon/tenant/variables.h"
#include "base/text.h"
#include "base/vector.h"
#include "daemon/service/change.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"

#include <stdlib.h>

/* Takes the first of the entries that the tenant's `env_file` has, and returns its name. */
static struct bytes next_declared(struct bytes *entries)
{
    const char *entry = (const char *)entries->data;
    size_t size = strlen(entry) + 1;
    *entries = (struct bytes){entries->data + size, entries->size - size};
    return (struct bytes){(const uint8_t *)entry, strcspn(entry, "=")};
}

static bool is_declared(const struct tenant *tenant, const char *name)
{
    for (struct bytes entries = buffer_bytes(&tenant->environment); entries.size;) {
        if (bytes_equal(next_declared(&entries), bytes_of_string(name)))
            return true;
    }
    return false;
}

/* ---- Changing */

struct variable_change {
    struct change change;
    struct tenant *tenant;
    struct tenant_variable *variable; /* For unsetting, only its name counts. */
};

static struct variable_change *variable_change_of(struct work *work)
{
    return CONTAINER_OF(work, struct variable_change, change.work);
}

static bool fail_declared(struct work *work)
{
    return fault_set(&work->fault, FAULT_PRECONDITION, "variable %s belongs to the tenant's `env_file`",
                     variable_change_of(work)->variable->name);
}

/* The file's variable hides the stored one. */
static void tell_worker(const struct tenant *tenant, const char *name, const char *value)
{
    if (tenant->worker && !is_declared(tenant, name))
        process_set_variable(tenant->worker, name, value);
}

static void end(struct work *work, bool succeeded)
{
    struct variable_change *edit = variable_change_of(work);
    const struct tenant *tenant = edit->tenant;
    Tenure__V1__ChangeVariableResponse response = TENURE__V1__CHANGE_VARIABLE_RESPONSE__INIT;
    response.unchanged_instances = process_count_instances(tenant);
    free(edit->variable);
    struct rpc *rpc = change_end(&edit->change, succeeded);
    if (rpc)
        rpc_reply(rpc, &response.base);
}

static void submit(struct rpc *rpc, const char *verb, const char *name, const char *value,
                   const struct work_steps *steps)
{
    struct fault ignored;
    struct variable_change *edit =
        change_new(rpc, sizeof *edit, "%s variable %s of tenant %s", verb,
                   variable_check_name(name, &ignored) ? name : "with a bad name", tenant_of(rpc)->name);
    if (!edit)
        return;
    edit->tenant = tenant_of(rpc);
    edit->variable = variable_new(name, value, &edit->change.work.fault);
    if (edit->variable)
        change_submit(&edit->change, steps);
    else
        change_end(&edit->change, false);
}

static bool prepare_to_set(struct work *work)
{
    struct variable_change *edit = variable_change_of(work);
    struct tenant *tenant = edit->tenant;
    if (!tenant_check_active(tenant, &work->fault))
        return false;
    if (is_declared(tenant, edit->variable->name))
        return fail_declared(work);
    if (!variables_check_room(&tenant->variables, edit->variable, &work->fault))
        return false;
    return index_reserve(&tenant->variables, 1, &work->fault);
}

static bool store_setting(struct work *work)
{
    struct variable_change *edit = variable_change_of(work);
    const struct tenant_variable *variable = edit->variable;
    struct variable_record record = {edit->tenant->name, variable->name, variable->value, variable->updated_unix_ms};
    return store_put_variable(edit->change.daemon->store, &record, &work->fault);
}

static void finish_setting(struct work *work, bool succeeded)
{
    struct variable_change *edit = variable_change_of(work);
    if (succeeded) {
        tell_worker(edit->tenant, edit->variable->name, edit->variable->value);
        edit->variable = index_insert(&edit->tenant->variables, edit->variable);
        data_warn_if_in_memory(&edit->change.daemon->data, edit->tenant);
    }
    end(work, succeeded);
}

void serve_set_variable(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_to_set, store_setting, finish_setting};
    const Tenure__V1__SetVariableRequest *request = message;
    submit(rpc, "set", request->name, request->value, &steps);
}

/* One that the file has come to hide can still be removed. */
static bool prepare_to_unset(struct work *work)
{
    struct variable_change *edit = variable_change_of(work);
    const char *name = edit->variable->name;
    if (!tenant_check_active(edit->tenant, &work->fault))
        return false;
    if (index_find(&edit->tenant->variables, name))
        return true;
    if (is_declared(edit->tenant, name))
        return fail_declared(work);
    return fault_set(&work->fault, FAULT_NOT_FOUND, "tenant \"%s\" has no variable %s", edit->tenant->name, name);
}

static bool store_unsetting(struct work *work)
{
    struct variable_change *edit = variable_change_of(work);
    return store_delete_variable(edit->change.daemon->store, edit->tenant->name, edit->variable->name, &work->fault);
}

static void finish_unsetting(struct work *work, bool succeeded)
{
    struct variable_change *edit = variable_change_of(work);
    if (succeeded) {
        tell_worker(edit->tenant, edit->variable->name, NULL);
        free(index_remove(&edit->tenant->variables, edit->variable->name));
    }
    end(work, succeeded);
}

void serve_unset_variable(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {prepare_to_unset, store_unsetting, finish_unsetting};
    submit(rpc, "unset", ((const Tenure__V1__UnsetVariableRequest *)message)->name, "", &steps);
}

/* ---- Listing */

static int by_name_with_declared_first(const void *left, const void *right)
{
    const Tenure__V1__Variable *a = *(Tenure__V1__Variable *const *)left, *b = *(Tenure__V1__Variable *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : b->declared - a->declared;
}

static const ProtobufCMessage *list_variables(struct arena *arena, const struct rpc *rpc, const void *unused)
{
    (void)unused;
    VECTOR(Tenure__V1__Variable *) items = {0};
    INDEX_EACH(variable, &tenant_of(rpc)->variables, struct tenant_variable) {
        Tenure__V1__Variable *item = REPLY_NEW(arena, variable);
        item->name = variable->name;
        item->updated_unix_ms = variable->updated_unix_ms;
        VECTOR_PUSH(arena, &items, item);
    }
    for (struct bytes entries = buffer_bytes(&tenant_of(rpc)->environment); entries.size;) {
        struct bytes name = next_declared(&entries);
        Tenure__V1__Variable *item = REPLY_NEW(arena, variable);
        item->name = arena_alloc(arena, name.size + 1);
        text_copy(item->name, name.size + 1, name);
        item->declared = true;
        VECTOR_PUSH(arena, &items, item);
    }
    if (items.count)
        qsort(items.items, items.count, sizeof(Tenure__V1__Variable *), by_name_with_declared_first);
    Tenure__V1__ListVariablesResponse *response = REPLY_NEW(arena, list_variables_response);
    response->variables = items.items;
    for (size_t i = 0; i < items.count; i++) {
        if (!i || strcmp(items.items[i]->name, response->variables[response->n_variables - 1]->name) != 0)
            response->variables[response->n_variables++] = items.items[i];
    }
    return &response->base;
}

void serve_list_variables(struct rpc *rpc, const void *message)
{
    reply_with(rpc, list_variables, message);
}
