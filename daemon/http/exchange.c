#include "daemon/http/exchange.h"

#include "config/http_status.h"
#include "config/quantity.h"
#include "daemon/base/traffic.h"
#include "proto/message.h"
#include "proto/tenure/v1/vm.pb-c.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Of ExecuteResponse. */
enum { STDOUT_FIELD = 2 };

#define USUAL_REQUEST_SIZE KIB

struct host_lookup {
    struct fleet_waiter waiter;
    struct exchange *exchange;
    struct request_head head;
    struct checked_request request;
    char tenant[NAME_LONGEST + 1]; /* The one that memory has for the host, if any. */
};

static void wake(struct exchange *exchange)
{
    if (exchange->wake)
        exchange->wake(exchange->client);
}

static void log_text(struct exchange *exchange, const char *kind, const char *text)
{
    call_log(&exchange->call, exchange->tenant, kind, bytes_of_string(text));
}

/* ---- Failing */

/* It tells nothing about the guest. */
static void respond_with(struct exchange *exchange, unsigned status)
{
    static const char fields[] = "content-type\0text/plain; charset=utf-8";
    struct http_receiver *response = &exchange->relay.incoming;
    char text[96];
    snprintf(text, sizeof text, "%u %s\ncall %" PRIu64 "\n", status, http_status_phrase(status), exchange->call.id);
    struct buffer parts = {0};
    if (http_head_append(&parts, &(struct http_head){.status = status, .fields = {(uint8_t *)fields, sizeof fields}})) {
        http_part_append(&parts, HTTP_PART_DATA, bytes_of_string(text));
        http_part_append(&parts, HTTP_PART_END, (struct bytes){0});
    }
    http_receiver_free(response);
    http_receiver_init(response, response->kind, NULL);
    http_receiver_feed(response, buffer_bytes(&parts));
    http_receiver_fail(response, HTTP_ERROR_INTERNAL);
    buffer_free(&parts);
}

/* The guest finds both bodies broken. A response that is whole stands, whatever happens afterwards. */
static void fail(struct exchange *exchange, unsigned status)
{
    struct http_relay *relay = &exchange->relay;
    if (exchange->is_refused)
        return;
    exchange->is_refused = true;
    stream_close(&relay->stream, FAULT_CANCELLED);
    buffer_free(&relay->outgoing);
    relay->sent = 0;
    if (exchange->has_begun_response)
        http_receiver_fail(&relay->incoming, HTTP_ERROR_RESPONSE_INCOMPLETE);
    else if (!relay->incoming.is_whole)
        respond_with(exchange, status);
    wake(exchange);
}

void exchange_refuse(struct exchange *exchange, unsigned status)
{
    bool is_wanted = !http_receiver_is_over(&exchange->relay.incoming);
    fail(exchange, status);
    if (is_wanted && exchange->call.request)
        request_withdraw(&exchange->request, WORKER_ABANDON);
}

static void refuse_for(struct exchange *exchange, unsigned status, const struct fault *fault)
{
    log_text(exchange, fault_kind_name(fault->kind), fault->message);
    exchange_refuse(exchange, status);
}

/* The guest has given an error in place of its response, or a response that is malformed. */
static void check_response(struct exchange *exchange)
{
    enum http_error error = exchange->relay.incoming.error;
    if (!error || exchange->is_refused)
        return;
    char text[128];
    snprintf(text, sizeof text, "the response failed with %s%s", http_error_name(error),
             error == HTTP_ERROR_RESPONSE_BODY_SIZE ? ": the body is not as long as content-length says" : "");
    log_text(exchange, "http", text);
    fail(exchange, error == HTTP_ERROR_REQUEST_BODY_SIZE ? STATUS_CONTENT_TOO_LARGE : STATUS_INTERNAL_ERROR);
}

/* ---- Lifetime */

static void on_relay_changed(struct http_relay *relay)
{
    struct exchange *exchange = CONTAINER_OF(relay, struct exchange, relay);
    check_response(exchange);
    wake(exchange);
}

struct exchange *exchange_open(struct http_site *site, void (*wake_client)(void *client), void *client)
{
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return NULL;
    exchange->site = site;
    exchange->wake = wake_client;
    exchange->client = client;
    exchange->call.id = call_new_id();
    http_relay_init(&exchange->relay, HTTP_MESSAGE_RESPONSE, NULL, on_relay_changed);
    site->exchange_count++;
    return exchange;
}

static void free_lookup(struct exchange *exchange)
{
    request_head_free(&exchange->lookup->head);
    free(exchange->lookup);
    exchange->lookup = NULL;
}

