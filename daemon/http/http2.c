#include "daemon/http/http2.h"

#include "config/http_status.h"
#include "daemon/http/response.h"
#include "daemon/io/http2.h"

#include <stdlib.h>

/* Nothing more is read from a client that leaves this many frames unsent. */
enum { MAX_QUEUED_FRAMES = 1024 };

struct http2 {
    struct http_connection *connection;
    nghttp2_session *session;
    struct link streams;
    struct link woken;     /* Streams to look at before the next frames are sent. */
    struct buffer cookie;  /* Its crumbs so far, which a guest expects as one field. */
    struct buffer headers; /* An array of nghttp2_nv, for a moment. */
    bool is_in_head, has_sent_goaway;
    int64_t head_time;
    size_t section_size;
};

struct http2_stream {
    struct http2 *http;
    struct link link, in_woken;
    int32_t id;
    struct exchange *exchange;
    size_t unacknowledged; /* Of the request's body. */
    bool is_deferred, is_reset;
};

static struct http2_stream *stream_of(const struct http2 *http, int32_t id)
{
    return nghttp2_session_get_stream_user_data(http->session, id);
}

static void wake(void *client)
{
    struct http2_stream *stream = client;
    if (list_is_empty(&stream->in_woken))
        list_append(&stream->http->woken, &stream->in_woken);
    transport_flush_soon(&stream->http->connection->transport);
}

static void reset(struct http2_stream *stream, uint32_t error)
{
    if (!stream->is_reset)
        nghttp2_submit_rst_stream(stream->http->session, NGHTTP2_FLAG_NONE, stream->id, error);
    stream->is_reset = true;
}

static struct http2_stream *open_stream(struct http2 *http, int32_t id)
{
    struct http2_stream *stream = calloc(1, sizeof *stream);
    struct exchange *exchange = stream ? exchange_open(http->connection->site, wake, stream) : NULL;
    if (!exchange) {
        free(stream);
        nghttp2_submit_rst_stream(http->session, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
        return NULL;
    }
    *stream = (struct http2_stream){.http = http, .id = id, .exchange = exchange};
    list_init(&stream->in_woken);
    list_append(&http->streams, &stream->link);
    nghttp2_session_set_stream_user_data(http->session, id, stream);
    connection_add_exchange(http->connection);
    return stream;
}

static void close_stream(struct http2_stream *stream)
{
    exchange_close(stream->exchange);
    list_remove(&stream->link);
    list_remove(&stream->in_woken);
    connection_remove_exchange(stream->http->connection);
    free(stream);
}

static void send_goaway(struct http2 *http)
{
    if (!http->has_sent_goaway)
        http2_submit_goaway(http->session);
    http->has_sent_goaway = true;
}

/* ---- Reading requests */

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)session, (void)frame;
    struct http2 *http = context;
    request_head_clear(&http->connection->head);
    buffer_free(&http->cookie);
    http->is_in_head = true;
    http->head_time = 0;
    http->section_size = 0;
    return 0;
}

static void add_crumb(struct http2 *http, struct bytes crumb)
{
    if (http->cookie.size > REQUEST_HEAD_LIMIT)
        return;
    if (http->cookie.size)
        buffer_append(&http->cookie, "; ", 2);
    buffer_append(&http->cookie, crumb.data, crumb.size);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_size,
                     const uint8_t *value, size_t value_size, uint8_t flags, void *context)
{
    (void)session, (void)flags;
    struct http2 *http = context;
    if (!http2_count_field(&http->section_size, frame, name_size + value_size))
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    struct request_head *head = &http->connection->head;
    struct http_field field = {{name, name_size}, {value, value_size}};
    if (http_field_is(field, ":method"))
        request_head_set_method(head, field.value);
    else if (http_field_is(field, ":authority"))
        request_head_set_authority(head, field.value);
    else if (http_field_is(field, ":path"))
        request_head_add_to_target(head, field.value);
    else if (http_field_is(field, "cookie"))
        add_crumb(http, field.value);
    else if (!http_field_is(field, ":scheme"))
        request_head_add_field(head, field.name, field.value);
    return 0;
}

