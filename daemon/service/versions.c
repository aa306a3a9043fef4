/* ListModuleVersions, RollbackModule and DownloadModule. */
#include "base/text.h"
#include "daemon/base/traffic.h"
#include "daemon/service/change.h"
#include "daemon/service/download.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"

/* ---- Listing */

struct history {
    struct data_job job;
    struct rpc *rpc;
    char name[NAME_LONGEST + 1];
    struct buffer versions; /* Of struct version_summary. */
};

static bool read_history(struct store_job *job, struct ledger *ledger)
{
    struct history *history = CONTAINER_OF(job, struct history, job.base);
    buffer_free(&history->versions);
    history->versions.budget = &history->job.tenant->data_traffic;
    if (!versions_list(ledger->database, &(struct module_record){ledger->tenant, history->name}, &history->versions,
                       &job->fault))
        return false;
    return !history->versions.failed || data_traffic_fail(&job->fault);
}

static Tenure__V1__ModuleVersion *describe(struct arena *arena, const struct version_summary *version,
                                           const struct module_entry *current)
{
    Tenure__V1__ModuleVersion *item = REPLY_NEW(arena, module_version);
    item->digest = arena_format(arena, "%s", version->digest);
    item->size_bytes = version->size;
    item->created_unix_ms = version->created_unix_ms;
    item->instances = version->instances;
    item->current = current && strcmp(current->digest, version->digest) == 0;
    return item;
}

/* The store has a declared version only if an instance has run it. */
static const ProtobufCMessage *list_versions(struct arena *arena, const struct rpc *rpc, const void *subject)
{
    const struct history *history = subject;
    const struct version_summary *versions = (const struct version_summary *)history->versions.data;
    size_t count = history->versions.size / sizeof *versions;
    struct fault fault;
    const struct module_entry *current = tenant_find_module(tenant_of(rpc), history->name, &fault);
    if (!current && !count)
        arena_fail(arena, fault.kind, "%s", fault.message);
    Tenure__V1__ModuleVersion **items = ARENA_ARRAY(arena, Tenure__V1__ModuleVersion *, count + 1);
    bool lacks_current = current != NULL;
    for (size_t i = 0; i < count; i++) {
        items[i + 1] = describe(arena, &versions[i], current);
        lacks_current &= !items[i + 1]->current;
    }
    if (lacks_current) {
        struct version_summary declared = {.created_unix_ms = current->created_unix_ms, .size = current->size};
        TEXT_COPY(declared.digest, current->digest);
        items[0] = describe(arena, &declared, current);
    }
    Tenure__V1__ListModuleVersionsResponse *response = REPLY_NEW(arena, list_module_versions_response);
    response->versions = items + !lacks_current;
    response->n_versions = count + lacks_current;
    return &response->base;
}

static void finish_history(struct data_job *job)
{
    struct history *history = CONTAINER_OF(job, struct history, job);
    if (data_job_fault(job))
        rpc_fail(history->rpc, data_job_fault(job));
    else
        reply_with(history->rpc, list_versions, history);
    buffer_free(&history->versions);
    budget_free(history);
}

void serve_list_module_versions(struct rpc *rpc, const void *message)
{
    const char *name = ((const Tenure__V1__ListModuleVersionsRequest *)message)->name;
    struct data *data = &daemon_of(rpc)->data;
    struct fault fault;
    struct history *history = NULL;
    if (name_check("module", name, &fault) && data_require_store(data, tenant_of(rpc), &fault))
        history = data_job_new(tenant_of(rpc), sizeof *history, &fault);
    if (!history) {
        rpc_fail(rpc, &fault);
        return;
    }
    history->job.base.run = read_history;
    history->job.finish = finish_history;
    history->rpc = rpc;
    TEXT_COPY(history->name, name);
    data_submit(data, &history->job, STORE_QUEUE_READS);
}

/* ---- Rolling back */

static bool check_request(const Tenure__V1__ModuleVersionRequest *request, struct fault *fault)
{
    size_t size = strlen(request->digest);
    if (size >= DIGEST_SIZE || strspn(request->digest, "0123456789abcdef") != size)
        return fault_set(fault, FAULT_ARGUMENT, "a digest is up to %d hexadecimal digits in lower case",
                         DIGEST_SIZE - 1);
    return name_check("module", request->name, fault);
}

struct rollback {
    struct change change;
    struct tenant *tenant;
    struct module_entry *module; /* As it is to be. Its digest starts as the client gave it. */
};

static struct rollback *rollback_of(struct work *work)
{
    return CONTAINER_OF(work, struct rollback, change.work);
}

static bool check_rollback(struct work *work)
{
    const struct rollback *rollback = rollback_of(work);
    return tenant_check_active(rollback->tenant, &work->fault) &&
           tenant_find_module(rollback->tenant, rollback->module->name, &work->fault) &&
           tenant_check_module_undeclared(rollback->tenant, rollback->module->name, &work->fault);
}

