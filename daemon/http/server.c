#include "daemon/http/server.h"

#include "daemon/base/descriptors.h"
#include "daemon/http/http1.h"
#include "daemon/http/http2.h"

#include <stdlib.h>
#include <unistd.h>

/* As much of HTTP/2's preface as tells it from every method of HTTP/1. */
static const uint8_t preface[] = {'P', 'R', 'I'};

/* How long a connection that has been told to go may take to read that. */
#define FAREWELL (2 * NS_PER_SECOND)

/* ---- A connection */

static struct http_connection *connection_of(const struct transport *transport)
{
    return CONTAINER_OF(transport, struct http_connection, transport);
}

/* NULL if it takes more bytes to tell. */
static const struct http_protocol *detect_protocol(const struct http_connection *connection, struct bytes data)
{
    if (connection->transport.tls)
        return tls_speaks_http2(connection->transport.tls) ? &http2_protocol : &http1_protocol;
    size_t missing = sizeof preface - connection->preface_size;
    if (memcmp(data.data, preface + connection->preface_size, MIN(data.size, missing)) != 0)
        return &http1_protocol;
    return data.size >= missing ? &http2_protocol : NULL;
}

static bool choose_protocol(struct http_connection *connection, struct bytes data)
{
    const struct http_protocol *protocol = detect_protocol(connection, data);
    if (!protocol) {
        connection->preface_size += data.size;
        return false;
    }
    if (!protocol->open(connection)) {
        transport_close(&connection->transport);
        return false;
    }
    connection->protocol = protocol;
    if (connection->preface_size)
        protocol->received(connection, (struct bytes){preface, connection->preface_size});
    return true;
}

static void on_received(struct transport *transport, struct bytes data)
{
    struct http_connection *connection = connection_of(transport);
    if (connection->protocol || choose_protocol(connection, data))
        connection->protocol->received(connection, data);
}

static void on_drained(struct transport *transport)
{
    struct http_connection *connection = connection_of(transport);
    if (connection->protocol)
        connection->protocol->drained(connection);
}

static void on_closed(struct transport *transport)
{
    struct http_connection *connection = connection_of(transport);
    struct http_site *site = connection->site;
    if (connection->protocol)
        connection->protocol->close(connection);
    request_head_free(&connection->head);
    list_remove(&connection->link);
    free(connection);
    site->connection_count--;
    if (site->is_draining)
        site->shrunk(site);
}

static void wind_down(struct http_connection *connection, bool is_final)
{
    if (connection->transport.is_shutting_down)
        return;
    if (connection->protocol)
        connection->protocol->wind_down(connection, is_final);
    else if (is_final)
        transport_close(&connection->transport);
}

/* ---- Timeouts */

static void sweep_connection(struct http_connection *connection)
{
    const struct config *config = connection->site->config;
    struct transport *transport = &connection->transport;
    transport_check_lingering(transport);
    if (transport->is_closing || transport->is_shutting_down)
        return;
    if (connection->protocol)
        connection->protocol->sweep(connection);
    if (connection->exchange_count)
        return;
    connection->idle_time += HTTP_SWEEP;
    int64_t timeout = connection->has_had_request ? config->http_idle_timeout : config->http_header_timeout;
    if (transport_backlog(transport)) /* The end of a response is still unread. */
        timeout = config->stall_timeout ? config->stall_timeout : INT64_MAX - FAREWELL;
    if (connection->idle_time > timeout + FAREWELL)
        transport_reset(transport);
    else if (connection->idle_time > timeout)
        wind_down(connection, true);
}

static void sweep(uv_timer_t *timer)
{
    struct http_site *site = &CONTAINER_OF(timer, struct http_server, sweep_timer)->site;
    LIST_EACH(connection, &site->busy, struct http_connection, link)
        sweep_connection(connection);
    LIST_EACH(connection, &site->idle, struct http_connection, link)
        sweep_connection(connection);
    if (!site->connection_count)
        uv_timer_stop(timer);
}

/* ---- Admitting */

