/* One HTTP/2 connection: bytes to and from nghttp2, and its events to the RPCs. */
#include "daemon/rpc/session.h"

#include "daemon/base/log.h"
#include "daemon/io/http2.h"
#include "daemon/rpc/connection_limit.h"
#include "daemon/rpc/request.h"

#include <stdlib.h>

/* A client that asks faster than it reads has this many frames queued before it is made to wait. */
enum { MAX_QUEUED_FRAMES = 16384 };

static struct rpc *rpc_of(nghttp2_session *session, int32_t stream_id)
{
    return nghttp2_session_get_stream_user_data(session, stream_id);
}

/* Port scanners and the like would fill the log. */
static void log_trouble(const struct connection *connection, struct bytes cause)
{
    if (!peer_is_anonymous(&connection->peer))
        log_line("connection", "closing the one from %s: %.*s", connection->peer.name, (int)cause.size, cause.data);
}

static void drop(struct connection *connection, const char *cause)
{
    log_trouble(connection, bytes_of_string(cause));
    transport_close(&connection->transport);
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct connection *connection = context;
    connection->section_size = 0;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    headers_clear(&connection->headers);
    struct rpc *rpc = rpc_open(connection, frame->hd.stream_id);
    nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, rpc);
    return rpc ? 0 : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_size,
                     const uint8_t *value, size_t value_size, uint8_t flags, void *context)
{
    (void)session, (void)flags;
    struct connection *connection = context;
    if (!http2_count_field(&connection->section_size, frame, name_size + value_size))
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    headers_add(&connection->headers, (struct bytes){name, name_size}, (struct bytes){value, value_size});
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct connection *connection = context;
    if (frame->hd.type == NGHTTP2_PING && frame->hd.flags & NGHTTP2_FLAG_ACK && connection->set->is_draining)
        connection_send_goaway(connection);
    bool is_request = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    struct rpc *rpc = is_request ? rpc_of(session, frame->hd.stream_id) : NULL;
    if (rpc && frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST)
        rpc_on_headers(rpc, &connection->headers);
    if (rpc && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        rpc_on_half_close(rpc);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream_id, const uint8_t *data, size_t size,
                   void *context)
{
    (void)flags;
    ((struct connection *)context)->has_received_data = true;
    /* Only streams are ever held back, so that one call cannot stall the others on its connection. */
    nghttp2_session_consume_connection(session, size);
    struct rpc *rpc = rpc_of(session, stream_id);
    if (rpc)
        rpc_on_data(rpc, (struct bytes){data, size});
    return 0;
}

static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    if (frame->hd.type == NGHTTP2_GOAWAY && frame->goaway.error_code != NGHTTP2_NO_ERROR)
        log_trouble(context, frame->goaway.opaque_data_len
                                 ? (struct bytes){frame->goaway.opaque_data, frame->goaway.opaque_data_len}
                                 : bytes_of_string(nghttp2_http2_strerror(frame->goaway.error_code)));
    http2_stop_unwanted_request(session, frame);
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t stream_id, uint32_t error, void *context)
{
    (void)error, (void)context;
    struct rpc *rpc = rpc_of(session, stream_id);
    if (rpc)
        rpc_on_stream_close(rpc);
    return 0;
}

/* Returns nghttp2's error, if it is negative. */
static ssize_t feed(struct connection *connection, struct bytes data)
{
    ssize_t result = 0;
    while (data.size && result >= 0) {
        struct bytes chunk = frame_filter_next(&connection->filter, &data);
        if (chunk.size)
            result = nghttp2_session_mem_recv(connection->session, chunk.data, chunk.size);
    }
    return result;
}

static void hold_if_behind(struct connection *connection)
{
    connection->transport.is_held = nghttp2_session_get_outbound_queue_size(connection->session) > MAX_QUEUED_FRAMES;
}

static void on_received(struct transport *transport, struct bytes data)
{
    struct connection *connection = CONTAINER_OF(transport, struct connection, transport);
    /* A peer without a token may not make the daemon queue answers for it. */
    bool is_unread = transport_backlog(transport) && peer_is_anonymous(&connection->peer);
    ssize_t result = is_unread ? 0 : feed(connection, data);
    if (result < 0)
        drop(connection, nghttp2_strerror((int)result));
    else if (is_unread)
        drop(connection, "it does not read what it is sent");
    hold_if_behind(connection);
    transport_flush_soon(transport);
}

static void on_drained(struct transport *transport)
{
    struct connection *connection = CONTAINER_OF(transport, struct connection, transport);
    if (transport->tls && !tls_is_established(transport->tls))
        return;
    int error = http2_send(connection->session, transport);
    hold_if_behind(connection);
    if (error)
        drop(connection, nghttp2_strerror(error));
}

static void on_closed(struct transport *transport)
{
    struct connection *connection = CONTAINER_OF(transport, struct connection, transport);
    struct connection_set *set = connection->set;
    for (struct rpc *rpc; (rpc = LIST_FRONT(&connection->rpcs, struct rpc, link));)
        rpc_on_stream_close(rpc);
    nghttp2_session_del(connection->session);
    connection_limit_release(connection);
    list_remove(&connection->link);
    free(connection);
    set->count--;
    set->disconnected(set);
}

static void set_callbacks(nghttp2_session_callbacks *callbacks)
{
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
}

static void set_options(nghttp2_option *options)
{
    /* Its checks refuse grpc-java's :authority, which is a socket's path. rpc_on_headers checks what is used. */
    nghttp2_option_set_no_http_messaging(options, true);
    /* Honest clients reset a stream for each deadline that passes. The work that resets can leave behind is bounded
     * by each tenant's `queue` instead. */
    nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
}

bool session_open(struct connection_set *set, int fd, struct tls_session *tls, const struct peer *peer)
{
    static const struct transport_hooks hooks = {on_received, on_drained, on_closed};
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return false;
    connection->set = set;
    connection->peer = *peer;
    connection->filter = frame_filter_open();
    list_init(&connection->rpcs);
    connection->session = http2_open(&(struct http2_setup){set_callbacks, set_options, set->max_streams}, connection);
    if (!connection->session || !transport_open(&connection->transport, set->loop, fd, tls, &hooks)) {
        nghttp2_session_del(connection->session);
        free(connection);
        return false;
    }
    list_append(&set->all, &connection->link);
    set->count++;
    transport_flush_soon(&connection->transport);
    return true;
}
