/* Drives nghttp2 over a transport, and hands what arrives to the call that it belongs to. */
#include "client/library/connection.h"

#include "base/clock.h"
#include "config/version.h"

#include <stdio.h>
#include <stdlib.h>

enum { STREAM_WINDOW = 4 * MIB, CONNECTION_WINDOW = GIB, LARGEST_BACKLOG = 64 * KIB, MOST_HEADERS = 12 };

static void mark_ended(struct tenure_stream *stream)
{
    struct tenure_stream **link = &stream->client->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    stream->has_ended = true;
}

/* By the list rather than by nghttp2's user data, which a call whose headers are still queued cannot take back. */
static struct tenure_stream *stream_of(struct tenure_client *client, int32_t id)
{
    struct tenure_stream *stream = client->streams;
    while (stream && stream->id != id)
        stream = stream->next;
    return stream;
}

void connection_end_call(struct tenure_stream *stream)
{
    if (stream->has_ended)
        return;
    mark_ended(stream);
    nghttp2_submit_rst_stream(stream->client->session, NGHTTP2_FLAG_NONE, stream->id, NGHTTP2_CANCEL);
}

static void drop_connection(struct tenure_client *client, const char *cause)
{
    bool may_want_tls =
        !client->has_greeted && !client->is_adopted && !client->address.is_unix && !client->transport.tls;
    while (client->streams) {
        status_set(&client->streams->status, GRPC_UNAVAILABLE, "lost the connection to %s: %s%s",
                   client->is_adopted ? "the daemon" : address_format(&client->address).text, cause,
                   may_want_tls ? "; does it expect TLS?" : "");
        mark_ended(client->streams);
    }
    nghttp2_session_del(client->session);
    client->session = NULL;
    transport_close(&client->transport);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name, size_t name_size,
                     const uint8_t *value, size_t value_size, uint8_t flags, void *client)
{
    (void)session, (void)flags;
    struct tenure_stream *stream = stream_of(client, frame->hd.stream_id);
    if (stream)
        stream->has_status |=
            status_read_header(&stream->status, (struct bytes){name, name_size}, (struct bytes){value, value_size});
    return 0;
}

/* A stream's window opens again only as its replies are taken, which holds back a guest whose reader is slow. */
static int on_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data, size_t size, void *client)
{
    (void)flags;
    struct tenure_stream *stream = stream_of(client, id);
    if (stream && !stream->has_status)
        buffer_append(&stream->replies.buffer, data, size);
    else
        nghttp2_session_consume_stream(session, id, size);
    return nghttp2_session_consume_connection(session, size) ? NGHTTP2_ERR_CALLBACK_FAILURE : 0;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct tenure_client *client = context;
    client->has_greeted = true;
    struct tenure_stream *stream = stream_of(client, frame->hd.stream_id);
    bool carries_response = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;
    if (!stream || !carries_response || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    if (!stream->has_status)
        status_set(&stream->status, GRPC_UNKNOWN, "the response has no gRPC status");
    if (nghttp2_session_get_stream_local_close(session, stream->id))
        mark_ended(stream);
    else
        connection_end_call(stream);
    return 0;
}

static int on_stream_close(nghttp2_session *session, int32_t id, uint32_t error, void *client)
{
    (void)session;
    struct tenure_stream *stream = stream_of(client, id);
    if (!stream)
        return 0;
    enum grpc_status code = error == NGHTTP2_REFUSED_STREAM ? GRPC_UNAVAILABLE
                            : error == NGHTTP2_CANCEL       ? GRPC_CANCELLED
                                                            : GRPC_INTERNAL;
    status_set(&stream->status, code, "the server reset the call: %s", nghttp2_http2_strerror(error));
    mark_ended(stream);
    return 0;
}

static ssize_t read_requests(nghttp2_session *session, int32_t id, uint8_t *out, size_t room, uint32_t *flags,
                             nghttp2_data_source *source, void *client)
{
    (void)session, (void)source;
    struct tenure_stream *stream = stream_of(client, id);
    if (!stream)
        return NGHTTP2_ERR_DEFERRED;
    struct bytes front = byte_queue_front(&stream->requests);
    size_t size = MIN(front.size, room);
    if (size)
        memcpy(out, front.data, size);
    byte_queue_take(&stream->requests, size);
    if (size == front.size && stream->requests_have_ended)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    else if (size == 0)
        return NGHTTP2_ERR_DEFERRED;
    return (ssize_t)size;
}

static bool start_session(struct tenure_client *client)
{
    static const nghttp2_settings_entry settings[] = {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
                                                      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW}};
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *option = NULL;
    bool ok = nghttp2_session_callbacks_new(&callbacks) == 0;
    if (ok)
        ok = nghttp2_option_new(&option) == 0;
    if (ok) {
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_close);
        nghttp2_option_set_no_auto_window_update(option, true);
        ok = !nghttp2_session_client_new2(&client->session, callbacks, client, option);
    }
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(option);
    client->has_greeted = false;
    if (!ok || nghttp2_submit_settings(client->session, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings)) != 0)
        return false;
    return nghttp2_session_set_local_window_size(client->session, NGHTTP2_FLAG_NONE, 0, CONNECTION_WINDOW) == 0;
}