static void free_exchange(struct exchange *exchange)
{
    struct http_site *site = exchange->site;
    if (exchange->lookup) {
        fleet_cancel(site->fleet, &exchange->lookup->waiter);
        free_lookup(exchange);
    }
    http_relay_free(&exchange->relay);
    if (exchange->tenant)
        call_end(&exchange->call, exchange->tenant);
    tenant_release(exchange->tenant);
    free(exchange);
    site->exchange_count--;
    if (site->is_draining)
        site->shrunk(site);
}

void exchange_close(struct exchange *exchange)
{
    const struct http_receiver *response = &exchange->relay.incoming;
    if (exchange->tenant) {
        enum http_outcome outcome =
            exchange->has_ended_response ? http_outcome_of(response->head.status) : HTTP_OUTCOME_CUT_OFF;
        counter_add(&exchange->tenant->totals.http_requests[outcome], 1);
    }
    /* While `wake` is set, a request that ends at once leaves the exchange in being. */
    if (!response->is_whole || !exchange->has_whole_request)
        exchange_refuse(exchange, STATUS_UNAVAILABLE);
    exchange->wake = NULL;
    if (!exchange->call.request)
        free_exchange(exchange);
}

/* ---- The worker's request */

static bool on_log(struct stream *stream, struct bytes text)
{
    struct exchange *exchange = CONTAINER_OF(stream, struct exchange, log);
    call_log(&exchange->call, exchange->tenant, "stderr", text);
    stream_consume(stream, text.size);
    return true;
}

static void on_sent(struct request *request)
{
    static const struct stream_hooks log_hooks = {.received = on_log};
    struct exchange *exchange = CONTAINER_OF(request, struct exchange, request);
    stream_attach(&exchange->log, &log_hooks, &request->streams.set, STREAM_STDERR);
    http_relay_attach(&exchange->relay, &request->streams.set, STREAM_HTTP);
    http_relay_flush(&exchange->relay);
    if (!exchange->has_whole_request)
        wake(exchange);
}

static void log_failure(struct exchange *exchange, const struct fault *fault, struct bytes encoded_details)
{
    struct fault ignored;
    Tenure__V1__Fault *details = message_decode(&tenure__v1__fault__descriptor, encoded_details, &ignored);
    struct buffer text = {0};
    buffer_printf(&text, "%s", fault->message);
    for (size_t i = 0; details && i < details->n_backtrace && text.size < FAULT_MESSAGE_SIZE; i++)
        buffer_printf(&text, "\n  at %.200s", details->backtrace[i]->function);
    call_log(&exchange->call, exchange->tenant, fault_kind_name(fault->kind), buffer_bytes(&text));
    buffer_free(&text);
    message_free(details);
}

static unsigned status_of_fault(enum fault_kind kind, bool has_begun)
{
    switch (kind) {
    case FAULT_NOT_FOUND: return STATUS_NOT_FOUND;
    case FAULT_LIMIT: return has_begun ? STATUS_INTERNAL_ERROR : STATUS_TOO_MANY_REQUESTS;
    case FAULT_DEADLINE: return STATUS_GATEWAY_TIMEOUT;
    case FAULT_OUT_OF_MEMORY:
    case FAULT_PRECONDITION:
    case FAULT_UNAVAILABLE:
    case FAULT_CANCELLED: return STATUS_UNAVAILABLE;
    default: return STATUS_INTERNAL_ERROR;
    }
}

static void take_failure(struct exchange *exchange, const struct fault *fault, struct bytes details)
{
    const struct process *worker = exchange->request.worker;
    bool was_stopped = worker && worker->was_stopped;
    log_failure(exchange, fault, details);
    fail(exchange, was_stopped ? STATUS_UNAVAILABLE : status_of_fault(fault->kind, details.size > 0));
}

static void take_reply(struct exchange *exchange, struct bytes reply)
{
    http_receiver_feed(&exchange->relay.incoming, message_peek(reply, STDOUT_FIELD));
    http_receiver_fail(&exchange->relay.incoming, HTTP_ERROR_RESPONSE_INCOMPLETE);
    on_relay_changed(&exchange->relay);
}

static void on_ended(struct request *request, const struct fault *fault, struct bytes body)
{
    struct exchange *exchange = CONTAINER_OF(request, struct exchange, request);
    exchange->call.request = NULL;
    call_count(request, fault ? fault->kind : FAULT_NONE);
    if (fault)
        take_failure(exchange, fault, body);
    else
        take_reply(exchange, body);
    if (!exchange->wake)
        free_exchange(exchange);
}

