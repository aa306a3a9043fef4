/* Cuts a worker's bytes into messages, and dispatches them. */
#include "daemon/supervisor/inbox.h"

#include "base/clock.h"
#include "daemon/base/log.h"
#include "proto/message.h"
#include "proto/tenure/v1/vm.pb-c.h"

#define LARGEST_GC_EVENT (4 * KIB)
#define LONGEST_LOG_LINE KIB
/* The daemon's log is shared, so a tenant's workers get a burst of lines in it and then one for each interval. */
#define LOG_INTERVAL NS_PER_SECOND
enum { LOG_BURST = 20 };

static struct supervisor *supervisor_of(const struct process *worker)
{
    return CONTAINER_OF(worker->pool, struct supervisor, pool);
}

static void take_log_line(struct process *worker, struct bytes line)
{
    struct tenant *tenant = worker->tenant;
    int64_t now = clock_now();
    line.size = MIN(line.size, LONGEST_LOG_LINE);
    tenant_log(tenant, "worker", "", 0, line);
    if (tenant->log_busy_until - now >= LOG_BURST * LOG_INTERVAL)
        return;
    tenant->log_busy_until = MAX(tenant->log_busy_until, now) + LOG_INTERVAL;
    log_line("worker", "tenant %s, process %d: %.*s", tenant->name, worker->child.pid, (int)line.size, line.data);
}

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

static bool take_stream_message(struct process *worker, const struct worker_header *header, struct bytes body)
{
    if (header->request == 0)
        return stream_set_receive(&worker->streams.set, header, body);
    struct request *request = request_find(worker, header->request);
    return request ? stream_set_receive(&request->streams.set, header, body) : true;
}

static bool take_message(struct process *worker, const struct worker_header *header, struct bytes body)
{
    if (stream_is_message(header->type))
        return take_stream_message(worker, header, body);
    struct request *request = request_find(worker, header->request);
    switch (header->type) {
    case WORKER_REPLY:
        if (request)
            request_end(request, NULL, body);
        return request != NULL;
    case WORKER_FAILED: return take_failure(worker, header, body);
    case WORKER_NEED_MODULE:
        supervisor_reload_module(supervisor_of(worker), worker->tenant, header->subject);
        return true;
    case WORKER_WARM_UP:
        if (body.size > WORKER_WARM_UP_LIMIT)
            return false;
        caching_keep_warm_up(supervisor_find_module(worker->tenant, header->subject), body);
        return true;
    case WORKER_BORROW: pressure_lend(&supervisor_of(worker)->pressure, worker, header->subject); return true;
    case WORKER_LOG: take_log_line(worker, body); return true;
    case WORKER_GC_EVENT: return take_gc_event(worker->tenant, body);
    default: return false;
    }
}

/* Returns what is left: the start of a message. */
static struct bytes take_messages(struct process *worker, struct bytes input)
{
    struct worker_header header;
    struct bytes body;
    while (!worker->transport.is_closing && worker_header_peek(input, &header)) {
        bool is_plausible = header.size <= WORKER_REPLY_LIMIT && header.type < WORKER_MESSAGE_TYPE_COUNT;
        if (is_plausible && !worker_message_take(&input, &header, &body))
            break;
        if (!is_plausible || !take_message(worker, &header, body))
            process_kill(worker, "was killed: it sent a malformed message");
    }
    return input;
}

static void receive(struct process *worker, struct bytes data)
{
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

const struct process_hooks inbox_hooks = {.received = receive, .gone = requests_fail_with_worker};