void connection_flush(struct tenure_client *client)
{
    struct fault fault;
    for (ssize_t size = 1; client->session && size > 0;) {
        while (size > 0 && client->transport.unsent.size < LARGEST_BACKLOG) {
            const uint8_t *data;
            size = nghttp2_session_mem_send(client->session, &data);
            if (size > 0)
                transport_queue(&client->transport, (struct bytes){data, size});
        }
        if (size < 0 || !transport_flush(&client->transport, &fault))
            drop_connection(client, size < 0 ? nghttp2_strerror((int)size) : fault.message);
        else if (client->transport.unsent.size)
            return;
    }
    if (client->session && !nghttp2_session_want_read(client->session))
        drop_connection(client, client->has_greeted ? "the other end closed it" : "the answer is not HTTP/2");
}

static void receive(struct tenure_client *client)
{
    struct fault fault;
    client->received.size = 0;
    bool is_open = transport_read(&client->transport, &client->received, &fault);
    ssize_t result = nghttp2_session_mem_recv(client->session, client->received.data, client->received.size);
    if (result < 0 || !is_open)
        drop_connection(client, result < 0 ? nghttp2_strerror((int)result) : fault.message);
}

bool connection_pump(struct tenure_client *client, int input, int64_t deadline)
{
    struct pollfd watched[] = {transport_interest(&client->transport), {.fd = input, .events = POLLIN}};
    if (!client->session || !dial_poll(watched, COUNT_OF(watched), deadline))
        return false;
    if (watched[0].revents & ~POLLOUT)
        receive(client);
    return watched[1].revents != 0;
}

static bool connect_client(struct tenure_client *client, struct tenure_status *status)
{
    struct fault fault;
    if (!client->is_adopted && !transport_open(&client->transport, &client->address, &client->options, &fault))
        return status_set(status, GRPC_UNAVAILABLE, "%s", fault.message);
    if (client->transport.fd < 0)
        return status_set(status, GRPC_UNAVAILABLE, "the connection to the daemon is closed");
    if (start_session(client))
        return true;
    drop_connection(client, "");
    return status_out_of_memory(status);
}

static bool has_input(const struct tenure_client *client)
{
    return client->session && poll(&(struct pollfd){.fd = client->transport.fd, .events = POLLIN}, 1, 0) > 0;
}

/* While a client is idle, even before its first call, its daemon may have drained or restarted. */
static void notice_closed_connection(struct tenure_client *client)
{
    /* An adopted socket cannot be opened again, and a call on it will say why it closed. */
    if (client->streams || client->is_adopted)
        return;
    while (has_input(client))
        receive(client);
    if (client->session && !nghttp2_session_check_request_allowed(client->session))
        drop_connection(client, "");
}

struct headers {
    nghttp2_nv items[MOST_HEADERS];
    size_t count;
};

static void add_header(struct headers *headers, const char *name, const char *value)
{
    if (value)
        headers->items[headers->count++] =
            (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE};
}