static void submit(struct exchange *exchange)
{
    static const struct request_hooks hooks = {on_ended, on_sent};
    struct call *call = &exchange->call;
    struct buffer first_parts = exchange->relay.outgoing;
    exchange->relay.outgoing = (struct buffer){.budget = first_parts.budget};
    exchange->is_submitted = true;
    exchange->request = (struct request){.hooks = &hooks,
                                         .tenant = exchange->tenant,
                                         .type = WORKER_HTTP,
                                         .module_name = *call->instance ? NULL : call->module,
                                         .is_from_client = true,
                                         .call = call};
    call->request = &exchange->request;
    supervisor_submit(exchange->site->supervisor, &exchange->request, buffer_bytes(&first_parts));
    buffer_free(&first_parts);
}

void exchange_flush(struct exchange *exchange)
{
    struct fault fault;
    if (exchange->is_refused || exchange->lookup)
        return;
    if (exchange->relay.outgoing.failed) {
        traffic_fail(&fault);
        refuse_for(exchange, STATUS_UNAVAILABLE, &fault);
    } else if (!exchange->is_submitted) {
        submit(exchange);
    } else {
        http_relay_flush(&exchange->relay);
    }
}

/* ---- The client's request */

static struct call_status status_of_call(const struct call *call)
{
    const struct exchange *exchange = CONTAINER_OF(call, struct exchange, call);
    size_t buffered = http_relay_backlog(&exchange->relay) + http_receiver_body(&exchange->relay.incoming).size;
    return (struct call_status){"HTTP", "sending", buffered};
}

/* What is left of it is a response that its client does not read. */
static void cancel_call(struct call *call, const struct fault *fault)
{
    struct exchange *exchange = CONTAINER_OF(call, struct exchange, call);
    struct http_receiver *response = &exchange->relay.incoming;
    log_text(exchange, fault_kind_name(fault->kind), fault->message);
    http_receiver_take(response, http_receiver_body(response).size);
    response->is_whole = exchange->is_refused = false;
    fail(exchange, STATUS_UNAVAILABLE);
}

static void enter_tenant(struct exchange *exchange, struct tenant *tenant)
{
    static const struct call_hooks hooks = {status_of_call, cancel_call};
    exchange->tenant = tenant_retain(tenant);
    call_begin(&exchange->call, &hooks, tenant, exchange->call.id);
    http_relay_init(&exchange->relay, exchange->relay.incoming.kind, &tenant->traffic, on_relay_changed);
}

static bool check_size(struct exchange *exchange, uint64_t size)
{
    uint64_t limit = tenant_settings(exchange->tenant)->max_body;
    if (!limit || size <= limit)
        return true;
    struct fault fault;
    fault_set(&fault, FAULT_LIMIT, "the request's body is larger than the `max_body` of %s",
              quantity_format(QUANTITY_SIZE, limit).text);
    refuse_for(exchange, STATUS_CONTENT_TOO_LARGE, &fault);
    return false;
}

static void queue_head(struct exchange *exchange, const struct checked_request *request,
                       const struct route_match *match, const char *protocol)
{
    struct call *call = &exchange->call;
    struct buffer *out = &exchange->relay.outgoing;
    memcpy(call->module, match->route->module, sizeof call->module);
    memcpy(call->instance, match->instance, strlen(match->instance));
    if (request->head.content_length > 0 && !check_size(exchange, (uint64_t)request->head.content_length))
        return;
    exchange->expects_continue = request->expects_continue;
    buffer_reserve(out, USUAL_REQUEST_SIZE);
    http_context_append(
        out, &(struct http_context){call->module, call->instance, match->prefix, request->client.text, protocol});
    if (!http_head_append(out, &request->head))
        exchange_refuse(exchange, STATUS_FIELDS_TOO_LARGE);
}

static void route(struct exchange *exchange, const struct checked_request *request, const char *protocol)
{
    struct route_match match;
    struct tenant *tenant = registry_find_host(exchange->site->registry, request->host.name);
    if (tenant)
        enter_tenant(exchange, tenant);
    if (tenant && routes_match(&tenant->routes, request->path, &match))
        queue_head(exchange, request, &match, protocol);
    else
        exchange_refuse(exchange, STATUS_NOT_FOUND);
}

static bool is_host_loaded(const struct http_site *site, const char *host)
{
    const struct tenant *tenant = registry_find_host(site->registry, host);
    return fleet_knows_host(site->fleet, host) && (!tenant || tenant->incarnation);
}