static struct http2_stream *begin_request(struct http2 *http, int32_t id)
{
    struct request_head *head = &http->connection->head;
    head->protocol = "HTTP/2.0";
    if (http->cookie.failed)
        request_head_refuse(head, STATUS_UNAVAILABLE);
    if (http->cookie.size)
        request_head_add_field(head, bytes_of_string("cookie"), buffer_bytes(&http->cookie));
    buffer_free(&http->cookie);
    struct http2_stream *stream = open_stream(http, id);
    if (stream)
        exchange_add_head(stream->exchange, head, &http->connection->peer);
    return stream;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)session;
    struct http2 *http = context;
    bool is_headers = frame->hd.type == NGHTTP2_HEADERS;
    http->is_in_head = false;
    if (frame->hd.type == NGHTTP2_PING && frame->hd.flags & NGHTTP2_FLAG_ACK && http->connection->site->is_draining)
        send_goaway(http);
    if (!is_headers && frame->hd.type != NGHTTP2_DATA)
        return 0;
    bool is_new = is_headers && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
    struct http2_stream *stream =
        is_new ? begin_request(http, frame->hd.stream_id) : stream_of(http, frame->hd.stream_id);
    if (!stream)
        return 0;
    if (!is_headers) /* A section that nghttp2 refused may have left fields behind. */
        request_head_clear(&http->connection->head);
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        exchange_add_end(stream->exchange, &http->connection->head);
    wake(stream);
    return 0;
}

static int on_invalid_frame(nghttp2_session *session, const nghttp2_frame *frame, int error, void *context)
{
    (void)session, (void)frame, (void)error;
    ((struct http2 *)context)->is_in_head = false;
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data, size_t size, void *context)
{
    (void)flags;
    /* Only streams are ever held back, so that one cannot stall the others on its connection. */
    nghttp2_session_consume_connection(session, size);
    struct http2_stream *stream = stream_of(context, id);
    if (stream) {
        stream->unacknowledged += size;
        exchange_add_body(stream->exchange, (struct bytes){data, size});
        wake(stream);
    }
    return 0;
}

static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)context;
    http2_stop_unwanted_request(session, frame);
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t error, void *context)
{
    (void)session, (void)error;
    struct http2_stream *stream = stream_of(context, id);
    if (stream)
        close_stream(stream);
    return 0;
}

/* A request that is reset in the same read never reaches a worker. */
static void on_received(struct http_connection *connection, struct bytes data)
{
    struct http2 *http = connection->state;
    if (nghttp2_session_mem_recv(http->session, data.data, data.size) < 0) {
        transport_close(&connection->transport);
        return;
    }
    LIST_EACH(stream, &http->woken, struct http2_stream, in_woken)
        exchange_flush(stream->exchange);
    connection->transport.is_held = nghttp2_session_get_outbound_queue_size(http->session) > MAX_QUEUED_FRAMES;
    transport_flush_soon(&connection->transport);
}

/* ---- Writing responses */

static void add_header(struct http2 *http, struct http_field field)
{
    nghttp2_nv header = {(uint8_t *)field.name.data, (uint8_t *)field.value.data, field.name.size, field.value.size};
    buffer_append(&http->headers, &header, sizeof header);
}

/* Returns how many have been added, and starts anew. None, if memory was short. */
static size_t take_headers(struct http2 *http, const nghttp2_nv **headers)
{
    size_t count = http->headers.size / sizeof **headers;
    *headers = (const nghttp2_nv *)http->headers.data;
    http->headers.size = 0;
    if (!http->headers.failed)
        return count;
    buffer_free(&http->headers);
    return 0;
}

static bool submit_trailers(struct http2_stream *stream, struct bytes trailers)
{
    const nghttp2_nv *headers;
    for (struct http_field field; http_fields_next(&trailers, &field);)
        add_header(stream->http, field);
    size_t count = take_headers(stream->http, &headers);
    return count && nghttp2_submit_trailer(stream->http->session, stream->id, headers, count) == 0;
}

