/* ExportInstance and ImportInstance. An export is the last commit, read from the store without the worker. An import
 * is gathered here and checked by the worker, since the daemon reads no saved state. */
#include "base/text.h"
#include "config/quantity.h"
#include "daemon/base/traffic.h"
#include "daemon/service/audit.h"
#include "daemon/service/relay.h"
#include "daemon/service/services.h"
#include "daemon/store/instances.h"
#include "proto/instance_file.h"
#include "proto/message.h"

#include <stdlib.h>

#define CHUNK_SIZE (256 * KIB)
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

struct export
{
    struct data_job job;
    struct rpc *rpc;
    char name[NAME_LONGEST + 1];
    State__Instance instance;
    struct buffer head, state;
    size_t sent; /* Of the state. */
};

static void write_head(void *context, const State__Instance *instance)
{
    struct export *export = context;
    struct instance_file file = {bytes_of_string(instance->module), bytes_of_string(instance->digest),
                                 bytes_of_string(instance->stopped), instance->idle_timeout_ms,
                                 .state.size = instance->state_bytes};
    instance_file_append_head(&export->head, &file);
    export->instance = (State__Instance){.name = export->name, .state_bytes = instance->state_bytes};
}

static bool read_instance(struct store_job *job, struct ledger *ledger)
{
    struct export *export = CONTAINER_OF(job, struct export, job.base);
    buffer_free(&export->head);
    buffer_free(&export->state);
    if (!instances_find(ledger, export->name, write_head, export, &job->fault))
        return false;
    if (export->head.failed)
        return data_traffic_fail(&job->fault);
    if (export->head.size == 0)
        return fault_set(&job->fault, FAULT_NOT_FOUND, "there is no durable instance \"%s\"", export->name);
    return instances_read_state(ledger, &export->instance, &export->state, &job->fault);
}

/* `fault` is NULL after a success. */
static void end_export(struct export *export, const struct fault *fault)
{
    if (fault)
        rpc_fail(export->rpc, fault);
    else
        rpc_finish(export->rpc);
    buffer_free(&export->head);
    buffer_free(&export->state);
    budget_free(export);
}

static void send_bytes(struct rpc *rpc, struct bytes bytes)
{
    Tenure__V1__InstanceChunk chunk = TENURE__V1__INSTANCE_CHUNK__INIT;
    chunk.data = field_of_bytes(bytes);
    rpc_send(rpc, &chunk.base);
}

static void send_more(struct rpc *rpc)
{
    struct export *export = rpc->state;
    size_t size = MIN(export->state.size - export->sent, CHUNK_SIZE);
    if (size)
        send_bytes(rpc, (struct bytes){export->state.data + export->sent, size});
    export->sent += size;
    if (export->sent == export->state.size || rpc->is_abandoned)
        end_export(export, NULL);
}

static void stop_sending(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    end_export(rpc->state, NULL);
}

static void start_sending(struct data_job *job)
{
    static const struct rpc_hooks hooks = {.drained = send_more, .abandoned = stop_sending};
    struct export *export = CONTAINER_OF(job, struct export, job);
    if (data_job_fault(job)) {
        end_export(export, data_job_fault(job));
        return;
    }
    export->rpc->hooks = &hooks;
    send_bytes(export->rpc, buffer_bytes(&export->head));
    send_more(export->rpc);
}

void serve_export_instance(struct rpc *rpc, const void *message)
{
    const char *name = ((const Tenure__V1__ExportInstanceRequest *)message)->name;
    if (!check_request(rpc, "export", name))
        return;
    struct fault fault;
    struct export *export = rpc->state = data_job_new(tenant_of(rpc), sizeof *export, &fault);
    if (!export) {
        rpc_fail(rpc, &fault);
        return;
    }
    export->job.base.run = read_instance;
    export->job.finish = start_sending;
    export->rpc = rpc;
    export->head.budget = export->state.budget = &tenant_of(rpc)->data_traffic;
    TEXT_COPY(export->name, name);
    TEXT_COPY(context_of(rpc)->call.instance, name);
    batcher_submit(&daemon_of(rpc)->data.reads, &export->job);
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
