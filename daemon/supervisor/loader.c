/* Brings modules to workers, and takes them away. */
#include "daemon/supervisor/loader.h"

#include "base/memory.h"
#include "daemon/daemon.h"
#include "daemon/store/store.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/request.h"

struct load {
    struct job job;
    struct link turn; /* In its tenant's list, until its source has been read. */
    struct request request;
    struct tenant *tenant;
    struct module_entry *module;
    struct store *store;
    struct buffer fetched;
};

/* Also when it is not loaded: requests in the worker may be waiting for it to come again. */
static void unload(struct tenant *tenant, struct module_entry *module)
{
    if (tenant->worker && module->id)
        process_send(tenant->worker, (struct worker_header){.type = WORKER_DROP, .subject = module->id},
                     (struct bytes){0});
    module->loaded_in = 0;
}

void loader_retire(struct tenant *tenant, struct module_entry *module)
{
    if (!module)
        return;
    module->is_retired = true;
    unload(tenant, module);
    module_entry_release(module);
}

static void fail_waiters(struct tenant *tenant, struct module_entry *module, struct fault fault)
{
    unload(tenant, module);
    /* Whatever became of the load, the calls behind it never began. */
    if (fault.kind == FAULT_INTERNAL)
        fault.kind = FAULT_UNAVAILABLE;
    fault_prefix(&fault, "cannot load module \"%s\": ", module->name);
    requests_fail_awaiting(tenant, module, &fault);
}

static void finish(struct load *load, const struct fault *fault)
{
    struct tenant *tenant = load->tenant;
    struct module_entry *module = load->module;
    buffer_free(&load->fetched);
    module->is_loading = false;
    if (module->is_retired)
        unload(tenant, module);
    else if (fault)
        fail_waiters(tenant, module, *fault);
    requests_resume(tenant);
    module_entry_release(module);
    tenant_release(tenant);
    free(load);
}

static void on_loaded(struct request *request, const struct fault *fault, struct bytes body)
{
    (void)body;
    struct load *load = CONTAINER_OF(request, struct load, request);
    if (!fault)
        load->module->loaded_in = request->worker->ticket;
    finish(load, fault);
}

static void send_source(struct load *load, struct bytes source)
{
    static const struct request_hooks hooks = {.ended = on_loaded};
    load->request = (struct request){&hooks, load->tenant, WORKER_LOAD, .loads = load->module};
    request_submit(&load->request, source);
}

static bool fetch(struct job *job)
{
    struct load *load = CONTAINER_OF(job, struct load, job);
    return store_read_source(load->store, load->tenant->name, load->module, &load->fetched, &job->fault);
}

static void report_failed_fetch(struct job *job, bool unused)
{
    (void)unused;
    finish(CONTAINER_OF(job, struct load, job), &job->fault);
}

static void on_fetched(struct job *job, bool succeeded);

/* A tenant's loads enter the lane one at a time, so that a pile of them does not hold up the others' first calls. */
static void fetch_next(struct tenant *tenant)
{
    static const struct job_steps fetching = {.work = fetch, .finish = on_fetched};
    struct load *next = LIST_FRONT(&tenant->fetches, struct load, turn);
    if (next)
        lane_submit(&tenant->daemon->reads, &next->job, &fetching);
}

/* The row may be gone because a change has just replaced it. Once that has finished, the module is retired. */
static void on_fetched(struct job *job, bool succeeded)
{
    static const struct job_steps after_changes = {.finish = report_failed_fetch};
    struct load *load = CONTAINER_OF(job, struct load, job);
    list_remove(&load->turn);
    fetch_next(load->tenant);
    if (succeeded)
        send_source(load, buffer_bytes(&load->fetched));
    else
        lane_submit(&load->tenant->daemon->changes, job, &after_changes);
}

/* A module that was stored under a higher limit still runs, for as long as the daemon may hold it. */
static bool check_size(const struct tenant *tenant, const struct module_entry *module, struct fault *fault)
{
    return module->size <= tenant->traffic.limit ||
           fault_set(fault, FAULT_LIMIT, "it is far larger than `max_module_size` now is");
}

void loader_load(struct tenant *tenant, struct module_entry *module)
{
    if (module->is_loading)
        return;
    struct fault fault;
    struct load *load = check_size(tenant, module, &fault) ? memory_new(sizeof *load, &fault) : NULL;
    if (!load) {
        fail_waiters(tenant, module, fault);
        return;
    }
    module->is_loading = true;
    load->tenant = tenant_retain(tenant);
    load->module = module_entry_retain(module);
    load->store = tenant->daemon->store;
    load->fetched.budget = &tenant->traffic;
    if (module->source) {
        send_source(load, buffer_bytes(&module->source->bytes));
        return;
    }
    bool is_first = list_is_empty(&tenant->fetches);
    list_append(&tenant->fetches, &load->turn);
    if (is_first)
        fetch_next(tenant);
}

static struct module_entry *find_by_id(const struct index *modules, uint64_t id)
{
    INDEX_EACH(module, modules, struct module_entry) {
        if (module->id == id)
            return module;
    }
    return NULL;
}

void loader_reload(struct tenant *tenant, uint64_t id)
{
    struct module_entry *module = find_by_id(&tenant->declared_modules, id);
    if (!module)
        module = find_by_id(&tenant->stored_modules, id);
    /* If it has been retired, a WORKER_DROP is on its way. */
    if (!module || !tenant->worker || module->loaded_in != tenant->worker->ticket)
        return;
    module->loaded_in = 0;
    loader_load(tenant, module);
}
