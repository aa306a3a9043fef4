#include "runtime/world/http/body.h"

/* The room that a body reports before its message is sent. It takes more from a guest that insists, since a wait for
 * room would never end. */
#define EARLY_ROOM MIB

static struct wasi_stream *destination(const struct outgoing_body *body)
{
    return body->lease && body->lease->exchange ? &body->lease->exchange->output : NULL;
}

static struct wasi_stream_status check(struct wasi_stream *stream)
{
    const struct outgoing_body *body = CONTAINER_OF(stream, struct outgoing_body, stream);
    struct wasi_stream *to = destination(body);
    if (body->error || body->is_finished || (body->lease && !to))
        return (struct wasi_stream_status){0, WASI_STREAM_BROKEN, {.http = body->error}};
    if (to)
        return to->hooks->check(to);
    return (struct wasi_stream_status){EARLY_ROOM - MIN(EARLY_ROOM, body->early.size), WASI_STREAM_OPEN};
}

static size_t write_early(struct outgoing_body *body, struct bytes bytes)
{
    buffer_append(&body->early, bytes.data, bytes.size);
    if (!body->early.failed)
        return bytes.size;
    body_fail(body, HTTP_ERROR_INTERNAL);
    return 0;
}

static size_t write_body(struct wasi_stream *stream, struct bytes bytes)
{
    struct outgoing_body *body = CONTAINER_OF(stream, struct outgoing_body, stream);
    if (body->declared_size != HTTP_NO_LENGTH && bytes.size > (uint64_t)body->declared_size - body->size)
        body_fail(body, body->size_error);
    if (body->error || body->is_finished)
        return 0;
    struct wasi_stream *to = destination(body);
    size_t written = to ? to->hooks->write(to, bytes) : body->lease ? 0 : write_early(body, bytes);
    body->size += written;
    return written;
}

void body_open(struct outgoing_body *body, struct budget *budget, int64_t declared_size, enum http_error size_error)
{
    static const struct wasi_stream_hooks hooks = {.check = check, .write = write_body};
    *body = (struct outgoing_body){
        .stream = {&hooks}, .early.budget = budget, .declared_size = declared_size, .size_error = size_error};
}

void body_close(struct outgoing_body *body)
{
    buffer_free(&body->early);
    fields_release(body->trailers);
    lease_release(body->lease);
}

void body_fail(struct outgoing_body *body, enum http_error error)
{
    if (body->error || body->is_finished)
        return;
    body->error = error;
    if (body->lease)
        lease_fail(body->lease, error);
}

static bool is_short(const struct outgoing_body *body)
{
    return body->declared_size != HTTP_NO_LENGTH && body->size < (uint64_t)body->declared_size &&
           !body->may_be_left_out;
}

static enum http_error send_end(struct host_call *call, struct outgoing_body *body)
{
    struct wasi_http_exchange *exchange = body->lease->exchange;
    if (!exchange)
        return HTTP_ERROR_CONNECTION_TERMINATED;
    if (!is_short(body))
        return exchange->hooks->finish(exchange, fields_to_send(call, body->trailers));
    lease_fail(body->lease, body->size_error);
    return body->size_error;
}

enum http_error body_finish(struct host_call *call, struct outgoing_body *body, struct fields *trailers)
{
    if (body->error || body->is_finished) {
        fields_release(trailers);
        return body->error;
    }
    body->trailers = trailers;
    body->is_finished = true;
    if (body->lease)
        return send_end(call, body);
    return is_short(body) ? body->size_error : HTTP_ERROR_NONE;
}

static bool send_early(struct host_call *call, struct outgoing_body *body)
{
    struct wasi_stream *to = destination(body);
    if (!to || body->early.size == 0)
        return to;
    face_block(call);
    bool is_sent = wasi_stream_write_all(face_call(call), to, buffer_bytes(&body->early)) == body->early.size;
    face_unblock(call);
    buffer_free(&body->early);
    return is_sent;
}

void body_attach(struct host_call *call, struct outgoing_body *body, struct http_lease *lease)
{
    body->lease = lease_retain(lease);
    if (body->error)
        lease_fail(lease, body->error);
    else if (!send_early(call, body))
        body_fail(body, HTTP_ERROR_CONNECTION_TERMINATED);
    else if (body->is_finished)
        send_end(call, body);
}
