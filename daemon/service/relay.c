/* Execute, and the other RPCs that are one request to a worker and one reply. */
#include "daemon/service/relay.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/service/services.h"
#include "proto/message.h"

/* The same in ExecuteResponse and CreateInstanceResponse. */
enum { STDERR_FIELD = 3 };
/* A key and a varint. */
enum { ID_FIELD_SIZE = 11 };

/* ---- Ending */

static bool is_call(const struct relay *relay)
{
    return worker_is_call(relay->request.type);
}

static bool runs_guest(const struct relay *relay)
{
    return is_call(relay) || worker_makes_instance(relay->request.type);
}

void relay_log(struct relay *relay, const char *kind, struct bytes text)
{
    call_log(relay->request.call, relay->request.tenant, kind, text);
}

static void pass_on_failure(struct relay *relay, enum fault_kind outcome, const struct fault *fault, struct bytes body)
{
    struct fault ignored;
    Tenure__V1__Fault *details = body.size ? message_decode(&tenure__v1__fault__descriptor, body, &ignored) : NULL;
    if (details && relay->request.type != WORKER_EXECUTE_STREAM)
        relay_log(relay, "stderr", bytes_of_field(details->stderr));
    if (runs_guest(relay))
        relay_log(relay, fault_kind_name(outcome), bytes_of_string(fault->message));
    Tenure__V1__Fault named = details ? *details : (Tenure__V1__Fault)TENURE__V1__FAULT__INIT;
    named.call_id = relay->request.call->id;
    rpc_fail_with_details(relay->rpc, fault, &named);
    message_free(details);
}

static void pass_on_reply(struct relay *relay, struct bytes body)
{
    if (runs_guest(relay))
        relay_log(relay, "stderr", message_peek(body, STDERR_FIELD));
    /* Encoded messages of one type can be joined, and the later value of a field counts. */
    uint8_t id[ID_FIELD_SIZE];
    Tenure__V1__ExecuteResponse addition = TENURE__V1__EXECUTE_RESPONSE__INIT;
    addition.call_id = relay->request.call->id;
    size_t id_size = is_call(relay) ? protobuf_c_message_pack(&addition.base, id) : 0;
    rpc_send_joined(relay->rpc, body, (struct bytes){id, id_size});
    rpc_finish(relay->rpc);
}

/* A worker is not told why a call is abandoned, and the one that is stopped with its tenant has done nothing wrong. */
static enum fault_kind outcome_of(const struct relay *relay, const struct fault *fault)
{
    const struct process *worker = relay->request.worker;
    bool was_ended_for_it = fault->kind == FAULT_CANCELLED || (worker && worker->was_stopped);
    return relay->abandoned_for && was_ended_for_it ? relay->abandoned_for : fault->kind;
}

void relay_on_ended(struct request *request, const struct fault *fault, struct bytes body)
{
    struct relay *relay = CONTAINER_OF(request, struct relay, request);
    enum fault_kind outcome = fault ? outcome_of(relay, fault) : FAULT_NONE;
    if (is_call(relay))
        call_count(request, outcome);
    context_of(relay->rpc)->call.request = NULL;
    if (fault)
        pass_on_failure(relay, outcome, fault, body);
    else
        pass_on_reply(relay, body);
    free(relay);
}

void relay_on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    struct relay *relay = rpc->state;
    relay->abandoned_for = cause;
    request_withdraw(&relay->request, WORKER_ABANDON);
}

/* ---- Starting */

static bool check_name(struct rpc *rpc, const char *what, const char *name)
{
    struct fault fault;
    bool is_valid = name_check(what, name, &fault);
    if (!is_valid)
        rpc_fail(rpc, &fault);
    return is_valid;
}

static const struct rpc_hooks relay_hooks = {.abandoned = relay_on_abandoned};

/* `module` may be NULL. */
static struct relay *allocate_relay(struct rpc *rpc, size_t size, enum worker_message_type type, const char *module)
{
    static const struct request_hooks request_hooks = {.ended = relay_on_ended};
    if (module && !check_name(rpc, "module", module))
        return NULL;
    struct fault fault;
    struct relay *relay = rpc->state = memory_new(size, &fault);
    if (!relay) {
        rpc_fail(rpc, &fault);
        return NULL;
    }
    relay->rpc = rpc;
    relay->request =
        (struct request){.hooks = &request_hooks, .tenant = tenant_of(rpc), .type = type, .is_from_client = true};
    struct rpc_context *context = context_of(rpc);
    context->call.request = &relay->request;
    relay->request.call = &context->call;
    if (module) {
        TEXT_COPY(context->call.module, module);
        relay->request.module_name = context->call.module;
    }
    rpc->hooks = &relay_hooks;
    return relay;
}

