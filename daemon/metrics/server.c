/* libmicrohttpd, driven by the daemon's loop, so that /healthz answers only while that turns. */
#include "daemon/metrics/server.h"

#include "base/library.h"
#include "base/list.h"
#include "base/memory.h"
#include "daemon/base/log.h"
#include "daemon/metrics/gzip.h"
#include "daemon/metrics/page.h"
#include "daemon/service/state.h"

#include <microhttpd.h>
#include <sys/socket.h>
#include <unistd.h>

#define FUNCTIONS(X)                     \
    X(MHD_add_response_header)           \
    X(MHD_create_response_from_buffer)   \
    X(MHD_create_response_from_callback) \
    X(MHD_destroy_response)              \
    X(MHD_get_connection_info)           \
    X(MHD_get_daemon_info)               \
    X(MHD_get_timeout)                   \
    X(MHD_lookup_connection_value)       \
    X(MHD_queue_response)                \
    X(MHD_run)                           \
    X(MHD_start_daemon)                  \
    X(MHD_stop_daemon)
LIBRARY(http, "libmicrohttpd.so.12", FUNCTIONS);

enum {
    POOL_SIZE = 24,
    /* Both pools, and the evicted connections that libmicrohttpd has yet to close. */
    MOST_CONNECTIONS = 64,
    IDLE_SECONDS = 30,
    MEMORY_PER_CONNECTION = 128 * KIB,
};

/* Connections, least recently active first. A full pool evicts its first, so nobody is ever kept waiting. */
struct pool {
    struct link clients;
    unsigned count;
};

struct client {
    struct link link;
    struct pool *pool; /* NULL once it is evicted. */
    int socket;
};

struct metrics_server {
    struct daemon *daemon;
    struct MHD_Daemon *http;
    struct address address;
    /* Apart, so that idle connections cut no scrape short, and stalled scrapes keep out no health check. */
    struct pool idle, scraping;
    uv_poll_t poll;
    uv_timer_t timer;
    unsigned closed_handles;
};

/* One response to /metrics. */
struct scrape {
    struct client *client;
    struct page *page;
    struct gzip_reader *gzip; /* NULL for plain text. */
};

static void leave_pool(struct client *client)
{
    if (client->pool)
        client->pool->count--;
    client->pool = NULL;
    list_remove(&client->link);
}

static void join_pool(struct client *client, struct pool *pool)
{
    leave_pool(client);
    if (pool->count == POOL_SIZE) {
        struct client *evicted = CONTAINER_OF(pool->clients.next, struct client, link);
        leave_pool(evicted);
        shutdown(evicted->socket, SHUT_RDWR);
    }
    list_append(&pool->clients, &client->link);
    client->pool = pool;
    pool->count++;
}

static void note_activity(struct client *client, struct pool *pool)
{
    if (client && client->pool)
        join_pool(client, pool);
}

/* NULL if memory was short when it connected. */
static struct client *client_of(struct MHD_Connection *connection)
{
    return http.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    struct metrics_server *server = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (*state)
            leave_pool(*state);
        free(*state);
        return;
    }
    int socket = http.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct client *client = *state = malloc(sizeof *client);
    if (!client) {
        shutdown(socket, SHUT_RDWR);
        return;
    }
    *client = (struct client){.socket = socket};
    list_init(&client->link);
    join_pool(client, &server->idle);
}

static void on_request_ended(void *context, struct MHD_Connection *connection, void **state,
                             enum MHD_RequestTerminationCode reason)
{
    (void)state;
    struct metrics_server *server = context;
    if (reason == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        note_activity(client_of(connection), &server->idle);
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response,
                               const char *type)
{
    if (!response)
        return MHD_NO;
    http.MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    enum MHD_Result result = http.MHD_queue_response(connection, status, response);
    http.MHD_destroy_response(response);
    return result;
}

static enum MHD_Result respond_with_text(struct MHD_Connection *connection, unsigned status, const char *text)
{
    return respond(connection, status,
                   http.MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT),
                   "text/plain; charset=utf-8");
}

static ssize_t read_scrape(void *context, uint64_t position, char *to, size_t room)
{
    (void)position;
    struct scrape *scrape = context;
    note_activity(scrape->client, scrape->client->pool);
    ptrdiff_t size = scrape->gzip ? gzip_read(scrape->gzip, to, room) : page_read(scrape->page, to, room);
    return size > 0 ? size : size == 0 ? MHD_CONTENT_READER_END_OF_STREAM : MHD_CONTENT_READER_END_WITH_ERROR;
}

static void close_scrape(void *context)
{
    struct scrape *scrape = context;
    gzip_close(scrape->gzip);
    page_close(scrape->page);
    free(scrape);
}

