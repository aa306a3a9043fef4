/* A request's way to a worker, and back. */
#include "daemon/supervisor/request.h"
#include "daemon/base/traffic.h"

#include <unistd.h>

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

static void send_message(struct request *request, enum worker_message_type type, uint64_t subject, struct bytes body)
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
        stream_set_close(&request->streams.set, fault ? fault->kind : FAULT_CANCELLED);
        list_remove(&request->link);
        slots_give_back(&request->worker->slots, request->slot);
        request->worker->was_used = true;
    } else {
        stop_waiting(request);
        drop_body(request);
    }
    if (request->loads)
        module_bytes_rest(request->loads->source);
    request->hooks->ended(request, fault, body);
}

static void fail(struct request *request, const struct fault *fault)
{
    request_end(request, fault, (struct bytes){0});
}

void request_withdraw(struct request *request, enum worker_message_type how)
{
    if (request->worker) {
        send_message(request, how, 0, (struct bytes){0});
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

static void send_files(struct stream *stream)
{
    struct bytes *unsent = &CONTAINER_OF(stream, struct request, files)->unsent_files;
    if (!stream->set)
        return;
    size_t size = stream_write(stream, *unsent);
    *unsent = (struct bytes){unsent->data + size, unsent->size - size};
    if (!unsent->size)
        stream_end(stream);
}

static bool refuse_bytes(struct stream *stream, struct bytes bytes)
{
    (void)stream, (void)bytes;
    return false;
}

/* The body is the module's source, which goes in the message, and then its files, which follow on a stream. */
static void send_load(struct request *request)
{
    static const struct stream_hooks files_hooks = {refuse_bytes, send_files};
    struct module_entry *module = request->loads;
    struct bytes source = {request->body.data, request->body.size - module->files_size};
    struct buffer *out = outbox_tail(&request->worker->outbox);
    size_t name_size = strlen(module->name) + 1;
    struct worker_header header = {name_size + DIGEST_SIZE + source.size, request->type, id_of(request), module->id,
                                   .files_size = module->files_size};
    buffer_append(out, &header, sizeof header);
    buffer_append(out, module->name, name_size);
    buffer_append(out, module->digest, DIGEST_SIZE);
    outbox_add_segment(&request->worker->outbox, &request->source, source, NULL);
    if (!module->files_size)
        return;
    request->unsent_files = (struct bytes){source.data + source.size, module->files_size};
    stream_attach(&request->files, &files_hooks, &request->streams.set, STREAM_FILES);
    send_files(&request->files);
}

/* All of the message is one segment, so that its descriptor goes with its first byte. */
static void send_cached_load(struct request *request, int descriptor)
{
    const struct module_entry *module = request->loads;
    struct outbox *outbox = &request->worker->outbox;
    size_t name_size = strlen(module->name) + 1;
    struct worker_header header = {name_size + DIGEST_SIZE + sizeof module->cached.sizes + module->warm_up.size,
                                   WORKER_LOAD_CACHED, id_of(request), module->id};
    struct buffer message = {0};
    buffer_append(&message, &header, sizeof header);
    buffer_append(&message, module->name, name_size);
    buffer_append(&message, module->digest, DIGEST_SIZE);
    buffer_append(&message, &module->cached.sizes, sizeof module->cached.sizes);
    buffer_append(&message, module->warm_up.data, module->warm_up.size);
    outbox->transport->out.failed |= message.failed;
    outbox_add_segment(outbox, &request->source, buffer_bytes(&message), message.data);
    if (message.size)
        request->source.descriptor = descriptor;
    else
        close(descriptor);
}

static void send_saved(struct request *request, uint64_t subject)
{
    struct worker_header header = {request->body.size, request->type, id_of(request), subject};
    buffer_append(outbox_tail(&request->worker->outbox), &header, sizeof header);
    outbox_add_segment(&request->worker->outbox, &request->source, request->body, request->saved_body);
    request->saved_body = NULL;
}

bool request_send(struct request *request, struct process *worker, uint64_t module_id, struct fault *fault)
{
    size_t traffic = request->type == WORKER_IMPORT_INSTANCE ? 0 : request->body.size; /* That is stored data. */
    if (outbox_backlog(&worker->outbox) + traffic > request->tenant->traffic.limit)
        return traffic_fail(fault);
    if (!slots_take(&worker->slots, request, &request->slot, fault))
        return false;
    int descriptor = -1;
    if (request->type == WORKER_LOAD_CACHED && (descriptor = cached_file_share(&request->loads->cached, fault)) < 0) {
        slots_give_back(&worker->slots, request->slot);
        return false;
    }
    if (request->loads && !request->loads->id)
        request->loads->id = request->number;
    request->worker = worker;
    process_streams_init(&request->streams, worker, id_of(request));
    list_append(&worker->requests, &request->link);
    atomic_store_explicit(&worker->shared->begun[request->slot], false, memory_order_relaxed);
    worker->shared->costs[request->slot] = (struct worker_call_cost){0};
    worker->was_used = true;
    if (request->type == WORKER_LOAD_CACHED)
        send_cached_load(request, descriptor);
    else if (worker_is_load(request->type))
        send_load(request);
    else if (request->saved_body && request->body.size > LARGEST_COPIED)
        send_saved(request, module_id);
    else
        send_message(request, request->type, module_id, request->body);
    drop_body(request);
    if (request->hooks->sent)
        request->hooks->sent(request);
    return true;
}

static bool save_body(struct request *request, struct fault *fault)
{
    if (request->saved_body || worker_is_load(request->type))
        return true;
    request->saved_body = budget_alloc(&request->tenant->traffic, request->body.size);
    if (!request->saved_body)
        return traffic_fail(fault);
    if (request->body.size)
        request->body.data = memcpy(request->saved_body, request->body.data, request->body.size);
    return true;
}

bool request_start_waiting(struct request *request, struct fault *fault)
{
    struct tenant *tenant = request->tenant;
    const struct settings *settings = tenant_settings(tenant);
    if (request->is_from_client && tenant->waiting_count >= (size_t)settings->queue + settings->threads)
        return fault_set(fault, FAULT_LIMIT, "too many calls are waiting: `queue` is %u", settings->queue);
    if (!save_body(request, fault))
        return false;
    list_append(&tenant->waiting, &request->link);
    tenant->waiting_count++;
    return true;
}