static ssize_t read_body(nghttp2_session *session, int32_t id, uint8_t *to, size_t room, uint32_t *flags,
                         nghttp2_data_source *source, void *context)
{
    (void)session, (void)id, (void)context;
    struct http2_stream *stream = source->ptr;
    struct bytes body = response_body(stream->exchange);
    size_t size = MIN(body.size, room);
    if (size) {
        memcpy(to, body.data, size);
        response_take_body(stream->exchange, size);
    }
    enum response_state state = response_state(stream->exchange);
    if (state == RESPONSE_ENDED) {
        struct bytes trailers = response_trailers(stream->exchange);
        *flags |= NGHTTP2_DATA_FLAG_EOF | (trailers.size ? NGHTTP2_DATA_FLAG_NO_END_STREAM : 0);
        return !trailers.size || submit_trailers(stream, trailers) ? (ssize_t)size
                                                                   : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    if (size)
        return (ssize_t)size;
    stream->is_deferred = state == RESPONSE_FLOWING;
    return stream->is_deferred ? NGHTTP2_ERR_DEFERRED : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static void submit_head(struct http2_stream *stream, struct response_head *head)
{
    const nghttp2_nv *headers;
    const nghttp2_data_provider body = {{.ptr = stream}, read_body};
    add_header(stream->http, (struct http_field){bytes_of_string(":status"), head->status_digits});
    for (struct http_field field; response_next_field(head, &field);)
        add_header(stream->http, field);
    size_t count = take_headers(stream->http, &headers);
    if (!count ||
        nghttp2_submit_response(stream->http->session, stream->id, headers, count, head->has_body ? &body : NULL) != 0)
        reset(stream, NGHTTP2_INTERNAL_ERROR);
}

static void advance(struct http2_stream *stream)
{
    static const nghttp2_nv go_on = {(uint8_t *)":status", (uint8_t *)"100", 7, 3};
    nghttp2_session *session = stream->http->session;
    struct exchange *exchange = stream->exchange;
    struct response_head head;
    if (stream->unacknowledged && exchange_has_room(exchange)) {
        nghttp2_session_consume_stream(session, stream->id, stream->unacknowledged);
        stream->unacknowledged = 0;
    }
    if (response_take_continue(exchange))
        nghttp2_submit_headers(session, NGHTTP2_FLAG_NONE, stream->id, NULL, &go_on, 1, NULL);
    if (response_take_head(exchange, &head)) {
        submit_head(stream, &head);
    } else if (response_state(exchange) == RESPONSE_CUT_OFF) {
        reset(stream, NGHTTP2_INTERNAL_ERROR);
    } else if (stream->is_deferred) {
        stream->is_deferred = false;
        nghttp2_session_resume_data(session, stream->id);
    }
}

static int on_frame_not_sent(nghttp2_session *session, const nghttp2_frame *frame, int error, void *context)
{
    (void)session;
    struct http2_stream *stream =
        error == NGHTTP2_ERR_FRAME_SIZE_ERROR ? stream_of(context, frame->hd.stream_id) : NULL;
    if (stream)
        reset(stream, NGHTTP2_INTERNAL_ERROR);
    return 0;
}

static void on_drained(struct http_connection *connection)
{
    struct http2 *http = connection->state;
    for (struct http2_stream *stream; (stream = LIST_FRONT(&http->woken, struct http2_stream, in_woken));) {
        list_remove(&stream->in_woken);
        advance(stream);
    }
    if (http2_send(http->session, &connection->transport) != 0)
        transport_close(&connection->transport);
    connection->transport.is_held = nghttp2_session_get_outbound_queue_size(http->session) > MAX_QUEUED_FRAMES;
}

/* ---- The connection */

static void set_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(callbacks, on_invalid_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(callbacks, on_frame_not_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
}

static bool open_http2(struct http_connection *connection)
{
    struct http2 *http = calloc(1, sizeof *http);
    if (!http)
        return false;
    http->connection = connection;
    list_init(&http->streams);
    list_init(&http->woken);
    struct http2_setup setup = {set_callbacks, NULL, connection->site->config->max_streams, REQUEST_HEAD_LIMIT};
    http->session = http2_open(&setup, http);
    if (!http->session) {
        free(http);
        return false;
    }
    connection->state = http;
    return true;
}

/* A stream is dropped by a frame, so a client that reads nothing at all loses its connection instead. */
static void sweep(struct http_connection *connection)
{
    struct http2 *http = connection->state;
    http->head_time += http->is_in_head ? HTTP_SWEEP : 0;
    if (http->head_time > connection->site->config->http_header_timeout)
        transport_close(&connection->transport);
    LIST_EACH(stream, &http->streams, struct http2_stream, link) {
        if (!response_has_stalled(stream->exchange))
            continue;
        if (stream->is_reset)
            transport_reset(&connection->transport);
        reset(stream, NGHTTP2_CANCEL);
        transport_flush_soon(&connection->transport);
    }
}

static void wind_down(struct http_connection *connection, bool is_final)
{
    struct http2 *http = connection->state;
    if (is_final)
        send_goaway(http);
    else
        http2_submit_shutdown_notice(http->session);
    transport_flush_soon(&connection->transport);
}

static void close_http2(struct http_connection *connection)
{
    struct http2 *http = connection->state;
    nghttp2_session_del(http->session);
    LIST_EACH(stream, &http->streams, struct http2_stream, link)
        close_stream(stream);
    buffer_free(&http->cookie);
    buffer_free(&http->headers);
    free(http);
}

const struct http_protocol http2_protocol = {open_http2, on_received, on_drained, sweep, wind_down, close_http2};
