/* One HTTP/2 connection: bytes to and from nghttp2, and its events to the RPCs. */
#include "daemon/rpc/connection.h"

#include "daemon/base/log.h"
#include "daemon/rpc/seats.h"

#include <stdlib.h>

#define STREAM_WINDOW (256 * KIB)
#define CONNECTION_WINDOW (4 * MIB)
#define SEND_BATCH (64 * KIB)
/* A client that asks faster than it reads has this many frames queued before it is made to wait. */
enum { MAX_QUEUED_FRAMES = 16384 };

static const uint8_t closing_ping[8] = "closing";

static struct rpc *rpc_of(nghttp2_session *session, int32_t stream_id)
{
    return nghttp2_session_get_stream_user_data(session, stream_id);
}

/* Port scanners and the like would fill the log. */
static void log_trouble(const struct connection *connection, struct bytes cause)
{
    if (!peer_is_stranger(&connection->peer))
        log_line("connection", "closing the one from %s: %.*s", connection->peer.name, (int)cause.size, cause.data);
}

static void drop(struct connection *connection, const char *cause)
{
    log_trouble(connection, bytes_of_string(cause));
    wire_close(&connection->wire);
}

static int on_begin_headers(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct connection *connection = context;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    for (size_t i = 0; i < HEADER_COUNT; i++)
        connection->headers.values[i][0] = 0;
    connection->headers.seen = 0;
    connection->headers.bad_header = NULL;
    struct rpc *rpc = rpc_open(connection, frame->hd.stream_id);
    nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, rpc);
    return rpc ? 0 : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_size,
                     const uint8_t *value, size_t value_size, uint8_t flags, void *context)
{
    static const struct bytes names[] = {
#define X(header, text) {(const uint8_t *)(text), sizeof(text) - 1},
        REQUEST_HEADERS(X)
#undef X
    };
    (void)session, (void)frame, (void)flags;
    struct header_block *headers = &((struct connection *)context)->headers;
    for (size_t i = 0; i < HEADER_COUNT; i++) {
        if (!bytes_equal(names[i], (struct bytes){name, name_size}))
            continue;
        /* A proxy and the daemon must not be able to disagree on which of two tenants was meant. */
        if (headers->seen & 1U << i || value_size >= HEADER_VALUE_SIZE || memchr(value, 0, value_size))
            headers->bad_header = (const char *)names[i].data;
        else
            *(char *)mempcpy(headers->values[i], value, value_size) = 0;
        headers->seen |= 1U << i;
        break;
    }
    return 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct connection *connection = context;
    if (frame->hd.type == NGHTTP2_PING && frame->hd.flags & NGHTTP2_FLAG_ACK && connection->server->is_draining)
        connection_say_goodbye(connection);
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
    (void)flags, (void)context;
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
    /* Once it has its status, a client that is still sending is told that it can stop. */
    if (frame->hd.type == NGHTTP2_HEADERS && frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
        !nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id))
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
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
        struct bytes piece = sieve_next(&connection->sieve, &data);
        if (piece.size)
            result = nghttp2_session_mem_recv(connection->session, piece.data, piece.size);
    }
    return result;
}

static void hold_if_behind(struct connection *connection)
{
    connection->wire.is_held = nghttp2_session_get_outbound_queue_size(connection->session) > MAX_QUEUED_FRAMES;
}

static void on_received(struct wire *wire, struct bytes data)
{
    struct connection *connection = CONTAINER_OF(wire, struct connection, wire);
    /* Whoever has shown no right to be here may not leave answers piling up. */
    bool is_unread = wire_backlog(wire) && peer_is_stranger(&connection->peer);
    ssize_t result = is_unread ? 0 : feed(connection, data);
    if (result < 0)
        drop(connection, nghttp2_strerror((int)result));
    else if (is_unread)
        drop(connection, "it does not read what it is sent");
    hold_if_behind(connection);
    wire_flush_soon(wire);
}

