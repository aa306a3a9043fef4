/* ExportInstance and ImportInstance. An export is the last commit, read from the store without the worker. An import
 * is gathered here and checked by the worker, since the daemon reads no saved state. */
#include "base/text.h"
#include "config/quantity.h"
#include "daemon/base/traffic.h"
#include "daemon/service/audit.h"
#include "daemon/service/download.h"
#include "daemon/service/relay.h"
#include "daemon/service/services.h"
#include "daemon/store/instances.h"
#include "proto/instance_file.h"
#include "proto/message.h"

#include <stdlib.h>

#define LARGEST_IMPORT (4 * GIB - MIB)

static bool check_request(struct rpc *rpc, const char *verb, const char *name)
{
    struct fault fault;
    if (!name_check("instance", name, &fault)) {
        rpc_fail(rpc, &fault);
        return false;
    }
    if (!daemon_keeps_instances(daemon_of(rpc))) {
        rpc_failf(rpc, FAULT_PRECONDITION, "this daemon keeps no durable instances");
        return false;
    }
    struct actor actor = audit_actor_of(rpc);
    audit_act(&actor, NULL, "ask to %s instance %s of tenant %s", verb, name, tenant_of(rpc)->name);
    return true;
}

/* ---- Export */

struct instance_export {
    struct download download;
    char name[NAME_LONGEST + 1];
    State__Instance instance;
};

static void write_head(void *context, const State__Instance *instance)
{
    struct instance_export *export = context;
    struct instance_file file = {bytes_of_string(instance->module), bytes_of_string(instance->digest),
                                 bytes_of_string(instance->stopped), instance->idle_timeout_ms,
                                 .state.size = instance->state_bytes};
    instance_file_append_head(&export->download.content, &file);
    export->instance = (State__Instance){.name = export->name, .state_bytes = instance->state_bytes};
}

static bool read_instance(struct download *download, struct ledger *ledger, struct fault *fault)
{
    struct instance_export *export = CONTAINER_OF(download, struct instance_export, download);
    export->instance.name = NULL;
    if (!instances_find(ledger, export->name, write_head, export, fault))
        return false;
    if (!export->instance.name)
        return fault_set(fault, FAULT_NOT_FOUND, "there is no durable instance \"%s\"", export->name);
    return instances_read_state(ledger, &export->instance, &download->content, fault);
}

static void send_chunk(struct download *download, struct bytes bytes)
{
    Tenure__V1__InstanceChunk chunk = TENURE__V1__INSTANCE_CHUNK__INIT;
    chunk.data = field_of_bytes(bytes);
    rpc_send(download->rpc, &chunk.base);
}

void serve_export_instance(struct rpc *rpc, const void *message)
{
    static const struct download_hooks hooks = {read_instance, send_chunk};
    const char *name = ((const Tenure__V1__ExportInstanceRequest *)message)->name;
    struct instance_export *export =
        check_request(rpc, "export", name) ? download_new(rpc, sizeof *export, &hooks) : NULL;
    if (!export)
        return;
    TEXT_COPY(export->name, name);
    TEXT_COPY(context_of(rpc)->call.instance, name);
    download_start(&export->download);
}

/* ---- Import */

struct import {
    struct relay relay;
    struct buffer body; /* Of the request to the worker. */
};

static void fail_import(struct rpc *rpc, const struct fault *fault)
{
    struct import *import = rpc->state;
    buffer_free(&import->body);
    rpc->held = 0;
    relay_on_ended(&import->relay.request, fault, (struct bytes){0});
}

static bool gather(struct rpc *rpc, const Tenure__V1__InstanceChunk *chunk)
{
    struct buffer *body = &((struct import *)rpc->state)->body;
    uint64_t largest = MIN(tenant_settings(tenant_of(rpc))->memory, LARGEST_IMPORT);
    struct fault fault;
    if (body->size + chunk->data.len > largest) {
        fault_set(&fault, FAULT_LIMIT, "the file is larger than the %s that `memory` allows",
                  quantity_format(QUANTITY_SIZE, largest).text);
    } else {
        buffer_append(body, chunk->data.data, chunk->data.len);
        rpc->held = body->size;
        if (!body->failed)
            return true;
        data_traffic_fail(&fault);
    }
    fail_import(rpc, &fault);
    return false;
}

static void on_chunk(struct rpc *rpc, const void *message)
{
    gather(rpc, message);
}

static void stop_gathering(struct rpc *rpc, enum fault_kind cause)
{
    struct fault fault;
    fault_set(&fault, cause, "the upload was cut off");
    fail_import(rpc, &fault);
}

static void on_gathered(struct rpc *rpc)
{
    struct import *import = rpc->state;
    rpc->held = 0;
    relay_submit_body(&import->relay, import->body);
}

void serve_import_instance(struct rpc *rpc, const void *message)
{
    static const struct rpc_hooks hooks = {
        .message = on_chunk, .half_closed = on_gathered, .abandoned = stop_gathering};
    const Tenure__V1__InstanceChunk *first = message;
    struct import *import = check_request(rpc, "import", first->name)
                                ? relay_new_for_instance(rpc, sizeof *import, WORKER_IMPORT_INSTANCE, first->name)
                                : NULL;
    if (!import)
        return;
    context_of(rpc)->call.request = NULL;
    import->body.budget = &tenant_of(rpc)->data_traffic;
    buffer_append(&import->body, first->name, strlen(first->name) + 1);
    if (!gather(rpc, first))
        return;
    rpc->hooks = &hooks;
    rpc->is_gathering = true;
}
