/* Compile and CompileStream. An upload is gathered, hashed, validated by the tenant's worker, stored, and only then
 * given its name. */
#include "base/memory.h"
#include "base/text.h"
#include "daemon/service/change.h"
#include "daemon/service/chunks.h"
#include "daemon/service/services.h"
#include "daemon/supervisor/supervisor.h"

struct upload {
    struct change change;
    struct request request;
    struct tenant *tenant;
    struct module_entry *module;
    struct chunks source;
    struct buffer preparation; /* The worker's. */
    struct module_bytes *to_cache;
};

static struct upload *upload_of(struct work *work)
{
    return CONTAINER_OF(work, struct upload, change.work);
}

static void free_source(struct upload *upload)
{
    chunks_free(&upload->source);
    buffer_free(&upload->preparation);
    module_bytes_release(upload->to_cache);
    upload->change.rpc->held = 0;
}

static void fail(struct upload *upload)
{
    free_source(upload);
    supervisor_retire_module(upload->tenant, upload->module);
    change_end(&upload->change, false);
}

static bool check_wanted(struct work *work)
{
    if (!upload_of(work)->change.rpc->is_abandoned)
        return true;
    return fault_set(&work->fault, FAULT_CANCELLED, "the client has left");
}

static bool check_room(const struct upload *upload, struct fault *fault)
{
    const struct tenant *tenant = upload->tenant;
    const struct settings *settings = tenant_settings(tenant);
    const char *name = upload->module->name;
    uint64_t total = upload->source.size;
    INDEX_EACH(module, &tenant->stored_modules, struct module_entry)
        total += strcmp(module->name, name) != 0 ? module->size : 0;
    if (!tenant_check_active(tenant, fault) || !tenant_check_module_undeclared(tenant, name, fault))
        return false;
    if (!tenant_find_module(tenant, name, NULL) && tenant_module_count(tenant) >= settings->max_modules)
        return fault_set(fault, FAULT_LIMIT, "the tenant has its `max_modules` of %u", settings->max_modules);
    if (total <= settings->max_storage)
        return true;
    return fault_set(fault, FAULT_LIMIT, "the tenant's modules would be %zu bytes, and `max_storage` is %zu",
                     (size_t)total, (size_t)settings->max_storage);
}

/* ---- Storing */

static bool prepare_to_store(struct work *work)
{
    struct upload *upload = upload_of(work);
    if (!check_wanted(work) || !check_room(upload, &work->fault))
        return false;
    return index_reserve(&upload->tenant->stored_modules, 1, &work->fault);
}

/* Without a store, the module keeps its source, which is no longer charged as traffic. */
static bool keep_source(struct work *work)
{
    struct upload *upload = upload_of(work);
    struct store *store = upload->change.daemon->store;
    struct bytes source = chunks_bytes(&upload->source);
    struct module_entry *module = upload->module;
    struct module_record record = module_entry_record(module, upload->tenant->name);
    if (!store) {
        module->source = chunks_take(&upload->source);
        return module->source || memory_fail(&work->fault);
    }
    if (!store_put_module(store, &record, source, tenant_settings(upload->tenant)->max_storage, &work->fault))
        return false;
    upload->to_cache = upload->preparation.size ? chunks_take(&upload->source) : NULL;
    return true;
}

static void install(struct work *work, bool succeeded)
{
    struct upload *upload = upload_of(work);
    struct module_entry *module = upload->module;
    if (!succeeded) {
        fail(upload);
        return;
    }
    caching_start(&upload->change.daemon->supervisor.caching, upload->tenant, module, upload->to_cache,
                  buffer_bytes(&upload->preparation));
    free_source(upload);
    supervisor_retire_module(upload->tenant, index_insert(&upload->tenant->stored_modules, module));
    Tenure__V1__CompileResponse response = TENURE__V1__COMPILE_RESPONSE__INIT;
    response.name = module->name;
    response.digest = module->digest;
    response.size_bytes = module->size;
    rpc_reply(change_end(&upload->change, true), &response.base);
}

/* ---- Validating */

static void on_validated(struct request *request, const struct fault *fault, struct bytes body)
{
    static const struct work_steps storing = {prepare_to_store, keep_source, install};
    struct upload *upload = CONTAINER_OF(request, struct upload, request);
    rpc_stop_listening(upload->change.rpc);
    context_of(upload->change.rpc)->call.request = NULL;
    if (fault) {
        upload->change.work.fault = *fault;
        fail(upload);
        return;
    }
    upload->module->loaded_in = request->worker->child.ticket;
    upload->preparation.budget = &upload->tenant->traffic;
    if (request->type == WORKER_PREPARE)
        buffer_append(&upload->preparation, body.data, body.size);
    change_submit(&upload->change, &storing);
}