static struct relay *relay_new(struct rpc *rpc, enum worker_message_type type, const char *module)
{
    return allocate_relay(rpc, sizeof(struct relay), type, module);
}

void *relay_new_call(struct rpc *rpc, size_t size, enum worker_message_type type,
                     const Tenure__V1__ExecuteRequest *request)
{
    if (!*request->module && !*request->instance) {
        rpc_failf(rpc, FAULT_ARGUMENT, "a call names a module or an instance, and this one names neither");
        return NULL;
    }
    struct relay *relay = allocate_relay(rpc, size, type, *request->module ? request->module : NULL);
    if (relay) {
        TEXT_COPY(context_of(rpc)->call.instance, request->instance);
        TEXT_COPY(context_of(rpc)->call.function, *request->function ? request->function : "_start");
    }
    return relay;
}

void *relay_new_for_instance(struct rpc *rpc, size_t size, enum worker_message_type type, const char *name)
{
    struct relay *relay = check_name(rpc, "instance", name) ? allocate_relay(rpc, size, type, NULL) : NULL;
    if (relay)
        TEXT_COPY(context_of(rpc)->call.instance, name);
    return relay;
}

void relay_submit_body(struct relay *relay, struct buffer body)
{
    relay->rpc->hooks = &relay_hooks;
    context_of(relay->rpc)->call.request = &relay->request;
    relay->request.saved_body = body.data;
    supervisor_submit(&daemon_of(relay->rpc)->supervisor, &relay->request, buffer_bytes(&body));
}

void relay_submit(struct relay *relay)
{
    if (!relay)
        return;
    relay->request.saved_body = rpc_take_large_encoding(relay->rpc).data;
    supervisor_submit(&daemon_of(relay->rpc)->supervisor, &relay->request, relay->rpc->encoded);
}

void serve_execute(struct rpc *rpc, const void *message)
{
    relay_submit(relay_new_call(rpc, sizeof(struct relay), WORKER_EXECUTE, message));
}

void serve_create_instance(struct rpc *rpc, const void *message)
{
    const Tenure__V1__CreateInstanceRequest *request = message;
    struct relay *relay =
        check_name(rpc, "instance", request->name) ? relay_new(rpc, WORKER_CREATE_INSTANCE, request->module) : NULL;
    if (relay)
        TEXT_COPY(context_of(rpc)->call.instance, request->name);
    relay_submit(relay);
}

void serve_upgrade_instance(struct rpc *rpc, const void *message)
{
    const Tenure__V1__UpgradeInstanceRequest *request = message;
    relay_submit(relay_new_for_instance(rpc, sizeof(struct relay), WORKER_UPGRADE_INSTANCE, request->name));
}

void serve_list_instances(struct rpc *rpc, const void *message)
{
    (void)message;
    /* In a fleet, `usage` does not follow what other daemons store. */
    if (tenant_of(rpc)->worker || tenant_of(rpc)->usage.instances || daemon_of(rpc)->fleet)
        relay_submit(relay_new(rpc, WORKER_LIST_INSTANCES, NULL));
    else
        rpc_reply_empty(rpc);
}

void serve_get_module(struct rpc *rpc, const void *message)
{
    relay_submit(relay_new(rpc, WORKER_GET_MODULE, ((const Tenure__V1__GetModuleRequest *)message)->name));
}

void serve_disassemble(struct rpc *rpc, const void *message)
{
    const Tenure__V1__DisassembleRequest *request = message;
    relay_submit(relay_new(rpc, WORKER_DISASSEMBLE, *request->module ? request->module : NULL));
}

#define SERVE_WITHOUT_MODULE(handler, type)            \
    void handler(struct rpc *rpc, const void *message) \
    {                                                  \
        (void)message;                                 \
        relay_submit(relay_new(rpc, type, NULL));      \
    }

SERVE_WITHOUT_MODULE(serve_delete_instance, WORKER_DELETE_INSTANCE)
SERVE_WITHOUT_MODULE(serve_collect, WORKER_COLLECT)
SERVE_WITHOUT_MODULE(serve_get_vm_config, WORKER_GET_VM_CONFIG)
SERVE_WITHOUT_MODULE(serve_inspect_heap, WORKER_INSPECT_HEAP)

static void end_for_draining(struct rpc *rpc)
{
    struct fault fault;
    fault_set(&fault, FAULT_UNAVAILABLE, "the daemon is stopping");
    rpc_abort(rpc, &fault);
}

/* A profile may last for minutes, and is no reason to put off a restart. */
void serve_profile(struct rpc *rpc, const void *message)
{
    static const struct rpc_hooks hooks = {.draining = end_for_draining, .abandoned = relay_on_abandoned};
    (void)message;
    struct relay *relay = relay_new(rpc, WORKER_PROFILE, NULL);
    if (relay)
        rpc->hooks = &hooks;
    relay_submit(relay);
}
