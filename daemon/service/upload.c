/* Compile and CompileStream. An upload is gathered, hashed, validated by the tenant's worker, stored, and only then
 * given its name. */
#include "base/memory.h"
#include "daemon/service/change.h"
#include "daemon/service/pieces.h"
#include "daemon/service/services.h"
#include "daemon/store/store.h"
#include "daemon/supervisor/loader.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/request.h"

struct upload {
    struct change change;
    struct request request;
    struct tenant *tenant;
    struct module_entry *module;
    struct pieces source;
};

static struct upload *upload_of(struct job *job)
{
    return CONTAINER_OF(job, struct upload, change.job);
}

static void fail(struct upload *upload)
{
    pieces_free(&upload->source);
    loader_retire(upload->tenant, upload->module);
    change_end(&upload->change, false);
}

static bool check_wanted(struct job *job)
{
    return !upload_of(job)->change.rpc->is_abandoned || fault_set(&job->fault, FAULT_CANCELLED, "the client has left");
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
    return total <= settings->max_storage ||
           fault_set(fault, FAULT_LIMIT, "the tenant's modules would be %zu bytes, and `max_storage` is %zu",
                     (size_t)total, (size_t)settings->max_storage);
}

/* ---- Storing */

static bool prepare_to_store(struct job *job)
{
    struct upload *upload = upload_of(job);
    return check_wanted(job) && check_room(upload, &job->fault) &&
           index_reserve(&upload->tenant->stored_modules, 1, &job->fault);
}

/* Without a store, the module keeps its source, which is no longer charged as traffic. */
static bool keep_source(struct job *job)
{
    struct upload *upload = upload_of(job);
    struct store *store = upload->change.daemon->store;
    struct bytes source = pieces_bytes(&upload->source);
    if (store)
        return store_put_module(store, upload->tenant->name, upload->module, source, &job->fault);
    upload->module->source = module_source_new(&job->fault);
    return (upload->module->source && pieces_hand_over(&upload->source, &upload->module->source->bytes)) ||
           memory_fail(&job->fault);
}

static void install(struct job *job, bool succeeded)
{
    struct upload *upload = upload_of(job);
    struct module_entry *module = upload->module;
    if (!succeeded) {
        fail(upload);
        return;
    }
    pieces_free(&upload->source);
    loader_retire(upload->tenant, index_insert(&upload->tenant->stored_modules, module));
    Tenure__V1__CompileResponse response = TENURE__V1__COMPILE_RESPONSE__INIT;
    response.name = module->name;
    response.digest = module->digest;
    response.size_bytes = module->size;
    rpc_reply(change_end(&upload->change, true), &response.base);
}

/* ---- Validating */

static void on_validated(struct request *request, const struct fault *fault, struct bytes body)
{
    static const struct job_steps storing = {prepare_to_store, keep_source, install};
    (void)body;
    struct upload *upload = CONTAINER_OF(request, struct upload, request);
    rpc_stop_listening(upload->change.rpc);
    if (fault) {
        upload->change.job.fault = *fault;
        fail(upload);
        return;
    }
    upload->module->loaded_in = request->worker->ticket;
    change_submit(&upload->change, &storing);
}

static void stop_validating(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    request_withdraw(&((struct upload *)rpc->state)->request, WORKER_ABANDON);
}

static void validate(struct job *job, bool succeeded)
{
    static const struct request_hooks request_hooks = {.ended = on_validated};
    static const struct rpc_hooks rpc_hooks = {.abandoned = stop_validating};
    struct upload *upload = upload_of(job);
    struct rpc *rpc = upload->change.rpc;
    if (!succeeded || !check_wanted(job)) {
        fail(upload);
        return;
    }
    change_add_to_act(&upload->change, ", digest %s", upload->module->digest);
    upload->module->size = upload->source.size;
    upload->request =
        (struct request){&request_hooks, upload->tenant, WORKER_LOAD, .loads = upload->module, .origin = rpc};
    rpc->hooks = &rpc_hooks;
    request_submit(&upload->request, pieces_bytes(&upload->source));
}

/* ---- Gathering and hashing */

static bool prepare_to_hash(struct job *job)
{
    return check_wanted(job) && check_room(upload_of(job), &job->fault);
}

static bool hash(struct job *job)
{
    struct upload *upload = upload_of(job);
    if (!pieces_join(&upload->source, &job->fault))
        return false;
    digest_of(pieces_bytes(&upload->source), upload->module->digest);
    return true;
}

static void on_gathered(struct rpc *rpc)
{
    static const struct job_steps hashing = {prepare_to_hash, hash, validate};
    struct upload *upload = rpc->state;
    rpc_stop_listening(rpc);
    lane_submit(rpc->tenant->lane, &upload->change.job, &hashing);
}

static bool gather(struct upload *upload, const Tenure__V1__CompileRequest *request)
{
    struct pieces *source = &upload->source;
    struct fault *fault = &upload->change.job.fault;
    uint64_t largest = tenant_settings(upload->tenant)->max_module_size;
    if (*request->name && strcmp(request->name, upload->module->name) != 0)
        return fault_set(fault, FAULT_ARGUMENT, "the messages of one upload name different modules");
    if (source->size + request->source.len > largest)
        return fault_set(fault, FAULT_LIMIT, "the module is larger than `max_module_size`, %zu bytes", (size_t)largest);
    return pieces_add(source, rpc_take_request(upload->change.rpc), fault);
}

static void on_message(struct rpc *rpc, const void *message)
{
    if (!gather(rpc->state, message))
        fail(rpc->state);
}

static void stop_gathering(struct rpc *rpc, enum fault_kind cause)
{
    struct upload *upload = rpc->state;
    fault_set(&upload->change.job.fault, cause, "the client has left");
    fail(upload);
}

static bool begin(struct rpc *rpc, const Tenure__V1__CompileRequest *request)
{
    struct upload *upload =
        change_new(rpc, sizeof *upload, "compile module \"%.80s\" of tenant %s", request->name, rpc->tenant->name);
    if (!upload)
        return false;
    struct fault *fault = &upload->change.job.fault;
    upload->tenant = rpc->tenant;
    pieces_init(&upload->source, &rpc->tenant->traffic);
    if (name_check("module", request->name, fault))
        upload->module = module_entry_new(request->name, fault);
    if (upload->module && check_room(upload, fault) && gather(upload, request))
        return true;
    fail(upload);
    return false;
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
    if (begin(rpc, message))
        rpc->hooks = &hooks;
}
