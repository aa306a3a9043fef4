#include "worker/http_exchange.h"

#include "proto/services.h"
#include "worker/state.h"

/* A body leaves this much credit unused, so that ending the message never has to wait. */
#define RESERVED_CREDIT (HTTP_TRAILERS_LIMIT + 2 * HTTP_PART_PREFIX)

static struct http_exchange *exchange_of(struct wasi_http_exchange *wasi)
{
    return CONTAINER_OF(wasi, struct http_exchange, wasi);
}

static void lock(const struct http_exchange *exchange)
{
    worker_lock(exchange->pipe.set->job->worker);
}

static void unlock(const struct http_exchange *exchange)
{
    worker_unlock(exchange->pipe.set->job->worker);
}

/* ---- The message that the guest reads */

static void receive(struct pipe *pipe, struct bytes bytes)
{
    struct http_exchange *exchange = CONTAINER_OF(pipe, struct http_exchange, pipe);
    stream_consume(&pipe->stream, bytes.size - http_receiver_feed(&exchange->incoming, bytes));
}

static const struct http_receiver *incoming_of(struct http_exchange *exchange)
{
    const struct stream *stream = &exchange->pipe.stream;
    if (stream->input != STREAM_FLOWING)
        http_receiver_fail(&exchange->incoming, stream->cause == FAULT_LIMIT ? HTTP_ERROR_CONNECTION_LIMIT_REACHED
                                                                             : HTTP_ERROR_CONNECTION_TERMINATED);
    return &exchange->incoming;
}

static struct wasi_http_arrival check_arrival(struct wasi_http_exchange *wasi)
{
    struct http_exchange *exchange = exchange_of(wasi);
    lock(exchange);
    const struct http_receiver *incoming = incoming_of(exchange);
    struct wasi_http_arrival arrival = {incoming->has_head ? &incoming->head : NULL, incoming->is_whole,
                                        incoming->is_whole ? buffer_bytes(&incoming->trailers) : (struct bytes){0},
                                        incoming->error};
    unlock(exchange);
    return arrival;
}

static struct wasi_stream_status check_input(struct wasi_stream *stream)
{
    struct http_exchange *exchange = CONTAINER_OF(stream, struct http_exchange, wasi.input);
    lock(exchange);
    const struct http_receiver *incoming = incoming_of(exchange);
    struct wasi_stream_status status = {http_receiver_body(incoming).size, WASI_STREAM_OPEN};
    if (http_receiver_is_over(incoming))
        status.state = incoming->is_whole ? WASI_STREAM_ENDED : WASI_STREAM_BROKEN;
    unlock(exchange);
    return status;
}

static size_t read_input(struct wasi_stream *stream, uint8_t *to, size_t room)
{
    struct http_exchange *exchange = CONTAINER_OF(stream, struct http_exchange, wasi.input);
    lock(exchange);
    struct bytes body = http_receiver_body(&exchange->incoming);
    size_t size = MIN(room, body.size), credited = MIN(size, exchange->credited);
    if (size) {
        memcpy(to, body.data, size);
        http_receiver_take(&exchange->incoming, size);
        exchange->credited -= credited;
        stream_consume(&exchange->pipe.stream, size - credited);
    }
    unlock(exchange);
    return size;
}

uint64_t http_exchange_gather(struct http_exchange *exchange, uint64_t limit)
{
    struct stream *stream = &exchange->pipe.stream;
    lock(exchange);
    while (!http_receiver_is_over(incoming_of(exchange)) && exchange->incoming.body_size <= limit) {
        exchange->credited += stream->held;
        stream_consume(stream, stream->held);
        if (!pipe_set_wait(exchange->pipe.set, INT64_MAX))
            break;
    }
    uint64_t size = exchange->incoming.body_size;
    unlock(exchange);
    return size;
}

/* ---- The message that the guest writes */

/* There is credit for it, so this does not wait. If it stops short, the stream has been cut off or the job stopped. */
static bool write_part(struct http_exchange *exchange, enum http_part kind, struct bytes content)
{
    uint32_t prefix = http_part_prefix(kind, content.size);
    if (!pipe_write_all(&exchange->pipe, (struct bytes){(const uint8_t *)&prefix, sizeof prefix}))
        return false;
    return pipe_write_all(&exchange->pipe, content);
}

static void write_last_part(struct http_exchange *exchange, enum http_part kind, struct bytes content)
{
    if (exchange->output > HTTP_OUTPUT_BEGUN)
        return;
    lock(exchange);
    if (kind == HTTP_PART_END && exchange->holds_end)
        http_part_append(&exchange->held_end, kind, content);
    else
        write_part(exchange, kind, content);
    unlock(exchange);
    exchange->output = kind == HTTP_PART_END ? HTTP_OUTPUT_FINISHED : HTTP_OUTPUT_FAILED;
}

static void fail(struct wasi_http_exchange *wasi, enum http_error error)
{
    write_last_part(exchange_of(wasi), HTTP_PART_ERROR, (struct bytes){&(uint8_t){error}, 1});
}

static enum http_error fail_for_size(struct wasi_http_exchange *wasi, enum http_error of_request,
                                     enum http_error of_response)
{
    enum http_error error = exchange_of(wasi)->incoming.kind == HTTP_MESSAGE_REQUEST ? of_response : of_request;
    fail(wasi, error);
    return error;
}

