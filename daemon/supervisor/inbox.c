/* What a worker sends. Anything that the protocol does not allow ends the worker, and nothing else. */
#include "daemon/supervisor/loader.h"
#include "daemon/supervisor/process.h"
#include "daemon/supervisor/request.h"
#include "proto/message.h"

#define LARGEST_GC_EVENT (4 * KIB)

static bool take_gc_event(struct tenant *tenant, struct bytes body)
{
    struct fault fault;
    Tenure__V1__GcEvent *event =
        body.size <= LARGEST_GC_EVENT ? message_decode(&tenure__v1__gc_event__descriptor, body, &fault) : NULL;
    if (!event)
        return false;
    event->sequence = ++tenant->pause_count;
    journal_add(&tenant->pauses, &event->base);
    message_free(event);
    return true;
}

static bool take_failure(struct process *worker, const struct worker_header *header, struct bytes body)
{
    struct worker_failure failure;
    if (!worker_failure_parse(header, body, &failure))
        return false;
    if (header->request == 0) {
        *worker->cause = 0; /* Its exit may have been reported first, and says less. */
        process_kill(worker, "could not start: %s", failure.message);
        return true;
    }
    struct request *request = request_find(worker, header->request);
    struct fault fault;
    fault_set(&fault, failure.kind, "%s", failure.message);
    if (request)
        request_end(request, &fault, failure.details);
    return request != NULL;
}

static bool take_message(struct process *worker, const struct worker_header *header, struct bytes body)
{
    struct request *request = request_find(worker, header->request);
    switch (header->type) {
    case WORKER_REPLY:
        if (request)
            request_end(request, NULL, body);
        return request != NULL;
    case WORKER_FAILED: return take_failure(worker, header, body);
    case WORKER_OUTPUT:
    case WORKER_STDIN_TAKEN:
        return !request || (request->hooks->notice && request->hooks->notice(request, header, body));
    case WORKER_NEED_MODULE: loader_reload(worker->tenant, header->subject); return true;
    case WORKER_GC_EVENT: return take_gc_event(worker->tenant, body);
    default: return false;
    }
}

/* Returns what is left: the start of a message. */
static struct bytes take_messages(struct process *worker, struct bytes input)
{
    struct worker_header header;
    struct bytes body;
    while (!worker->wire.is_closing && worker_header_peek(input, &header)) {
        bool is_plausible = header.size <= WORKER_REPLY_LIMIT && header.type < WORKER_MESSAGE_TYPE_COUNT;
        if (is_plausible && !worker_message_take(&input, &header, &body))
            break;
        if (!is_plausible || !take_message(worker, &header, body))
            process_kill(worker, "was killed: it sent a malformed message");
    }
    return input;
}

void process_on_received(struct wire *wire, struct bytes data)
{
    struct process *worker = CONTAINER_OF(wire, struct process, wire);
    struct buffer *partial = &worker->partial;
    if (partial->size) {
        buffer_append(partial, data.data, data.size);
        buffer_drop_front(partial, partial->size - take_messages(worker, buffer_bytes(partial)).size);
    } else {
        struct bytes rest = take_messages(worker, data);
        buffer_append(partial, rest.data, rest.size);
    }
    if (partial->failed)
        process_kill(worker, "was killed: the daemon had no memory for its reply");
    if (!partial->size)
        buffer_free(partial);
}