/* What has come of the body meanwhile goes behind the head. */
static void end_lookup(struct exchange *exchange)
{
    struct host_lookup *lookup = exchange->lookup;
    struct buffer early = exchange->relay.outgoing;
    exchange->relay.outgoing = (struct buffer){0};
    if (early.failed || !is_host_loaded(exchange->site, lookup->request.host.name) ||
        fleet_standing(exchange->site->fleet) == FLEET_LAPSED)
        exchange_refuse(exchange, STATUS_UNAVAILABLE);
    if (!exchange->is_refused)
        route(exchange, &lookup->request, lookup->head.protocol);
    if (!exchange->is_refused && early.size && check_size(exchange, exchange->request_size)) {
        exchange->expects_continue = false;
        buffer_append(&exchange->relay.outgoing, early.data, early.size);
    }
    buffer_free(&early);
    free_lookup(exchange);
}

static void on_looked_up(struct fleet_waiter *waiter, const struct fault *fault)
{
    (void)fault;
    struct exchange *exchange = CONTAINER_OF(waiter, struct host_lookup, waiter)->exchange;
    end_lookup(exchange);
    exchange_flush(exchange);
    wake(exchange);
}

static void begin_lookup(struct exchange *exchange, struct host_lookup *lookup)
{
    struct fleet *fleet = exchange->site->fleet;
    struct fault fault;
    const char *host = lookup->request.host.name;
    const struct tenant *tenant = registry_find_host(exchange->site->registry, host);
    if (tenant)
        memcpy(lookup->tenant, tenant->name, sizeof lookup->tenant);
    lookup->waiter = (struct fleet_waiter){.wants = {lookup->tenant, .host = host}, .done = on_looked_up};
    bool is_ready = fleet_standing(fleet) != FLEET_BEHIND && is_host_loaded(exchange->site, host);
    if (!is_ready && !fleet_check_room(fleet, &fault))
        exchange_refuse(exchange, STATUS_UNAVAILABLE);
    if (is_ready || exchange->is_refused) {
        end_lookup(exchange);
        return;
    }
    exchange->relay.outgoing.budget = &fleet->traffic;
    fleet_wait(fleet, &lookup->waiter);
}

/* It takes the head over, since the connection may read another while this one waits. */
static void add_head_in_fleet(struct exchange *exchange, struct request_head *head, const struct http_peer *peer)
{
    struct host_lookup *lookup = exchange->lookup = calloc(1, sizeof *lookup);
    if (!lookup) {
        exchange_refuse(exchange, STATUS_UNAVAILABLE);
        return;
    }
    lookup->exchange = exchange;
    lookup->head = *head;
    *head = (struct request_head){.protocol = lookup->head.protocol};
    unsigned refusal =
        request_head_check(&lookup->head, peer, exchange->site->config->trusted_proxies, &lookup->request);
    if (!refusal) {
        begin_lookup(exchange, lookup);
        return;
    }
    free_lookup(exchange);
    exchange_refuse(exchange, refusal);
}

static void add_head_alone(struct exchange *exchange, struct request_head *head, const struct http_peer *peer)
{
    struct checked_request request;
    unsigned refusal = request_head_check(head, peer, exchange->site->config->trusted_proxies, &request);
    if (refusal)
        exchange_refuse(exchange, refusal);
    else
        route(exchange, &request, head->protocol);
}

void exchange_add_head(struct exchange *exchange, struct request_head *head, const struct http_peer *peer)
{
    if (strcmp(head->method, "HEAD") == 0)
        exchange->relay.incoming.kind = HTTP_MESSAGE_RESPONSE_TO_HEAD;
    if (exchange->site->fleet)
        add_head_in_fleet(exchange, head, peer);
    else
        add_head_alone(exchange, head, peer);
    request_head_clear(head);
}

void exchange_add_body(struct exchange *exchange, struct bytes data)
{
    exchange->expects_continue = false;
    exchange->request_size += data.size;
    exchange->progress += data.size;
    if (!exchange->is_refused && (exchange->lookup || check_size(exchange, exchange->request_size)))
        http_part_append(&exchange->relay.outgoing, HTTP_PART_DATA, data);
}

void exchange_add_end(struct exchange *exchange, struct request_head *trailers)
{
    unsigned refusal = request_head_check_trailers(trailers);
    exchange->expects_continue = false;
    exchange->has_whole_request = true;
    if (refusal)
        exchange_refuse(exchange, refusal);
    if (!exchange->is_refused)
        http_part_append(&exchange->relay.outgoing, HTTP_PART_END, buffer_bytes(&trailers->fields));
    request_head_clear(trailers);
}
