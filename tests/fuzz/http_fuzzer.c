/* What a client sends to an HTTP listener, in either version, through a real connection on a socket pair. The first
 * byte says in what pieces it arrives. This file takes the supervisor's place: it checks what a worker would be sent,
 * and answers. */
#include "daemon/http/server.h"
#include "daemon/supervisor/call.h"
#include "proto/http_stream.h"
#include "proto/message.h"
#include "tests/fuzz/fuzzer.h"

#include <sys/socket.h>
#include <unistd.h>

enum { STDOUT_FIELD = 2 };
/* A seed's first byte, the preface and empty settings. */
#define HTTP2_START "\0PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"

static struct loop loop;
static struct registry registry;
static struct supervisor supervisor;
static struct http_server server;

static void check_request(const struct http_context *context, const struct http_head *head)
{
    struct buffer normal = {0};
    struct bytes path = {(const uint8_t *)head->target, strcspn(head->target, "?")};
    bool is_sound = route_normalize_path(&normal, path);
    assert(is_sound && bytes_equal(path, buffer_bytes(&normal)));
    assert(strncmp(head->target, context->prefix, strlen(context->prefix)) == 0);
    assert(!*context->instance || name_is_valid(context->instance));
    assert(ip_parse(bytes_of_string(context->client), &(struct ip_address){0}));
    assert(strcmp(http_fields_find(head->fields, "x-forwarded-for"), context->client) == 0);
    buffer_free(&normal);
}

/* The response has the request's fields and body, or is cut off if the request is unfinished. */
static void answer(struct request *request, const struct http_receiver *received)
{
    struct buffer parts = {0}, reply = {0};
    if (http_head_append(&parts, &(struct http_head){.status = 200, .fields = received->head.fields}))
        http_part_append(&parts, HTTP_PART_DATA, http_receiver_body(received));
    if (received->is_whole)
        http_part_append(&parts, HTTP_PART_END, buffer_bytes(&received->trailers));
    message_append_field_head(&reply, STDOUT_FIELD, parts.size);
    buffer_append(&reply, parts.data, parts.size);
    request_end(request, NULL, buffer_bytes(&reply));
    buffer_free(&parts);
    buffer_free(&reply);
}

void submit(struct supervisor *unused, struct request *request, struct bytes body) WRAPS(supervisor_submit);

void submit(struct supervisor *unused, struct request *request, struct bytes body)
{
    (void)unused;
    struct http_context context;
    struct http_receiver received;
    bool has_context = http_context_take(&body, &context);
    http_receiver_init(&received, HTTP_MESSAGE_REQUEST, NULL);
    http_receiver_feed(&received, body);
    assert(has_context && received.has_head && !received.error);
    check_request(&context, &received.head);
    list_init(&request->link);
    answer(request, &received);
    http_receiver_free(&received);
}

void fuzzer_set_up(void)
{
    static const char *const prefixes[] = {"/", "/a/b", "/i/{instance}"};
    struct fault fault;
    struct config *config = config_default(&fault);
    bool is_open = loop_open(&loop, &fault) && index_reserve(&registry.tenants, 1, &fault);
    struct tenant *tenant = tenant_new(&loop.uv, "acme", &fault);
    assert(config && is_open && tenant);
    struct tenant_spec spec = {.settings = settings_default()};
    spec.settings.hosts[0] = '*';
    tenant_set_spec(tenant, &spec);
    index_insert(&registry.tenants, tenant);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        index_insert(&tenant->routes.stored, route_new(&tenant->routes.stored, prefixes[i], "module", &fault));
    memcpy(config->trusted_proxies, "::/120", sizeof "::/120");
    http_server_init(&server, &loop, &registry, &supervisor, NULL);
    http_server_configure(&server, config, &(struct tls_certificates){0});
}

/* Returns whether anything came back. */
static bool turn(int client)
{
    uint8_t discarded[4096];
    uv_run(&loop.uv, UV_RUN_NOWAIT);
    uv_run(&loop.uv, UV_RUN_NOWAIT);
    return recv(client, discarded, sizeof discarded, 0) > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    if (size == 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0)
        return 0;
    struct ip_address peer = {{[0] = data[0] & 1}};
    size_t piece = data[0] >> 1 ? MAX((size_t)data[0] >> 1, size / 64) : size;
    http_server_adopt(&server, ends[1], &peer, false);
    for (size_t at = 1; at < size; at += piece) {
        send(ends[0], data + at, MIN(piece, size - at), MSG_NOSIGNAL);
        while (turn(ends[0]))
            continue;
    }
    close(ends[0]);
    while (!http_server_is_empty(&server))
        uv_run(&loop.uv, UV_RUN_NOWAIT);
    const struct tenant *tenant = registry.tenants.items[0];
    assert(tenant->traffic.used == 0 && tenant->references == 1);
    return 0;
}

void fuzzer_make_seeds(void)
{
    const struct bytes seeds[] = {
        LITERAL("\0POST /a/%2e/b?c HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
                "1;a=b\r\nx\r\n0\r\nA: b\r\n\r\n"),
        LITERAL("\3PUT http://a/i/x HTTP/1.1\r\nHost: b\r\nContent-Length: 1\r\nExpect: 100-continue\r\n\r\nx"
                "HEAD / HTTP/1.0\r\nHost: [::1]:80\r\nConnection: a\r\nX-Forwarded-For: ::1, 10.0.0.1:2\r\n\r\n"),
        LITERAL("\0OPTIONS /a/../a/b/ HTTP/1.1\r\nHost: A.b.:80\r\nForwarded: for=a\r\nX-Forwarded-Proto: https\r\n"
                "Upgrade: h2c\r\nConnection: upgrade, close\r\nTE: trailers\r\nCookie: a=b\r\n\r\n"),
        LITERAL("\0GET / HTTP/1.1\r\n:\r\n\r\n"),
        LITERAL(HTTP2_START "\0\0\6\1\4\0\0\0\1\203\206\204\1\1a"
                            "\0\0\1\0\1\0\0\0\1x"),
        /* Two cookies, a body and trailers; then a request that is reset. */
        LITERAL(HTTP2_START "\0\0\16\1\4\0\0\0\1\203\206\204\1\1a\17\21\1b\17\21\1c"
                            "\0\0\1\0\0\0\0\0\1x"
                            "\0\0\5\1\5\0\0\0\1\0\1t\1v"
                            "\0\0\6\1\4\0\0\0\3\203\206\204\1\1a"
                            "\0\0\4\3\0\0\0\0\3\0\0\0\10"),
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        seed_add(seeds[i]);
}