static bool store_rollback(struct work *work)
{
    struct rollback *rollback = rollback_of(work);
    struct module_entry *module = rollback->module;
    struct module_record record = module_entry_record(module, rollback->tenant->name);
    struct version_summary version;
    if (!store_roll_back_module(rollback->change.daemon->store, &record, &version, &work->fault))
        return false;
    TEXT_COPY(module->digest, version.digest);
    module->created_unix_ms = version.created_unix_ms;
    module->size = version.size;
    module->files_size = version.files_size;
    return true;
}

static void finish_rollback(struct work *work, bool succeeded)
{
    struct rollback *rollback = rollback_of(work);
    struct module_entry *module = rollback->module;
    if (!succeeded) {
        module_entry_release(module);
        change_end(&rollback->change, false);
        return;
    }
    supervisor_retire_module(rollback->tenant, index_insert(&rollback->tenant->stored_modules, module));
    change_add_to_act(&rollback->change, ", to digest %s", module->digest);
    Tenure__V1__CompileResponse response = TENURE__V1__COMPILE_RESPONSE__INIT;
    response.name = module->name;
    response.digest = module->digest;
    response.size_bytes = module->size;
    rpc_reply(change_end(&rollback->change, true), &response.base);
}

void serve_rollback_module(struct rpc *rpc, const void *message)
{
    static const struct work_steps steps = {check_rollback, store_rollback, finish_rollback};
    const Tenure__V1__ModuleVersionRequest *request = message;
    struct rollback *rollback = change_new(rpc, sizeof *rollback, "roll back module \"%.80s\" of tenant %s",
                                           request->name, tenant_of(rpc)->name);
    if (!rollback)
        return;
    struct fault *fault = &rollback->change.work.fault;
    rollback->tenant = tenant_of(rpc);
    rollback->module = check_request(request, fault) ? module_entry_new(request->name, fault) : NULL;
    if (!rollback->module) {
        change_end(&rollback->change, false);
        return;
    }
    TEXT_COPY(rollback->module->digest, request->digest);
    change_submit(&rollback->change, &steps);
}

/* ---- Downloading */

struct module_download {
    struct download download;
    char name[NAME_LONGEST + 1], digest[DIGEST_SIZE];
    struct module_entry *current; /* Held, if that is the version wanted. */
    uint64_t files_size;
};

static struct module_download *module_download_of(struct download *download)
{
    return CONTAINER_OF(download, struct module_download, download);
}

static bool read_version(struct download *download, struct ledger *ledger, struct fault *fault)
{
    struct module_download *wanted = module_download_of(download);
    struct module_record record = {ledger->tenant, wanted->name, wanted->digest};
    struct version_summary version;
    if (!wanted->current) {
        if (!versions_choose(ledger->database, &record, &version, fault))
            return false;
        TEXT_COPY(wanted->digest, version.digest);
    }
    if (!module_read_version(wanted->current, ledger->database, &record, &download->content, fault))
        return false;
    wanted->files_size = record.files_size;
    return true;
}

static void send_version(struct download *download, struct bytes chunk)
{
    struct module_download *wanted = module_download_of(download);
    size_t source_size = download->content.size - wanted->files_size;
    size_t split = MIN(chunk.size, source_size - MIN(source_size, download->sent));
    Tenure__V1__ModuleChunk message = TENURE__V1__MODULE_CHUNK__INIT;
    message.digest = download->sent ? "" : wanted->digest;
    message.source = field_of_bytes((struct bytes){chunk.data, split});
    message.files = field_of_bytes((struct bytes){chunk.data + split, chunk.size - split});
    rpc_send(download->rpc, &message.base);
}

static void release_version(struct download *download)
{
    module_entry_release(module_download_of(download)->current);
}

void serve_download_module(struct rpc *rpc, const void *message)
{
    static const struct download_hooks hooks = {read_version, send_version, release_version};
    const Tenure__V1__ModuleVersionRequest *request = message;
    struct fault fault;
    bool is_valid = check_request(request, &fault);
    struct module_entry *current = is_valid ? tenant_find_module(tenant_of(rpc), request->name, &fault) : NULL;
    if (!is_valid || (!current && !*request->digest)) {
        rpc_fail(rpc, &fault);
        return;
    }
    struct module_download *wanted = download_new(rpc, sizeof *wanted, &hooks);
    if (!wanted)
        return;
    bool wants_current = current && strncmp(current->digest, request->digest, strlen(request->digest)) == 0;
    if (wants_current)
        wanted->current = module_entry_retain(current);
    TEXT_COPY(wanted->name, request->name);
    TEXT_COPY(wanted->digest, wants_current ? current->digest : request->digest);
    download_start(&wanted->download);
}
