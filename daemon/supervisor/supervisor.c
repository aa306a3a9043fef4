/* Dispatches requests, and the loads of modules that they wait for, which are requests themselves. */
#include "daemon/supervisor/supervisor.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/base/log.h"

/* A call waits this long for a worker that is backing off. If the rest is longer, it is refused. */
#define LONGEST_RESTART_WAIT NS_PER_SECOND

void supervisor_init(struct supervisor *supervisor, struct loop *loop, const struct registry *registry,
                     const struct process_hooks *hooks)
{
    *supervisor = (struct supervisor){0};
    process_pool_init(&supervisor->pool, loop, hooks);
    module_cache_init(&supervisor->caching.cache, &loop->uv);
    throttle_init(&supervisor->throttle, &loop->uv);
    pressure_init(&supervisor->pressure, &supervisor->pool, registry);
}

struct process *supervisor_worker_of(struct supervisor *supervisor, struct tenant *tenant, struct fault *fault)
{
    struct process *worker = tenant->worker;
    if (worker && process_is_outdated(worker) && process_is_idle(worker))
        process_stop(worker, "was replaced");
    if (tenant->worker)
        return tenant->worker;
    worker = process_start(&supervisor->pool, tenant, fault);
    if (worker)
        pressure_lend(&supervisor->pressure, worker, 1); /* With what comes to spare, a small guest never has to ask. */
    return worker;
}

/* ---- Modules */

struct module_load {
    struct supervisor *supervisor;
    struct fetch fetch;
    struct request request;
};

/* Also when it is not loaded: requests in the worker may be waiting for it to come again. */
static void unload(struct tenant *tenant, struct module_entry *module)
{
    if (tenant->worker && module->id)
        process_send(tenant->worker, (struct worker_header){.type = WORKER_DROP, .subject = module->id},
                     (struct bytes){0});
    module->loaded_in = 0;
}

void supervisor_retire_module(struct tenant *tenant, struct module_entry *module)
{
    if (!module)
        return;
    module->is_retired = true;
    cached_file_drop(&module->cached);
    unload(tenant, module);
    module_entry_release(module);
}

