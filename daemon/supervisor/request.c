/* A request's way to a worker, and back. */
#include "daemon/supervisor/request.h"

#include "daemon/daemon.h"
#include "daemon/supervisor/loader.h"
#include "daemon/supervisor/pressure.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/throttle.h"

/* A call waits this long for a worker that is backing off. If the rest is longer, it is refused. */
#define LONGEST_RESTART_WAIT NS_PER_SECOND
#define LARGEST_COPIED MIB

static uint64_t id_of(const struct request *request)
{
    return request->number * WORKER_SLOTS + request->slot;
}

struct request *request_find(const struct process *worker, uint64_t id)
{
    struct request *request = slots_find(&worker->slots, worker_slot(id));
    /* It cannot be about a body that the worker has not been sent all of. */
    return request && id_of(request) == id && !request->source.rest.size ? request : NULL;
}

bool request_has_begun(const struct request *request)
{
    return request->worker && request->worker->shared->begun[request->slot];
}

void request_notify(struct request *request, enum worker_message_type type, uint64_t subject, struct bytes body)
{
    process_send(request->worker, (struct worker_header){.type = type, .request = id_of(request), .subject = subject},
                 body);
}

/* ---- Ending */

static void stop_waiting(struct request *request)
{
    request->tenant->waiting_count -= !list_is_empty(&request->link);
    request->awaited = NULL;
    list_remove(&request->link);
}

static void drop_body(struct request *request)
{
    budget_free(request->saved_body);
    request->saved_body = NULL;
    request->body = (struct bytes){0};
}

void request_end(struct request *request, const struct fault *fault, struct bytes body)
{
    if (request->worker) {
        list_remove(&request->link);
        slots_give_back(&request->worker->slots, request->slot);
        request->worker->was_used = true;
    } else {
        stop_waiting(request);
        drop_body(request);
    }
    request->hooks->ended(request, fault, body);
}

static void fail(struct request *request, const struct fault *fault)
{
    request_end(request, fault, (struct bytes){0});
}

void request_withdraw(struct request *request, enum worker_message_type how)
{
    if (request->worker) {
        request_notify(request, how, 0, (struct bytes){0});
        return;
    }
    struct fault fault;
    fault_set(&fault, FAULT_CANCELLED, "the call was cancelled before it began");
    fail(request, &fault);
}

void requests_fail_with_worker(struct process *worker)
{
    struct fault begun, untouched;
    fault_set(&begun, FAULT_INTERNAL, "the tenant's worker %s", worker->cause);
    fault_set(&untouched, FAULT_UNAVAILABLE, "the call never began: the tenant's worker %s", worker->cause);
    for (struct request *request; (request = LIST_FRONT(&worker->requests, struct request, link));)
        fail(request, request_has_begun(request) ? &begun : &untouched);
}

void requests_fail_awaiting(struct tenant *tenant, const struct module_entry *module, const struct fault *fault)
{
    LIST_EACH(request, &tenant->waiting, struct request, link) {
        if (request->awaited == module)
            fail(request, fault);
    }
}

/* ---- Sending */

static void send_load(struct request *request)
{
    struct module_entry *module = request->loads;
    struct buffer *out = outbox_tail(&request->worker->outbox);
    size_t name_size = strlen(module->name) + 1;
    if (!module->id)
        module->id = request->number;
    struct worker_header header = {name_size + DIGEST_SIZE + request->body.size, WORKER_LOAD, id_of(request),
                                   module->id};
    buffer_append(out, &header, sizeof header);
    buffer_append(out, module->name, name_size);
    buffer_append(out, module->digest, DIGEST_SIZE);
    outbox_lend(&request->worker->outbox, &request->source, request->body, NULL);
}

static void send_saved(struct request *request, uint64_t subject)
{
    struct worker_header header = {request->body.size, request->type, id_of(request), subject};
    buffer_append(outbox_tail(&request->worker->outbox), &header, sizeof header);
    outbox_lend(&request->worker->outbox, &request->source, request->body, request->saved_body);
    request->saved_body = NULL;
}

static bool send_to(struct process *worker, struct request *request, uint64_t subject, struct fault *fault)
{
    if (outbox_backlog(&worker->outbox) + request->body.size > request->tenant->traffic.limit)
        return rpc_fail_traffic(fault);
    if (!slots_take(&worker->slots, request, &request->slot, fault))
        return false;
    request->worker = worker;
    request->timeout = tenant_settings(request->tenant)->timeout;
    list_append(&worker->requests, &request->link);
    atomic_store_explicit(&worker->shared->begun[request->slot], false, memory_order_relaxed);
    worker->was_used = true;
    throttle_note_use(worker);
    if (request->type == WORKER_LOAD)
        send_load(request);
    else if (request->saved_body && request->body.size > LARGEST_COPIED)
        send_saved(request, subject);
    else
        request_notify(request, request->type, subject, request->body);
    drop_body(request);
    if (request->hooks->sent)
        request->hooks->sent(request);
    return true;
}

