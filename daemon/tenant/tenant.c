/* A tenant's lifetime, status, modules and log. */
#include "daemon/tenant/tenant.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/base/time.h"
#include "daemon/tenant/variables.h"
#include "proto/message.h"
#include "proto/tenure/v1/vm.pb-c.h"

#define LONGEST_LOG_TEXT (4 * KIB)
#define MIN_TRAFFIC (16 * MIB)
#define MIN_DATA_TRAFFIC (64 * MIB)

struct tenant *tenant_new(uv_loop_t *loop, const char *name, struct fault *fault)
{
    struct tenant *tenant = memory_new(sizeof *tenant, fault);
    if (!tenant)
        return NULL;
    tenant->queue = work_queue_new(loop, fault);
    if (!tenant->queue) {
        free(tenant);
        return NULL;
    }
    TEXT_COPY(tenant->name, name);
    journal_init(&tenant->log);
    journal_init(&tenant->pauses);
    list_init(&tenant->calls);
    list_init(&tenant->changes);
    list_init(&tenant->fetches);
    list_init(&tenant->waiting);
    store_queue_init(&tenant->store_queues[STORE_QUEUE_WRITES]);
    store_queue_init(&tenant->store_queues[STORE_QUEUE_READS]);
    return tenant_retain(tenant);
}

struct tenant *tenant_retain(struct tenant *tenant)
{
    tenant->references++;
    return tenant;
}

void tenant_release(struct tenant *tenant)
{
    if (!tenant || --tenant->references)
        return;
    module_index_free(&tenant->declared_modules);
    module_index_free(&tenant->stored_modules);
    route_index_free(&tenant->routes.declared);
    route_index_free(&tenant->routes.stored);
    buffer_free(&tenant->environment);
    idle_instances_free(&tenant->idle_instances);
    variables_free(&tenant->variables);
    journal_free(&tenant->log);
    journal_free(&tenant->pauses);
    work_queue_free(tenant->queue);
    free(tenant);
}

void tenant_set_spec(struct tenant *tenant, const struct tenant_spec *spec)
{
    const struct settings *settings = &spec->settings;
    tenant->spec = *spec;
    /* Buffers double as they grow, and an upload is held both as it arrives and whole. */
    tenant->traffic.limit =
        MIN_TRAFFIC + 3 * settings->max_module_size + 4 * MAX(settings->max_message, settings->max_output);
    /* An instance is read or committed whole, and may take more room saved than it does in memory. */
    tenant->data_traffic.limit = MIN_DATA_TRAFFIC + settings->max_module_size + 2 * settings->memory;
}

bool tenant_check_active(const struct tenant *tenant, struct fault *fault)
{
    if (tenant->is_deleted)
        return fault_set(fault, FAULT_NOT_FOUND, "tenant \"%s\" has been deleted", tenant->name);
    if (tenant->is_disabled)
        return fault_set(fault, FAULT_PRECONDITION,
                         "tenant \"%s\" is disabled: the configuration file does not declare it", tenant->name);
    if (tenant->spec.is_suspended)
        return fault_set(fault, FAULT_PRECONDITION, "tenant \"%s\" is suspended", tenant->name);
    return true;
}

struct module_entry *tenant_find_module(const struct tenant *tenant, const char *name, struct fault *fault)
{
    struct module_entry *module = index_find(&tenant->declared_modules, name);
    if (!module)
        module = index_find(&tenant->stored_modules, name);
    if (!module && fault)
        fault_set(fault, FAULT_NOT_FOUND, "tenant \"%s\" has no module \"%.80s\"", tenant->name, name);
    return module;
}

size_t tenant_module_count(const struct tenant *tenant)
{
    size_t count = tenant->stored_modules.count;
    INDEX_EACH(module, &tenant->declared_modules, struct module_entry)
        count += !index_find(&tenant->stored_modules, module->name);
    return count;
}

bool tenant_check_module_undeclared(const struct tenant *tenant, const char *name, struct fault *fault)
{
    if (!index_find(&tenant->declared_modules, name))
        return true;
    return fault_set(fault, FAULT_PRECONDITION, "module \"%s\" belongs to the configuration file", name);
}

void tenant_log(struct tenant *tenant, const char *kind, const char *source, uint64_t call_id, struct bytes text)
{
    size_t size = MIN(text.size, LONGEST_LOG_TEXT);
    Tenure__V1__LogEntry entry = TENURE__V1__LOG_ENTRY__INIT;
    entry.unix_ms = time_unix_ms();
    entry.kind = (char *)kind;
    entry.source = (char *)source;
    entry.call_id = call_id;
    entry.text = field_of_bytes((struct bytes){text.data + text.size - size, size});
    journal_add(&tenant->log, &entry.base);
}