static int32_t submit_request(struct tenure_stream *stream, const char *service)
{
    struct tenure_client *client = stream->client;
    char path[256], timeout[GRPC_TIMEOUT_SIZE];
    snprintf(path, sizeof path, "/%s/%s", service, stream->method->name);
    grpc_timeout_format(stream->deadline - clock_now(), timeout);
    struct address_text authority = address_format(&client->address);
    struct headers headers = {0};
    add_header(&headers, ":method", "POST");
    add_header(&headers, ":scheme", client->transport.tls ? "https" : "http");
    add_header(&headers, ":path", path);
    add_header(&headers, ":authority", client->is_adopted || client->address.is_unix ? "localhost" : authority.text);
    add_header(&headers, "grpc-timeout", stream->deadline == NO_DEADLINE ? NULL : timeout);
    add_header(&headers, "te", "trailers");
    add_header(&headers, "content-type", "application/grpc");
    add_header(&headers, "user-agent", "tenure-c/" TENURE_VERSION);
    add_header(&headers, "x-tenant", client->options.tenant);
    add_header(&headers, "authorization", client->options.token);
    nghttp2_data_provider body = {.read_callback = read_requests};
    return nghttp2_submit_request(client->session, NULL, headers.items, headers.count, &body, NULL);
}

bool connection_start_call(struct tenure_stream *stream, const char *service, struct tenure_status *status)
{
    struct tenure_client *client = stream->client;
    notice_closed_connection(client);
    if (!client->session && !connect_client(client, status))
        return false;
    stream->id = submit_request(stream, service);
    if (stream->id < 0)
        return status_set(status, GRPC_UNAVAILABLE, "cannot start a call: %s", nghttp2_strerror(stream->id));
    stream->next = client->streams;
    client->streams = stream;
    return true;
}

static void copy_options(void *context)
{
    struct tenure_client *client = context;
    struct tenure_options *options = &client->options;
    const char **strings[] = {&options->address,   &options->tenant,   &options->token,      &options->ca_file,
                              &options->cert_file, &options->key_file, &options->server_name};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        const char *prefix = strings[i] == &options->token ? "Bearer " : "";
        *strings[i] = *strings[i] && **strings[i] ? arena_format(&client->arena, "%s%s", prefix, *strings[i]) : NULL;
    }
}

static bool check_header(const char *what, const char *value, struct fault *fault)
{
    return !value || nghttp2_check_header_value_rfc9113((const uint8_t *)value, strlen(value)) ||
           fault_set(fault, FAULT_ARGUMENT, "the %s holds a control character, or ends in a space", what);
}

static bool prepare(struct tenure_client *client, struct fault *fault)
{
    const struct tenure_options *options = &client->options;
    if (!arena_run(&client->arena, copy_options, client, fault) || !check_header("tenant", options->tenant, fault) ||
        !check_header("token", options->token, fault))
        return false;
    if (client->is_adopted)
        return true;
    return options->address ? address_parse(options->address, &client->address, fault)
                            : dial_find_daemon(&client->address, fault);
}

static struct tenure_client *open_client(int fd, const struct tenure_options *options, struct tenure_status *status)
{
    tenure_status_clear(status);
    struct tenure_client *client = calloc(1, sizeof *client);
    if (!client) {
        transport_close(&(struct transport){.fd = fd});
        status_out_of_memory(status);
        return NULL;
    }
    client->options = options ? *options : (struct tenure_options){0};
    client->is_adopted = fd >= 0;
    client->transport.fd = fd;
    struct fault fault;
    if (!prepare(client, &fault))
        status_set(status, grpc_status_of_fault(fault.kind), "%s", fault.message);
    else if (connect_client(client, status))
        return client;
    tenure_disconnect(client);
    return NULL;
}

struct tenure_client *tenure_connect(const struct tenure_options *options, struct tenure_status *status)
{
    return open_client(-1, options, status);
}

struct tenure_client *tenure_adopt(int fd, const struct tenure_options *options, struct tenure_status *status)
{
    if (fd >= 0)
        return open_client(fd, options, status);
    status_set(status, GRPC_INVALID_ARGUMENT, "%d is not a socket", fd);
    return NULL;
}

void tenure_disconnect(struct tenure_client *client)
{
    if (!client)
        return;
    drop_connection(client, "the client disconnected");
    buffer_free(&client->received);
    arena_close(&client->arena);
    free(client);
}