static void stop_validating(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    request_withdraw(&((struct upload *)rpc->state)->request, WORKER_ABANDON);
}

static void validate(struct work *work, bool succeeded)
{
    static const struct request_hooks request_hooks = {.ended = on_validated};
    static const struct rpc_hooks rpc_hooks = {.abandoned = stop_validating};
    struct upload *upload = upload_of(work);
    struct rpc *rpc = upload->change.rpc;
    if (!succeeded || !check_wanted(work)) {
        fail(upload);
        return;
    }
    change_add_to_act(&upload->change, ", digest %s", upload->module->digest);
    upload->module->size = upload->source.size;
    upload->module->files_size = upload->source.files_size;
    enum worker_message_type type = caching_load_type(&daemon_of(rpc)->supervisor.caching, upload->module);
    upload->request =
        (struct request){&request_hooks, upload->tenant, type, .loads = upload->module, .is_from_client = true};
    context_of(rpc)->call.request = &upload->request;
    rpc->hooks = &rpc_hooks;
    supervisor_submit(&daemon_of(rpc)->supervisor, &upload->request, chunks_bytes(&upload->source));
}

/* ---- Gathering and hashing */

static bool prepare_to_hash(struct work *work)
{
    return check_wanted(work) && check_room(upload_of(work), &work->fault);
}

static bool hash(struct work *work)
{
    struct upload *upload = upload_of(work);
    if (!chunks_join(&upload->source, &work->fault))
        return false;
    digest_of(chunks_bytes(&upload->source), upload->module->digest);
    return true;
}

static void on_gathered(struct rpc *rpc)
{
    static const struct work_steps hashing = {prepare_to_hash, hash, validate};
    struct upload *upload = rpc->state;
    rpc_stop_listening(rpc);
    work_queue_submit(tenant_of(rpc)->queue, &upload->change.work, &hashing);
}

static bool gather(struct upload *upload, const Tenure__V1__CompileRequest *request)
{
    struct chunks *source = &upload->source;
    struct fault *fault = &upload->change.work.fault;
    uint64_t largest = tenant_settings(upload->tenant)->max_module_size;
    if (*request->name && strcmp(request->name, upload->module->name) != 0)
        return fault_set(fault, FAULT_ARGUMENT, "the messages of one upload name different modules");
    size_t added = request->source.len + request->files.len;
    if (source->size + added > largest)
        return fault_set(fault, FAULT_LIMIT, "the module%s is larger than `max_module_size`, %zu bytes",
                         source->files_size || request->files.len ? " with its files" : "", (size_t)largest);
    upload->change.rpc->held += added;
    return chunks_add(source, rpc_take_request(upload->change.rpc), fault);
}

static void on_message(struct rpc *rpc, const void *message)
{
    if (!gather(rpc->state, message))
        fail(rpc->state);
}

static void stop_gathering(struct rpc *rpc, enum fault_kind cause)
{
    struct upload *upload = rpc->state;
    fault_set(&upload->change.work.fault, cause, "the upload was cut off");
    fail(upload);
}

static bool begin(struct rpc *rpc, const Tenure__V1__CompileRequest *request)
{
    struct upload *upload =
        change_new(rpc, sizeof *upload, "compile module \"%.80s\" of tenant %s", request->name, tenant_of(rpc)->name);
    if (!upload)
        return false;
    struct fault *fault = &upload->change.work.fault;
    upload->tenant = tenant_of(rpc);
    chunks_init(&upload->source, &tenant_of(rpc)->traffic);
    if (name_check("module", request->name, fault))
        upload->module = module_entry_new(request->name, fault);
    TEXT_COPY(context_of(rpc)->call.module, request->name);
    bool ok = upload->module && check_room(upload, fault);
    if (ok)
        ok = gather(upload, request);
    if (!ok)
        fail(upload);
    return ok;
}

void serve_compile(struct rpc *rpc, const void *message)
{
    if (begin(rpc, message))
        on_gathered(rpc);
}

void serve_compile_stream(struct rpc *rpc, const void *message)
{
    static const struct rpc_hooks hooks = {
        .message = on_message, .half_closed = on_gathered, .abandoned = stop_gathering};
    if (!begin(rpc, message))
        return;
    rpc->hooks = &hooks;
    rpc->is_gathering = true;
}
