/* A wasi:http handler for the tests of HTTP, with its bindings written by hand. It passes a request on to the
 * authority in `x-to`, by HTTPS if there is `x-tls`, and with short timeouts if there is `x-hurry`. An error becomes
 * status 550 plus its index. Without `x-to`, it sends the request's body and trailers back. `x-exit: before` or `after`
 * makes it exit with 0, before or after that. */
#include <stdbool.h>
#include <stdint.h>

#define IMPORT(interface, name) __attribute__((import_module(interface "@0.2.10"), import_name(name)))
#define HTTP(name) IMPORT("wasi:http/types", name)
#define STREAMS(name) IMPORT("wasi:io/streams", name)
#define EXPORT(name) __attribute__((export_name(name)))

/* Room for any result. A variant's case is its first byte. */
typedef union {
    uint8_t bytes[64];
    int words[16];
    int64_t alignment;
} result;

HTTP("[constructor]fields") int fields_new(void);
HTTP("[method]fields.clone") int fields_clone(int);
HTTP("[method]fields.get") void fields_get(int, const char *, int, result *);
HTTP("[method]incoming-request.method") void request_method(int, result *);
HTTP("[method]incoming-request.path-with-query") void request_target(int, result *);
HTTP("[method]incoming-request.headers") int request_headers(int);
HTTP("[method]incoming-request.consume") void request_consume(int, result *);
HTTP("[method]incoming-response.status") int response_status(int);
HTTP("[method]incoming-response.headers") int response_headers(int);
HTTP("[method]incoming-response.consume") void response_consume(int, result *);
HTTP("[method]incoming-body.stream") void body_stream(int, result *);
HTTP("[static]incoming-body.finish") int body_trailers(int);
HTTP("[method]future-trailers.subscribe") int trailers_subscribe(int);
HTTP("[method]future-trailers.get") void trailers_get(int, result *);
HTTP("[constructor]outgoing-request") int request_new(int);
HTTP("[method]outgoing-request.set-method") int request_set_method(int, int, int, int);
HTTP("[method]outgoing-request.set-scheme") int request_set_scheme(int, bool, int, int, int);
HTTP("[method]outgoing-request.set-authority") int request_set_authority(int, bool, int, int);
HTTP("[method]outgoing-request.set-path-with-query") int request_set_target(int, bool, int, int);
HTTP("[method]outgoing-request.body") void request_body(int, result *);
HTTP("[constructor]request-options") int options_new(void);
HTTP("[method]request-options.set-first-byte-timeout") int options_set_first_byte(int, bool, int64_t);
HTTP("[method]request-options.set-between-bytes-timeout") int options_set_between_bytes(int, bool, int64_t);
HTTP("[method]future-incoming-response.subscribe") int future_subscribe(int);
HTTP("[method]future-incoming-response.get") void future_get(int, result *);
HTTP("[constructor]outgoing-response") int response_new(int);
HTTP("[method]outgoing-response.set-status-code") int response_set_status(int, int);
HTTP("[method]outgoing-response.body") void response_body(int, result *);
HTTP("[static]response-outparam.set") void respond(int, int, int, int, int64_t, int, int, int, int);
HTTP("[method]outgoing-body.write") void body_write(int, result *);
HTTP("[static]outgoing-body.finish") void body_finish(int, bool, int, result *);
IMPORT("wasi:http/outgoing-handler", "handle") void send(int, bool, int, result *);
IMPORT("wasi:io/poll", "[method]pollable.block") void block(int);
IMPORT("wasi:cli/exit", "exit") void exit_with(bool fails);
STREAMS("[method]output-stream.blocking-splice") void splice(int, int, int64_t, result *);
STREAMS("[resource-drop]input-stream") void drop_input(int);
STREAMS("[resource-drop]output-stream") void drop_output(int);

void *cabi_realloc(void *old, int old_size, int alignment, int size);
void handle(int request, int out);
int status(int authority, int size);

enum { HURRY_NS = 300000000, FIRST_ERROR_STATUS = 550, FIRST_ERROR_NUMBER = 1000 };

EXPORT("cabi_realloc") void *cabi_realloc(void *old, int old_size, int alignment, int size)
{
    (void)old, (void)old_size, (void)alignment;
    static _Alignas(8) char arena[1 << 15];
    static int used;
    used += (size + 7) & ~7;
    if (used > (int)sizeof arena)
        __builtin_trap();
    return arena + used - ((size + 7) & ~7);
}