static bool save_body(struct request *request, struct fault *fault)
{
    if (request->saved_body || request->type == WORKER_LOAD)
        return true;
    request->saved_body = budget_alloc(&request->tenant->traffic, request->body.size);
    if (!request->saved_body)
        return rpc_fail_traffic(fault);
    if (request->body.size)
        request->body.data = memcpy(request->saved_body, request->body.data, request->body.size);
    return true;
}

static bool start_waiting(struct request *request, struct fault *fault)
{
    struct tenant *tenant = request->tenant;
    const struct settings *settings = tenant_settings(tenant);
    if (request->origin && tenant->waiting_count >= (size_t)settings->queue + settings->threads)
        return fault_set(fault, FAULT_LIMIT, "too many calls are waiting: `queue` is %u", settings->queue);
    if (!save_body(request, fault))
        return false;
    list_append(&tenant->waiting, &request->link);
    tenant->waiting_count++;
    return true;
}

static bool wait_for_restart(struct request *request, int64_t rest, struct fault *fault)
{
    if (rest > LONGEST_RESTART_WAIT)
        return fault_set(fault, FAULT_UNAVAILABLE, "the tenant's worker keeps dying; try again in %.1f s. The last %s",
                         (double)rest / NS_PER_SECOND, request->tenant->last_death);
    return start_waiting(request, fault);
}

static bool wait_for_module(struct request *request, struct module_entry *module, struct fault *fault)
{
    if (!start_waiting(request, fault))
        return false;
    request->awaited = module;
    loader_load(request->tenant, module);
    return true;
}

static bool is_new_work(const struct request *request)
{
    return request->type == WORKER_LOAD || request->type == WORKER_EXECUTE || request->type == WORKER_EXECUTE_STREAM ||
           request->type == WORKER_CREATE_INSTANCE;
}

static bool dispatch(struct request *request, struct fault *fault)
{
    struct tenant *tenant = request->tenant;
    struct module_entry *module = NULL;
    if (!tenant_check_active(tenant, fault) ||
        (request->module_name && !(module = tenant_find_module(tenant, request->module_name, fault))) ||
        (is_new_work(request) && !pressure_check(&tenant->daemon->supervisor, fault)))
        return false;
    int64_t rest = tenant->worker ? 0 : tenant->restart_at - clock_now();
    if (rest > 0)
        return wait_for_restart(request, rest, fault);
    struct process *worker = process_of(tenant, fault);
    if (!worker)
        return false;
    if (!module)
        return send_to(worker, request, 0, fault);
    return module->loaded_in == worker->ticket ? send_to(worker, request, module->id, fault)
                                               : wait_for_module(request, module, fault);
}

static void dispatch_or_fail(struct request *request)
{
    struct fault fault;
    if (!dispatch(request, &fault))
        fail(request, &fault);
}

void request_submit(struct request *request, struct bytes body)
{
    request->number = ++request->tenant->daemon->supervisor.serial;
    request->submitted_at = clock_now();
    request->body = body;
    list_init(&request->link);
    dispatch_or_fail(request);
}

void requests_resume(struct tenant *tenant)
{
    struct link resumed;
    list_move(&resumed, &tenant->waiting);
    tenant->waiting_count = 0;
    tenant_retain(tenant);
    for (struct request *request; (request = LIST_FRONT(&resumed, struct request, link));) {
        list_remove(&request->link);
        request->awaited = NULL;
        dispatch_or_fail(request);
    }
    tenant_release(tenant);
}

void requests_follow_tenant(struct tenant *tenant)
{
    struct fault fault;
    if (tenant->worker && tenant_check_active(tenant, &fault))
        process_configure(tenant->worker);
    else if (tenant->worker)
        process_stop(tenant->worker, "was stopped with its tenant");
    tenant->restart_at = 0; /* The change may be the cure. */
    requests_resume(tenant);
}

void requests_each(struct tenant *tenant, void (*visit)(struct request *request, void *context), void *context)
{
    if (tenant->worker) {
        LIST_EACH(request, &tenant->worker->requests, struct request, link)
            visit(request, context);
    }
    LIST_EACH(request, &tenant->waiting, struct request, link)
        visit(request, context);
}