static enum http_error send_head(struct wasi_http_exchange *wasi, const struct http_head *head)
{
    struct http_exchange *exchange = exchange_of(wasi);
    struct buffer part = {0};
    if (exchange->output != HTTP_OUTPUT_NEW)
        return HTTP_ERROR_PROTOCOL;
    if (!http_head_append(&part, head))
        return fail_for_size(wasi, HTTP_ERROR_REQUEST_HEADER_SECTION_SIZE, HTTP_ERROR_RESPONSE_HEADER_SECTION_SIZE);
    if (part.failed) {
        buffer_free(&part);
        fail(wasi, HTTP_ERROR_INTERNAL);
        return HTTP_ERROR_INTERNAL;
    }
    lock(exchange);
    if (head->method && strcmp(head->method, "HEAD") == 0)
        exchange->incoming.kind = HTTP_MESSAGE_RESPONSE_TO_HEAD;
    exchange->output = pipe_write_all(&exchange->pipe, buffer_bytes(&part)) ? HTTP_OUTPUT_BEGUN : HTTP_OUTPUT_FAILED;
    unlock(exchange);
    buffer_free(&part);
    return HTTP_ERROR_NONE;
}

static enum http_error finish(struct wasi_http_exchange *wasi, struct bytes trailers)
{
    if (trailers.size > HTTP_TRAILERS_LIMIT)
        return fail_for_size(wasi, HTTP_ERROR_REQUEST_TRAILER_SECTION_SIZE, HTTP_ERROR_RESPONSE_TRAILER_SECTION_SIZE);
    write_last_part(exchange_of(wasi), HTTP_PART_END, trailers);
    return HTTP_ERROR_NONE;
}

static struct wasi_stream_status output_status(const struct http_exchange *exchange)
{
    struct wasi_stream_status status = pipe_output_status(&exchange->pipe);
    if (exchange->output > HTTP_OUTPUT_BEGUN || job_must_stop(exchange->pipe.set->job))
        return (struct wasi_stream_status){0, WASI_STREAM_BROKEN};
    status.size = exchange->output == HTTP_OUTPUT_NEW ? 0 : status.size - MIN(status.size, RESERVED_CREDIT);
    return status;
}

static struct wasi_stream_status check_output(struct wasi_stream *stream)
{
    struct http_exchange *exchange = CONTAINER_OF(stream, struct http_exchange, wasi.output);
    lock(exchange);
    struct wasi_stream_status status = output_status(exchange);
    unlock(exchange);
    return status;
}

static size_t write_output(struct wasi_stream *stream, struct bytes bytes)
{
    struct http_exchange *exchange = CONTAINER_OF(stream, struct http_exchange, wasi.output);
    lock(exchange);
    bytes.size = MIN(bytes.size, output_status(exchange).size);
    if (bytes.size && !write_part(exchange, HTTP_PART_DATA, bytes))
        bytes.size = 0;
    unlock(exchange);
    return bytes.size;
}

struct buffer http_exchange_take_unsent(struct http_exchange *exchange)
{
    lock(exchange);
    struct buffer unsent = pipe_take_unsent(&exchange->pipe);
    unlock(exchange);
    buffer_append(&unsent, exchange->held_end.data, exchange->held_end.size);
    return unsent;
}

/* ---- Lifetime */

static void close_outbound(struct wasi_http_exchange *wasi)
{
    struct http_exchange *exchange = exchange_of(wasi);
    assert(exchange->incoming.kind != HTTP_MESSAGE_REQUEST);
    lock(exchange);
    pipe_close(&exchange->pipe);
    unlock(exchange);
    http_exchange_free(exchange);
    budget_free(exchange);
}

static void init(struct http_exchange *exchange, enum http_message_kind incoming)
{
    static const struct wasi_http_hooks hooks = {check_arrival, send_head, finish, fail, close_outbound};
    static const struct wasi_stream_hooks input_hooks = {.check = check_input, .read = read_input};
    static const struct wasi_stream_hooks output_hooks = {.check = check_output, .write = write_output};
    exchange->wasi = (struct wasi_http_exchange){&hooks, {&input_hooks}, {&output_hooks}};
    exchange->pipe.receive = receive;
    http_receiver_init(&exchange->incoming, incoming, exchange->pipe.received.budget);
}

void http_exchange_attach(struct http_exchange *exchange, struct pipe_set *pipes, struct bytes first_parts)
{
    pipe_attach(&exchange->pipe, pipes, STREAM_HTTP);
    init(exchange, HTTP_MESSAGE_REQUEST);
    exchange->credited = http_receiver_feed(&exchange->incoming, first_parts);
}

struct http_exchange *http_exchange_open(struct pipe_set *pipes, const struct http_timeouts *timeouts,
                                         enum http_error *error)
{
    struct worker *worker = pipes->job->worker;
    struct http_exchange *exchange = budget_alloc(&worker->messages, sizeof *exchange);
    *error = HTTP_ERROR_CONNECTION_LIMIT_REACHED;
    if (!exchange)
        return NULL;
    worker_lock(worker);
    bool is_open =
        pipe_open(&exchange->pipe, pipes, SERVICE_HTTP, (struct bytes){(const uint8_t *)timeouts, sizeof *timeouts});
    init(exchange, HTTP_MESSAGE_RESPONSE);
    worker_unlock(worker);
    if (!is_open) {
        budget_free(exchange);
        return NULL;
    }
    *error = HTTP_ERROR_NONE;
    return exchange;
}

void http_exchange_free(struct http_exchange *exchange)
{
    http_receiver_free(&exchange->incoming);
    buffer_free(&exchange->held_end);
}
