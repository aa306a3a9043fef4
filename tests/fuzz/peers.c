#include "tests/fuzz/peers.h"

#include "daemon/http/pool.h"
#include "tests/fuzz/fuzzer.h"

#include <errno.h>
#include <llhttp.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_SERVERS = 4 };

struct http_peer_end {
    bool is_open, is_parsed, expects_no_body, has_ended_request;
    int socket;
    llhttp_t parser;
    unsigned messages; /* But for interim responses. */
};

static struct http_peer_end ends[CLIENT_KIND_COUNT + MOST_SERVERS];
static unsigned server_count;

static int on_head(llhttp_t *parser)
{
    struct http_peer_end *end = CONTAINER_OF(parser, struct http_peer_end, parser);
    end->messages += parser->type == HTTP_REQUEST || parser->status_code >= 200;
    assert(parser->type == HTTP_REQUEST || end->messages <= 1);
    return end->expects_no_body || (parser->type == HTTP_RESPONSE && !http_status_has_body(parser->status_code));
}

/* Returns the daemon's end. */
static int open_end(struct http_peer_end *end, llhttp_type_t type)
{
    static const llhttp_settings_t settings = {.on_headers_complete = on_head};
    int pair[2], error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair);
    assert(!error);
    *end = (struct http_peer_end){.is_open = true, .is_parsed = true, .socket = pair[0]};
    llhttp_init(&end->parser, type, &settings);
    return pair[1];
}

static void send_from(const struct http_peer_end *end, struct bytes bytes)
{
    if (end->is_open)
        send(end->socket, bytes.data, bytes.size, MSG_NOSIGNAL);
}

/* A guest may use more methods and characters in a target than llhttp knows, and PRI as any other. */
static bool receive_at(struct http_peer_end *end)
{
    char data[64 * KIB];
    ssize_t size = end->is_open ? recv(end->socket, data, sizeof data, 0) : 0;
    llhttp_errno_t error = size > 0 && end->is_parsed ? llhttp_execute(&end->parser, data, size) : HPE_OK;
    bool is_beyond_parser = error == HPE_INVALID_METHOD || error == HPE_INVALID_URL || error == HPE_INVALID_CONSTANT ||
                            end->parser.method == HTTP_PRI;
    if (error && !(is_beyond_parser && end->parser.type == HTTP_REQUEST)) {
        fprintf(stderr, "%s, in:\n%.*s\n", llhttp_get_error_reason(&end->parser), (int)size, data);
        assert(!"the daemon has sent malformed HTTP");
    }
    end->is_parsed &= !error;
    return size > 0;
}

bool peers_receive(void)
{
    bool has_received = false;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        has_received |= receive_at(&ends[i]);
    return has_received;
}

void peer_hang_up(unsigned number)
{
    struct http_peer_end *end = &ends[number % COUNT_OF(ends)];
    if (end->is_open)
        close(end->socket);
    end->is_open = false;
}

unsigned peers_close(void)
{
    unsigned requests = 0;
    for (unsigned i = 0; i < COUNT_OF(ends); i++) {
        peer_hang_up(i);
        requests += i < CLIENT_KIND_COUNT ? 0 : ends[i].messages;
        ends[i].messages = 0;
    }
    server_count = 0;
    return requests;
}

/* ---- Clients */

void client_send(struct http_server *server, enum client_kind kind, struct bytes body)
{
    const struct bytes heads[] = {
        [CLIENT_GET] = LITERAL("GET / HTTP/1.1\r\nHost: a\r\n\r\n"),
        [CLIENT_HEAD] = LITERAL("HEAD /i/x HTTP/1.0\r\nHost: a\r\n\r\n"),
        [CLIENT_POST] = LITERAL("POST /i/x HTTP/1.1\r\nHost: a\r\nTE: trailers\r\nTransfer-Encoding: chunked\r\n"
                                "Expect: 100-continue\r\n\r\n"),
        [CLIENT_HTTP2] = LITERAL("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
                                 "\0\0\13\1\5\0\0\0\1\202\206\4\4/i/x\1\1a"),
    };
    struct http_peer_end *end = &ends[kind];
    if (!end->is_open) {
        http_server_adopt(server, open_end(end, HTTP_RESPONSE), &(struct ip_address){0}, false);
        end->is_parsed = kind != CLIENT_HTTP2;
        end->expects_no_body = kind == CLIENT_HEAD;
        send_from(end, heads[kind]);
    } else if (kind == CLIENT_POST && !end->has_ended_request) {
        struct buffer chunk = {0};
        buffer_printf(&chunk, "%zx\r\n", body.size);
        buffer_append(&chunk, body.data, body.size);
        buffer_printf(&chunk, "\r\n");
        send_from(end, buffer_bytes(&chunk));
        buffer_free(&chunk);
        end->has_ended_request = body.size == 0;
    }
}

/* ---- Servers */

void server_send(struct bytes bytes)
{
    if (server_count)
        send_from(&ends[CLIENT_KIND_COUNT + server_count - 1], bytes);
}

curl_socket_t open_socket(struct outbound_pools *set, const struct curl_sockaddr *address) WRAPS(pool_open_socket);
bool open_resolver(void) WRAPS(resolver_open);
void look_up(struct resolver *resolver, const char *name, struct lookup *lookup) WRAPS(resolver_look_up);

curl_socket_t open_socket(struct outbound_pools *set, const struct curl_sockaddr *address)
{
    struct ip_address wanted;
    bool is_address = ip_of_socket_address(&address->addr, &wanted);
    assert(is_address && ip_is_in(&wanted, PEER_ADDRESS "/32"));
    errno = EMFILE;
    if (server_count == MOST_SERVERS)
        return CURL_SOCKET_BAD;
    set->socket_count++;
    return open_end(&ends[CLIENT_KIND_COUNT + server_count++], HTTP_REQUEST);
}

/* Takes the C library's place for libcurl, whose sockets are connected already. */
int connect_nowhere(void) __asm__("connect");

int connect_nowhere(void)
{
    return 0;
}

bool open_resolver(void)
{
    return true;
}

void look_up(struct resolver *resolver, const char *name, struct lookup *lookup)
{
    (void)resolver, (void)name;
    lookup->done(lookup, HTTP_ERROR_NONE, PEER_ADDRESS);
}