/* NULL if memory is short. */
static struct scrape *open_scrape(const struct daemon *daemon, struct client *client, bool is_compressed)
{
    struct scrape *scrape = malloc(sizeof *scrape);
    if (!scrape)
        return NULL;
    *scrape = (struct scrape){.client = client, .page = page_open(daemon)};
    if (is_compressed)
        scrape->gzip = gzip_open(scrape->page);
    if (scrape->page && (scrape->gzip || !is_compressed))
        return scrape;
    close_scrape(scrape);
    return NULL;
}

static enum MHD_Result respond_with_page(struct MHD_Connection *connection, struct metrics_server *server)
{
    const char *codings =
        http.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    struct client *client = client_of(connection);
    struct scrape *scrape = client ? open_scrape(server->daemon, client, gzip_is_accepted(codings)) : NULL;
    if (!scrape)
        return MHD_NO;
    struct MHD_Response *response =
        http.MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 64 * KIB, read_scrape, scrape, close_scrape);
    if (!response) {
        close_scrape(scrape);
        return MHD_NO;
    }
    note_activity(client, &server->scraping);
    http.MHD_add_response_header(response, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    if (scrape->gzip && !http.MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip")) {
        http.MHD_destroy_response(response);
        return MHD_NO;
    }
    return respond(connection, MHD_HTTP_OK, response, "text/plain; version=0.0.4; charset=utf-8");
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload, size_t *upload_size,
                                  void **state)
{
    (void)version, (void)upload;
    struct metrics_server *server = context;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return respond_with_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served\n");
    /* Answering before the request has been read to its end would close the connection. */
    if (!*state || *upload_size) {
        *state = context;
        *upload_size = 0;
        return MHD_YES;
    }
    if (strcmp(path, "/metrics") == 0)
        return respond_with_page(connection, server);
    if (strcmp(path, "/healthz") != 0)
        return respond_with_text(connection, MHD_HTTP_NOT_FOUND, "there are only /metrics and /healthz\n");
    if (server->daemon->fleet && fleet_standing(server->daemon->fleet) == FLEET_LAPSED)
        return respond_with_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the database is away\n");
    return server->daemon->server.connections.is_draining
               ? respond_with_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "draining\n")
               : respond_with_text(connection, MHD_HTTP_OK, "ok\n");
}

static void run(uv_timer_t *timer)
{
    struct metrics_server *server = CONTAINER_OF(timer, struct metrics_server, timer);
    MHD_UNSIGNED_LONG_LONG wait_ms;
    http.MHD_run(server->http);
    /* Not 0, or libuv would run the timer again before it looks at any socket. */
    if (http.MHD_get_timeout(server->http, &wait_ms) == MHD_YES)
        uv_timer_start(timer, run, MAX(wait_ms, 1), 0);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    run(&CONTAINER_OF(poll, struct metrics_server, poll)->timer);
}

static bool start_http(struct metrics_server *server, struct fault *fault)
{
    if (!http_load(fault))
        return false;
    int fd = listener_socket(&server->address, fault);
    if (fd < 0)
        return false;
    server->http = http.MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fd,
                                         MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT,
                                         IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
                                         (size_t)MEMORY_PER_CONNECTION, MHD_OPTION_NOTIFY_CONNECTION, on_connection,
                                         server, MHD_OPTION_NOTIFY_COMPLETED, on_request_ended, server, MHD_OPTION_END);
    if (!server->http)
        return fault_set(fault, FAULT_INTERNAL, "cannot start the HTTP server");
    int epoll = http.MHD_get_daemon_info(server->http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    if (uv_poll_init(&server->daemon->loop.uv, &server->poll, epoll) == 0)
        return true;
    http.MHD_stop_daemon(server->http);
    return memory_fail(fault);
}

struct metrics_server *metrics_server_start(struct daemon *daemon, const struct address *address, struct fault *fault)
{
    struct metrics_server *server = memory_new(sizeof *server, fault);
    if (!server)
        return NULL;
    server->daemon = daemon;
    server->address = *address;
    list_init(&server->idle.clients);
    list_init(&server->scraping.clients);
    if (!start_http(server, fault)) {
        fault_prefix(fault, "metrics: ");
        free(server);
        return NULL;
    }
    uv_timer_init(&daemon->loop.uv, &server->timer);
    uv_poll_start(&server->poll, UV_READABLE, on_ready);
    log_line("daemon", "serving metrics on %s", address_format(address).text);
    return server;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct metrics_server *server = handle->data;
    if (++server->closed_handles == 2)
        free(server);
}

void metrics_server_stop(struct metrics_server *server)
{
    if (!server)
        return;
    server->poll.data = server->timer.data = server;
    uv_close((uv_handle_t *)&server->poll, on_handle_closed);
    uv_close((uv_handle_t *)&server->timer, on_handle_closed);
    http.MHD_stop_daemon(server->http);
    if (server->address.is_unix)
        unlink(server->address.path);
}