static int handle_from(void (*method)(int, result *), int self)
{
    result got;
    method(self, &got);
    return got.words[1];
}

/* The first value, as its address and its size, or NULL. */
static const int *find(int fields, const char *name)
{
    result got;
    int size = 0;
    while (name[size])
        size++;
    fields_get(fields, name, size, &got);
    return got.words[1] ? (const int *)(intptr_t)got.words[0] : 0;
}

/* With the trailers. It leaves `to` unfinished unless `from` was whole. */
static bool copy_body(int from, int to)
{
    result got;
    int input = handle_from(body_stream, from), output = handle_from(body_write, to);
    do
        splice(output, input, 1 << 16, &got);
    while (!got.bytes[0]);
    drop_input(input);
    drop_output(output);
    int trailers = body_trailers(from);
    block(trailers_subscribe(trailers));
    trailers_get(trailers, &got);
    if (got.bytes[16])
        return false;
    body_finish(to, got.bytes[24], got.bytes[24] ? fields_clone(got.words[7]) : 0, &got);
    return true;
}

static int begin_response(int out, int code, int headers)
{
    int response = response_new(headers), body = handle_from(response_body, response);
    response_set_status(response, code);
    respond(out, 0, response, 0, 0, 0, 0, 0, 0);
    return body;
}

/* The response, or minus one minus the error's index. `from` is a body to send, or 0. */
static int fetch(int request, int options, int from)
{
    result got;
    int body = handle_from(request_body, request);
    send(request, options != 0, options, &got);
    if (got.bytes[0])
        return -1 - got.bytes[8];
    int future = got.words[2];
    if (from)
        copy_body(from, body);
    else
        body_finish(body, false, 0, &got);
    block(future_subscribe(future));
    future_get(future, &got);
    return got.bytes[16] ? -1 - got.bytes[24] : got.words[6];
}

static int forward(int incoming, int headers, const int *authority)
{
    result got;
    int request = request_new(fields_clone(headers)), options = options_new();
    request_method(incoming, &got);
    request_set_method(request, got.bytes[0], got.words[1], got.words[2]);
    request_target(incoming, &got);
    request_set_target(request, true, got.words[1], got.words[2]);
    request_set_scheme(request, true, find(headers, "x-tls") != 0, 0, 0);
    request_set_authority(request, true, authority[0], authority[1]);
    options_set_first_byte(options, find(headers, "x-hurry") != 0, HURRY_NS);
    options_set_between_bytes(options, find(headers, "x-hurry") != 0, HURRY_NS);
    return fetch(request, options, handle_from(request_consume, incoming));
}

EXPORT("wasi:http/incoming-handler@0.2.10#handle") void handle(int request, int out)
{
    result ignored;
    int headers = request_headers(request);
    const int *authority = find(headers, "x-to"), *exits = find(headers, "x-exit");
    if (exits && *(const char *)(intptr_t)exits[0] == 'b')
        exit_with(false);
    int response = authority ? forward(request, headers, authority) : 0;
    if (response < 0) {
        body_finish(begin_response(out, FIRST_ERROR_STATUS - 1 - response, fields_new()), false, 0, &ignored);
        return;
    }
    int from = response ? handle_from(response_consume, response) : handle_from(request_consume, request);
    int to = response ? begin_response(out, response_status(response), fields_clone(response_headers(response)))
                      : begin_response(out, 200, fields_new());
    if (!copy_body(from, to))
        __builtin_trap();
    if (exits)
        exit_with(false);
}

static int request_to(int authority, int size)
{
    int request = request_new(fields_new());
    request_set_scheme(request, true, 0, 0, 0);
    request_set_authority(request, true, authority, size);
    return request;
}

EXPORT("status") int status(int authority, int size)
{
    int response = fetch(request_to(authority, size), 0, 0);
    return response < 0 ? FIRST_ERROR_NUMBER - 1 - response : response_status(response);
}

EXPORT("status-of-last") int status_of_last(int authority, int size, int count)
{
    result ignored;
    while (--count)
        send(request_to(authority, size), false, 0, &ignored);
    return status(authority, size);
}