void supervisor_replace_modules(struct tenant *tenant, struct index *modules, struct index *next)
{
    INDEX_EACH(old, modules, struct module_entry) {
        struct module_entry *module = index_find(next, old->name);
        if (module && strcmp(module->digest, old->digest) == 0) {
            old->created_unix_ms = old->is_declared ? old->created_unix_ms : module->created_unix_ms;
            module_entry_release(index_insert(next, old));
        } else {
            supervisor_retire_module(tenant, old);
        }
    }
    index_free(modules);
    *modules = *next;
    *next = (struct index){0};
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

static void finish_load(struct module_load *load, const struct fault *fault)
{
    struct tenant *tenant = load->fetch.tenant;
    struct module_entry *module = load->fetch.module;
    buffer_free(&load->fetch.source);
    module->is_loading = false;
    if (module->is_retired)
        unload(tenant, module);
    else if (fault)
        fail_waiters(tenant, module, *fault);
    supervisor_resume(load->supervisor, tenant);
    module_entry_release(module);
    tenant_release(tenant);
    free(load);
}

static void cache_module(struct module_load *load, struct bytes preparation)
{
    struct module_entry *module = load->fetch.module;
    struct module_bytes *source =
        module->source ? module_bytes_retain(module->source) : module_bytes_take(&load->fetch.source);
    caching_start(&load->supervisor->caching, load->fetch.tenant, module, source, preparation);
    module_bytes_release(source);
}

static void load_from_source(struct module_load *load);

static void on_loaded(struct request *request, const struct fault *fault, struct bytes body)
{
    struct module_load *load = CONTAINER_OF(request, struct module_load, request);
    struct module_entry *module = request->loads;
    if (fault && request->type == WORKER_LOAD_CACHED && !module->is_retired) {
        log_line("worker", "tenant %s: module \"%s\" did not load from the cache: %s", request->tenant->name,
                 module->name, fault->message);
        cached_file_drop(&module->cached);
        load_from_source(load);
        return;
    }
    if (!fault)
        module->loaded_in = request->worker->child.ticket;
    if (!fault && request->type == WORKER_PREPARE)
        cache_module(load, body);
    finish_load(load, fault);
}

static void submit_load(struct module_load *load, enum worker_message_type type, struct bytes source)
{
    static const struct request_hooks hooks = {.ended = on_loaded};
    load->request = (struct request){&hooks, load->fetch.tenant, type, .loads = load->fetch.module};
    supervisor_submit(load->supervisor, &load->request, source);
}

static void send_source(struct module_load *load, struct bytes source)
{
    submit_load(load, caching_load_type(&load->supervisor->caching, load->fetch.module), source);
}

static void on_fetched(struct fetch *fetch, const struct fault *fault)
{
    struct module_load *load = CONTAINER_OF(fetch, struct module_load, fetch);
    if (fault)
        finish_load(load, fault);
    else
        send_source(load, buffer_bytes(fetch->module->source ? &fetch->module->source->bytes : &fetch->source));
}

static void load_from_source(struct module_load *load)
{
    const struct module_entry *module = load->fetch.module;
    if (module->source && !module->source->is_spilled)
        send_source(load, buffer_bytes(&module->source->bytes));
    else
        fetch_start(&load->fetch, &load->supervisor->fetcher);
}

/* A module that was stored under a higher limit still runs, for as long as the daemon may hold it. */
static bool check_size(const struct tenant *tenant, const struct module_entry *module, struct fault *fault)
{
    if (module->size <= tenant->traffic.limit)
        return true;
    return fault_set(fault, FAULT_LIMIT, "it is far larger than `max_module_size` and `memory_budget` now allow");
}

/* Afterwards the requests that await the module are resumed, or fail. */
static void load_module(struct supervisor *supervisor, struct tenant *tenant, struct module_entry *module)
{
    if (module->is_loading)
        return;
    struct fault fault;
    struct module_load *load = check_size(tenant, module, &fault) ? memory_new(sizeof *load, &fault) : NULL;
    if (!load) {
        fail_waiters(tenant, module, fault);
        return;
    }
    module->is_loading = true;
    load->supervisor = supervisor;
    load->fetch = (struct fetch){tenant_retain(tenant), module_entry_retain(module), on_fetched};
    if (caching_has_sound_file(tenant, module))
        submit_load(load, WORKER_LOAD_CACHED, (struct bytes){0});
    else
        load_from_source(load);
}

static struct module_entry *find_by_id(const struct index *modules, uint64_t id)
{
    INDEX_EACH(module, modules, struct module_entry) {
        if (module->id == id)
            return module;
    }
    return NULL;
}

struct module_entry *supervisor_find_module(const struct tenant *tenant, uint64_t id)
{
    struct module_entry *module = find_by_id(&tenant->declared_modules, id);
    return module ? module : find_by_id(&tenant->stored_modules, id);
}

void supervisor_reload_module(struct supervisor *supervisor, struct tenant *tenant, uint64_t id)
{
    struct module_entry *module = supervisor_find_module(tenant, id);
    /* If it has been retired, a WORKER_DROP is on its way. */
    if (!module || !tenant->worker || module->loaded_in != tenant->worker->child.ticket)
        return;
    module->loaded_in = 0;
    load_module(supervisor, tenant, module);
}

/* ---- Requests */

static bool wait_for_restart(struct request *request, int64_t rest, struct fault *fault)
{
    if (rest > LONGEST_RESTART_WAIT)
        return fault_set(fault, FAULT_UNAVAILABLE, "the tenant's worker keeps dying; try again in %.1f s. The last %s",
                         (double)rest / NS_PER_SECOND, request->tenant->last_death);
    return request_start_waiting(request, fault);
}

static bool wait_for_module(struct supervisor *supervisor, struct request *request, struct module_entry *module,
                            struct fault *fault)
{
    if (!request_start_waiting(request, fault))
        return false;
    request->awaited = module;
    load_module(supervisor, request->tenant, module);
    return true;
}

/* Validating the modules of a reload is exempt, since the reload may be what raises the budget. */
static bool needs_memory_budget(const struct request *request)
{
    bool is_new_work =
        worker_is_load(request->type) || worker_makes_instance(request->type) || worker_is_call(request->type);
    return is_new_work && !request->tenant->is_scratch;
}

static bool dispatch(struct supervisor *supervisor, struct request *request, struct fault *fault)
{
    struct tenant *tenant = request->tenant;
    if (!tenant_check_active(tenant, fault))
        return false;
    struct module_entry *module = request->module_name ? tenant_find_module(tenant, request->module_name, fault) : NULL;
    if (request->module_name && !module)
        return false;
    if (needs_memory_budget(request) && !pressure_check(&supervisor->pressure, fault))
        return false;
    int64_t rest = tenant->worker ? 0 : tenant->restart_at - clock_now();
    if (rest > 0)
        return wait_for_restart(request, rest, fault);
    struct process *worker = supervisor_worker_of(supervisor, tenant, fault);
    if (!worker)
        return false;
    if (module && module->loaded_in != worker->child.ticket)
        return wait_for_module(supervisor, request, module, fault);
    pressure_note_use(&supervisor->pressure, worker);
    throttle_note_use(&supervisor->throttle, worker);
    return request_send(request, worker, module ? module->id : 0, fault);
}

static void dispatch_or_fail(struct supervisor *supervisor, struct request *request)
{
    struct fault fault;
    if (!dispatch(supervisor, request, &fault))
        request_end(request, &fault, (struct bytes){0});
}

/* The generic cell rate algorithm, with a burst of one second's calls. */
static bool check_rate(struct tenant *tenant, int64_t now, struct fault *fault)
{
    uint32_t rate = tenant_settings(tenant)->max_rate;
    if (!rate)
        return true;
    int64_t busy_until = MAX(tenant->calls_busy_until, now) + NS_PER_SECOND / rate;
    if (busy_until - now > NS_PER_SECOND)
        return fault_set(fault, FAULT_LIMIT, "calls come faster than the `max_rate` of %u a second", rate);
    tenant->calls_busy_until = busy_until;
    return true;
}

void supervisor_submit(struct supervisor *supervisor, struct request *request, struct bytes body)
{
    request->number = ++supervisor->last_request;
    request->submitted_at = clock_now();
    request->body = body;
    list_init(&request->link);
    struct fault fault;
    if (!worker_is_call(request->type) || check_rate(request->tenant, request->submitted_at, &fault))
        dispatch_or_fail(supervisor, request);
    else
        request_end(request, &fault, (struct bytes){0});
}

void supervisor_resume(struct supervisor *supervisor, struct tenant *tenant)
{
    struct link resumed;
    list_move(&resumed, &tenant->waiting);
    tenant->waiting_count = 0;
    tenant_retain(tenant);
    for (struct request *request; (request = LIST_FRONT(&resumed, struct request, link));) {
        list_remove(&request->link);
        request->awaited = NULL;
        dispatch_or_fail(supervisor, request);
    }
    tenant_release(tenant);
}

void supervisor_follow_tenant(struct supervisor *supervisor, struct tenant *tenant)
{
    struct fault fault;
    pressure_cap_traffic(&supervisor->pressure, tenant);
    if (tenant->worker && tenant_check_active(tenant, &fault))
        process_configure(tenant->worker);
    else if (tenant->worker)
        process_stop(tenant->worker, "was stopped with its tenant");
    tenant->restart_at = 0; /* The change may be the cure. */
    supervisor_resume(supervisor, tenant);
}