/* At the limit a newcomer displaces the connection that has been without a request longest, so that those who connect
 * and say nothing keep nobody out. */
static bool make_room(struct http_server *server)
{
    if (server->site.connection_count < server->max_connections)
        return true;
    LIST_EACH(connection, &server->site.idle, struct http_connection, link) {
        if (!connection->transport.is_closing) {
            transport_close(&connection->transport);
            return true;
        }
    }
    return false;
}

void http_server_adopt(struct http_server *server, int fd, const struct ip_address *peer, bool is_secure)
{
    static const struct transport_hooks hooks = {on_received, on_drained, on_closed};
    struct http_site *site = &server->site;
    struct http_connection *connection = make_room(server) ? calloc(1, sizeof *connection) : NULL;
    struct tls_session *tls = connection && is_secure ? tls_session_new_by_name(&server->certificates, fd) : NULL;
    if (!connection || (is_secure && !tls) || !transport_open(&connection->transport, site->loop, fd, tls, &hooks)) {
        tls_session_free(tls);
        free(connection);
        close(fd);
        return;
    }
    connection->site = site;
    connection->peer = (struct http_peer){*peer, ip_format(peer), is_secure};
    list_append(&site->idle, &connection->link);
    site->connection_count++;
    if (!uv_is_active((uv_handle_t *)&server->sweep_timer))
        uv_timer_start(&server->sweep_timer, sweep, HTTP_SWEEP_MS, HTTP_SWEEP_MS);
}

static void on_plain_accepted(struct listeners *listeners, int fd, const struct peer *peer)
{
    http_server_adopt(CONTAINER_OF(listeners, struct http_server, plain), fd, &peer->address, false);
}

static void on_secure_accepted(struct listeners *listeners, int fd, const struct peer *peer)
{
    http_server_adopt(CONTAINER_OF(listeners, struct http_server, secure), fd, &peer->address, true);
}

/* ---- The server */

void http_server_init(struct http_server *server, struct loop *loop, struct registry *registry,
                      struct supervisor *supervisor, void (*shrunk)(struct http_site *site))
{
    *server = (struct http_server){.site = {loop, registry, supervisor, .shrunk = shrunk}};
    list_init(&server->site.idle);
    list_init(&server->site.busy);
    listeners_init(&server->plain, &loop->uv, on_plain_accepted, "http://");
    listeners_init(&server->secure, &loop->uv, on_secure_accepted, "https://");
    uv_timer_init(&loop->uv, &server->sweep_timer);
}

bool http_server_listen(struct http_server *server, const struct config *config, struct fault *fault)
{
    for (const struct http_address *http = config->http; http && http < config->http + config->http_count; http++)
        if (!listeners_add(http->is_secure ? &server->secure : &server->plain, &http->address, fault))
            return false;
    return true;
}

void http_server_configure(struct http_server *server, const struct config *config,
                           struct tls_certificates *certificates)
{
    struct tls_certificates old = server->certificates;
    server->certificates = *certificates;
    *certificates = old;
    server->site.config = config;
    /* Anybody may connect, so these must leave descriptors for workers, operators and outbound requests. */
    server->max_connections = MIN(config->http_max_connections, descriptor_limit() / 2);
}

void http_server_drain(struct http_server *server, bool is_final)
{
    server->site.is_draining = true;
    listeners_close(&server->plain);
    listeners_close(&server->secure);
    LIST_EACH(connection, &server->site.idle, struct http_connection, link)
        wind_down(connection, is_final);
    LIST_EACH(connection, &server->site.busy, struct http_connection, link)
        wind_down(connection, is_final);
}

void http_server_close(struct http_server *server)
{
    listeners_close(&server->plain);
    listeners_close(&server->secure);
    LIST_EACH(connection, &server->site.idle, struct http_connection, link)
        transport_close(&connection->transport);
    LIST_EACH(connection, &server->site.busy, struct http_connection, link)
        transport_reset(&connection->transport);
    tls_certificates_free(&server->certificates);
}