static void on_drained(struct wire *wire)
{
    struct connection *connection = CONTAINER_OF(wire, struct connection, wire);
    nghttp2_session *session = connection->session;
    if (wire->tls && !tls_is_established(wire->tls))
        return;
    ssize_t size = 0;
    const uint8_t *data;
    while (wire->out.size < SEND_BATCH && (size = nghttp2_session_mem_send(session, &data)) > 0)
        buffer_append(&wire->out, data, size);
    hold_if_behind(connection);
    if (size < 0)
        drop(connection, nghttp2_strerror((int)size));
    else if (!wire->out.size && !nghttp2_session_want_read(session) && !nghttp2_session_want_write(session))
        wire_close(wire);
}

static void on_closed(struct wire *wire)
{
    struct connection *connection = CONTAINER_OF(wire, struct connection, wire);
    struct server *server = connection->server;
    for (struct rpc *rpc; (rpc = LIST_FRONT(&connection->rpcs, struct rpc, link));)
        rpc_on_stream_close(rpc);
    nghttp2_session_del(connection->session);
    seats_give_up(connection);
    list_remove(&connection->link);
    free(connection);
    server->connection_count--;
    server->disconnected(server);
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
    nghttp2_option_set_no_auto_window_update(options, true);
    nghttp2_option_set_no_closed_streams(options, true);
    /* Its checks refuse grpc-java's :authority, which is a socket's path. rpc_on_headers checks what is used. */
    nghttp2_option_set_no_http_messaging(options, true);
    /* Honest clients reset a stream for each deadline that passes. The work that resets can leave behind is bounded
     * by each tenant's `queue` instead. */
    nghttp2_option_set_stream_reset_rate_limit(options, UINT32_MAX, UINT32_MAX);
}

static bool open_session(struct connection *connection)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *options = NULL;
    bool opened = nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&options) == 0;
    if (opened) {
        set_callbacks(callbacks);
        set_options(options);
        opened = nghttp2_session_server_new2(&connection->session, callbacks, connection, options) == 0;
    }
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
    return opened;
}

static bool announce_settings(struct connection *connection)
{
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, connection->server->max_streams},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW},
    };
    return nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)) == 0 &&
           nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW) == 0;
}

struct connection *connection_open(struct server *server, int fd, struct tls_session *tls, const struct peer *peer)
{
    static const struct wire_hooks hooks = {on_received, on_drained, on_closed};
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    connection->server = server;
    connection->peer = *peer;
    connection->sieve = sieve_open();
    list_init(&connection->rpcs);
    if (!open_session(connection) || !announce_settings(connection) ||
        !wire_open(&connection->wire, server->loop, fd, tls, &hooks)) {
        nghttp2_session_del(connection->session);
        free(connection);
        return NULL;
    }
    list_append(&server->connections, &connection->link);
    server->connection_count++;
    wire_flush_soon(&connection->wire);
    return connection;
}

/* The first GOAWAY refuses nothing. When the ping comes back, every call sent before the client saw it has arrived. */
void connection_warn_of_closing(struct connection *connection)
{
    nghttp2_submit_shutdown_notice(connection->session);
    nghttp2_submit_ping(connection->session, NGHTTP2_FLAG_NONE, closing_ping);
    wire_flush_soon(&connection->wire);
}

void connection_say_goodbye(struct connection *connection)
{
    if (connection->has_said_goodbye)
        return;
    connection->has_said_goodbye = true;
    int32_t last = nghttp2_session_get_last_proc_stream_id(connection->session);
    nghttp2_submit_goaway(connection->session, NGHTTP2_FLAG_NONE, last, NGHTTP2_NO_ERROR, NULL, 0);
    wire_flush_soon(&connection->wire);
    if (connection->wire.tls && !tls_is_established(connection->wire.tls))
        wire_close(&connection->wire);
}
