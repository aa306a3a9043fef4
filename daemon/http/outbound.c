#include "daemon/http/outbound.h"

#include "daemon/http/transfer.h"
#include "daemon/supervisor/call.h"

#include <strings.h>

enum outbound_state { OUTBOUND_AWAITING_HEAD, OUTBOUND_RESOLVING, OUTBOUND_TRANSFERRING, OUTBOUND_ENDING };

struct outbound {
    struct outbound_pools *pools;
    struct tenant *tenant; /* Both outlast the stream. */
    const struct call *call;
    enum outbound_state state;
    struct http_relay relay;
    struct lookup lookup;
    struct transfer transfer;
};

/* ---- Ending */

static void stop(struct outbound *outbound, enum http_outcome outcome)
{
    counter_add(&outbound->tenant->totals.outbound_requests[outcome], 1);
    outbound->state = OUTBOUND_ENDING;
    list_remove(&outbound->lookup.link);
    transfer_close(&outbound->transfer);
    if (outbound->transfer.pool) {
        pool_release(outbound->transfer.pool);
        outbound->tenant->outbound_count--;
    }
}

static void free_if_delivered(struct outbound *outbound)
{
    struct http_relay *relay = &outbound->relay;
    http_relay_flush(relay);
    if (http_relay_backlog(relay) && !relay->outgoing.failed)
        return;
    http_relay_free(relay);
    budget_free(outbound);
}

/* The path is left out, since it may hold a secret. */
static void log_failure(const struct outbound *outbound, enum http_error error, const char *cause)
{
    const struct http_receiver *request = &outbound->relay.incoming;
    struct buffer text = {0};
    if (request->has_head)
        buffer_printf(&text, "%.32s %s://%.300s: ", request->head.method, request->head.scheme,
                      request->head.authority);
    buffer_printf(&text, "%s: %s", http_error_name(error), cause);
    call_log(outbound->call, outbound->tenant, "outbound", buffer_bytes(&text));
    buffer_free(&text);
}

/* It may be freed. */
static void fail(struct outbound *outbound, enum http_error error, const char *cause)
{
    log_failure(outbound, error, cause);
    http_error_append(&outbound->relay.outgoing, error);
    stop(outbound, error == HTTP_ERROR_REQUEST_DENIED ? HTTP_OUTCOME_DENIED : HTTP_OUTCOME_FAILED);
    free_if_delivered(outbound);
}

static void on_transfer_ended(struct transfer *transfer, enum http_error error, const char *cause)
{
    struct outbound *outbound = CONTAINER_OF(transfer, struct outbound, transfer);
    if (error) {
        fail(outbound, error, cause);
        return;
    }
    stop(outbound, http_outcome_of(transfer->status));
    free_if_delivered(outbound);
}

/* A guest that has seen the status may well not want the body. */
static void give_up(struct outbound *outbound)
{
    const struct transfer *transfer = &outbound->transfer;
    stop(outbound, transfer->has_sent_head ? http_outcome_of(transfer->status) : HTTP_OUTCOME_CUT_OFF);
    free_if_delivered(outbound);
}

/* ---- Starting */

static void start_transfer(struct outbound *outbound, const char *addresses)
{
    outbound->state = OUTBOUND_TRANSFERRING;
    transfer_start(&outbound->transfer, addresses);
}

static void on_resolved(struct lookup *lookup, enum http_error error, const char *addresses)
{
    struct outbound *outbound = CONTAINER_OF(lookup, struct outbound, lookup);
    if (error)
        fail(outbound, error,
             error == HTTP_ERROR_CONNECTION_LIMIT_REACHED ? "too many names are being looked up"
                                                          : "its name was not found");
    else
        start_transfer(outbound, addresses);
}

static enum http_error refuse(struct fault *fault, enum http_error error, const char *cause)
{
    fault_set(fault, FAULT_PRECONDITION, "%s", cause);
    return error;
}

static enum http_error admit(struct outbound *outbound, struct fault *fault)
{
    const struct http_head *head = &outbound->relay.incoming.head;
    const struct settings *settings = tenant_settings(outbound->tenant);
    struct transfer *transfer = &outbound->transfer;
    if (!host_parse(bytes_of_string(head->authority), &transfer->host))
        return refuse(fault, HTTP_ERROR_REQUEST_URI_INVALID, "the host is malformed");
    if (strcasecmp(head->method, "CONNECT") == 0)
        return refuse(fault, HTTP_ERROR_REQUEST_METHOD_INVALID, "tunnels are not supported");
    enum outbound_match match =
        host_match_outbound(settings->allow_outbound, strcmp(head->scheme, "https") == 0, &transfer->host);
    if (match == OUTBOUND_DENIED)
        return refuse(fault, HTTP_ERROR_REQUEST_DENIED, "it is not in `allow_outbound`");
    if (outbound->tenant->outbound_count >= settings->max_outbound)
        return refuse(fault, HTTP_ERROR_CONNECTION_LIMIT_REACHED,
                      "the tenant has its `max_outbound` requests under way");
    transfer->is_allowed_address = match == OUTBOUND_BY_ADDRESS;
    transfer->pool = pool_acquire(outbound->pools, outbound->tenant, fault);
    outbound->tenant->outbound_count += transfer->pool != NULL;
    return transfer->pool ? HTTP_ERROR_NONE : HTTP_ERROR_INTERNAL;
}

static void begin(struct outbound *outbound)
{
    struct fault fault;
    struct transfer *transfer = &outbound->transfer;
    enum http_error error = admit(outbound, &fault);
    outbound->state = OUTBOUND_RESOLVING;
    if (error)
        fail(outbound, error, fault.message);
    else if (transfer->host.is_address)
        start_transfer(outbound, NULL);
    else
        resolver_look_up(&transfer->pool->resolver, transfer->host.name, &outbound->lookup);
}

static void on_relay_changed(struct http_relay *relay)
{
    struct outbound *outbound = CONTAINER_OF(relay, struct outbound, relay);
    if (outbound->state == OUTBOUND_ENDING)
        free_if_delivered(outbound);
    else if (!relay->stream.set)
        give_up(outbound);
    else if (relay->incoming.error)
        fail(outbound, relay->incoming.error, "the guest's request is malformed, or was not finished");
    else if (outbound->state == OUTBOUND_TRANSFERRING)
        transfer_resume(&outbound->transfer);
    else if (outbound->state == OUTBOUND_AWAITING_HEAD && relay->incoming.has_head)
        begin(outbound);
}

enum fault_kind outbound_serve(struct outbound_pools *pools, struct process *worker, struct stream_set *set,
                               uint32_t number, struct bytes head)
{
    const struct request *request = set->request ? request_find(worker, set->request) : NULL;
    if (!request || !request->call || head.size != sizeof(struct http_timeouts))
        return FAULT_ARGUMENT;
    struct outbound *outbound = budget_alloc(&worker->tenant->traffic, sizeof *outbound);
    if (!outbound)
        return FAULT_LIMIT;
    *outbound = (struct outbound){pools, worker->tenant, request->call, .lookup.done = on_resolved,
                                  .transfer = {.relay = &outbound->relay, .ended = on_transfer_ended}};
    memcpy(&outbound->transfer.timeouts, head.data, head.size);
    list_init(&outbound->lookup.link);
    http_relay_init(&outbound->relay, HTTP_MESSAGE_REQUEST, &worker->tenant->traffic, on_relay_changed);
    http_relay_attach(&outbound->relay, set, number);
    return FAULT_NONE;
}
