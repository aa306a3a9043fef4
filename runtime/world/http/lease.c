#include "runtime/world/http/lease.h"

/* ---- The message that the guest reads */

struct wasi_http_arrival lease_check(const struct http_lease *lease)
{
    struct wasi_http_arrival arrival = {.error = HTTP_ERROR_CONNECTION_TERMINATED};
    if (lease->exchange)
        arrival = lease->exchange->hooks->check(lease->exchange);
    if (!arrival.head && lease->failure)
        arrival.error = lease->failure;
    return arrival;
}

static struct wasi_stream_status check_body(struct wasi_stream *stream)
{
    const struct http_lease *lease = CONTAINER_OF(stream, struct http_lease, body);
    struct wasi_stream_status status = {0, WASI_STREAM_BROKEN};
    if (lease->exchange)
        status = lease->exchange->input.hooks->check(&lease->exchange->input);
    if (status.state == WASI_STREAM_BROKEN)
        status.cause.http = lease_check(lease).error;
    return status;
}

static size_t read_body(struct wasi_stream *stream, uint8_t *to, size_t size)
{
    struct wasi_http_exchange *exchange = CONTAINER_OF(stream, struct http_lease, body)->exchange;
    return exchange ? exchange->input.hooks->read(&exchange->input, to, size) : 0;
}

static struct wasi_stream_status readiness(bool is_ready)
{
    return (struct wasi_stream_status){0, is_ready ? WASI_STREAM_ENDED : WASI_STREAM_OPEN};
}

static struct wasi_stream_status check_head(struct wasi_stream *stream)
{
    struct wasi_http_arrival arrival = lease_check(CONTAINER_OF(stream, struct http_lease, head));
    return readiness(arrival.head || arrival.error);
}

static struct wasi_stream_status check_end(struct wasi_stream *stream)
{
    struct http_lease *lease = CONTAINER_OF(stream, struct http_lease, end);
    struct wasi_stream_status status = check_body(&lease->body);
    uint8_t discarded[4 * KIB];
    for (size_t left = status.state == WASI_STREAM_OPEN ? status.size : 0; left; left -= MIN(left, sizeof discarded))
        read_body(&lease->body, discarded, sizeof discarded);
    return readiness(status.state != WASI_STREAM_OPEN);
}

/* ---- Lifetime */

static struct http_lease *new_lease(struct host_call *call)
{
    static const struct wasi_stream_hooks body = {check_body, read_body}, head = {check_head}, end = {check_end};
    struct http_lease *lease = face_alloc(call, sizeof *lease);
    if (lease)
        *lease = (struct http_lease){.references = 1, .body = {&body}, .head = {&head}, .end = {&end}};
    return lease;
}

static struct http_lease *begin(struct http_lease *lease, struct wasi_call *call, struct wasi_http_exchange *exchange)
{
    lease->exchange = exchange;
    lease->next = call->leases;
    lease->previous = &call->leases;
    if (lease->next)
        lease->next->previous = &lease->next;
    call->leases = lease;
    return lease;
}

struct http_lease *lease_open_inbound(struct host_call *call)
{
    struct http_lease *lease = new_lease(call);
    return lease ? begin(lease, face_call(call), face_call(call)->http) : NULL;
}

struct http_lease *lease_open_outbound(struct host_call *call, const struct http_timeouts *timeouts,
                                       enum http_error *error)
{
    struct wasi_call *context = face_call(call);
    struct http_lease *lease = context->hooks->open_http ? new_lease(call) : NULL;
    *error = HTTP_ERROR_REQUEST_DENIED;
    if (!lease)
        return NULL;
    face_block(call);
    struct wasi_http_exchange *exchange = context->hooks->open_http(context, timeouts, error);
    face_unblock(call);
    if (!exchange) {
        budget_free(lease);
        return NULL;
    }
    lease->is_outbound = true;
    return begin(lease, context, exchange);
}

void lease_end(struct http_lease *lease)
{
    if (!lease->exchange)
        return;
    *lease->previous = lease->next;
    if (lease->next)
        lease->next->previous = lease->previous;
    if (lease->is_outbound)
        lease->exchange->hooks->close(lease->exchange);
    lease->exchange = NULL;
}

struct http_lease *lease_retain(struct http_lease *lease)
{
    lease->references++;
    return lease;
}

void lease_release(struct http_lease *lease)
{
    if (!lease || --lease->references)
        return;
    lease_end(lease);
    budget_free(lease->explanation);
    budget_free(lease);
}

void lease_fail(struct http_lease *lease, enum http_error error)
{
    /* A guest gives up its request's body when the request has failed, and should still learn why that was. */
    if (!lease->failure && lease->is_outbound && lease->exchange)
        lease->failure = lease_check(lease).error;
    if (!lease->failure)
        lease->failure = error;
    if (lease->exchange)
        lease->exchange->hooks->fail(lease->exchange, error);
}
