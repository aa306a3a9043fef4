/* Uses WASI 0.2. As a command it copies stdin to stdout. The handler does what the request's path says, or
 * under a named instance's prefix its last character. */
#include "tests/world/guests/abi.h"

#define WASI(interface, name) IMPORT("wasi:" interface "@0.2.12", name)
#define STREAMS(name) WASI("io/streams", name)
#define FILES(name) WASI("filesystem/types", "[method]" name)
#define HTTP(name) WASI("http/types", name)

typedef uint32_t handle;

WASI("cli/environment", "get-arguments") void get_arguments(void *out);
WASI("cli/environment", "get-environment") void get_environment(void *out);
WASI("cli/exit", "exit") void exit_with(bool fails);
WASI("cli/stdin", "get-stdin") handle get_stdin(void);
WASI("cli/stdout", "get-stdout") handle get_stdout(void);
WASI("random/random", "get-random-bytes") void get_random(uint64_t size, void *out);
WASI("clocks/monotonic-clock", "subscribe-duration") handle after(uint64_t duration);
WASI("io/poll", "poll") void poll(const handle *pollables, size_t count, void *out);
WASI("io/poll", "[method]pollable.ready") bool is_ready(handle pollable);
WASI("io/poll", "[method]pollable.block") void block(handle pollable);
WASI("sockets/tcp-create-socket", "create-tcp-socket") void create_socket(int family, void *out);
WASI("filesystem/preopens", "get-directories") void get_directories(void *out);
WASI("filesystem/types", "filesystem-error-code") void file_error_code(handle error, void *out);
WASI("http/outgoing-handler", "handle") void send_request(handle request, bool has_options, handle options, void *out);

STREAMS("[method]input-stream.blocking-read") void read_some(handle stream, uint64_t most, void *out);
STREAMS("[method]output-stream.blocking-write-and-flush") void put(handle stream, const void *, size_t, void *out);
STREAMS("[method]output-stream.blocking-write-zeroes-and-flush") void put_zeroes(handle stream, uint64_t, void *out);
STREAMS("[method]output-stream.blocking-splice") void splice(handle to, handle from, uint64_t most, void *out);
STREAMS("[resource-drop]input-stream") void drop_input(handle stream);
STREAMS("[resource-drop]output-stream") void drop_output(handle stream);

FILES("descriptor.open-at") void open_at(handle, int, const char *, size_t, int how, int flags, void *out);
FILES("descriptor.stat-at") void stat_at(handle directory, int, const char *, size_t, void *out);
FILES("descriptor.read-via-stream") void read_file(handle file, uint64_t offset, void *out);
FILES("descriptor.append-via-stream") void append_file(handle file, void *out);
FILES("descriptor.read-directory") void read_directory(handle directory, void *out);
FILES("directory-entry-stream.read-directory-entry") void next_entry(handle listing, void *out);

HTTP("[constructor]fields") handle new_fields(void);
HTTP("[method]fields.append") void append(handle fields, const char *, size_t, const char *, size_t, void *out);
HTTP("[method]fields.get") void get_field(handle fields, const char *name, size_t size, void *out);
HTTP("[method]incoming-request.path-with-query") void get_path(handle request, void *out);
HTTP("[method]incoming-request.headers") handle request_headers(handle request);
HTTP("[method]incoming-request.consume") void consume_request(handle request, void *out);
HTTP("[method]incoming-response.status") int response_status(handle response);
HTTP("[method]incoming-response.headers") handle response_headers(handle response);
HTTP("[method]incoming-response.consume") void consume_response(handle response, void *out);
HTTP("[method]incoming-body.stream") void body_input(handle body, void *out);
HTTP("[static]incoming-body.finish") handle finish_input(handle body);
HTTP("[method]future-trailers.subscribe") handle subscribe_trailers(handle future);
HTTP("[method]future-trailers.get") void get_trailers(handle future, void *out);
HTTP("[method]future-incoming-response.subscribe") handle subscribe_response(handle future);
HTTP("[method]future-incoming-response.get") void get_response(handle future, void *out);
HTTP("[constructor]outgoing-request") handle new_request(handle headers);
HTTP("[method]outgoing-request.set-method") int set_method(handle request, int method, const char *, size_t);
HTTP("[method]outgoing-request.set-scheme") int set_scheme(handle request, bool, int scheme, const char *, size_t);
HTTP("[method]outgoing-request.set-authority") int set_authority(handle request, bool, const char *, size_t);
HTTP("[method]outgoing-request.set-path-with-query") int set_path(handle request, bool, const char *, size_t);
HTTP("[method]outgoing-request.body") void request_body(handle request, void *out);
HTTP("[constructor]outgoing-response") handle new_response(handle headers);
HTTP("[method]outgoing-response.set-status-code") int set_status(handle response, int status);
HTTP("[method]outgoing-response.body") void response_body(handle response, void *out);
HTTP("[method]outgoing-body.write") void body_output(handle body, void *out);
HTTP("[static]outgoing-body.finish") void finish_output(handle body, bool has_trailers, handle trailers, void *out);
HTTP("[resource-drop]outgoing-body") void drop_body(handle body);
HTTP("[static]response-outparam.set")
void set_outcome(handle outparam, bool fails, uint32_t response_or_code, int, uint64_t, size_t, int, int, int);

enum { STREAM_CLOSED = 1 };

/* False if a stream has failed, whose error is then the third word of the area. */
static bool copy_stream(handle from, handle to)
{
    do
        splice(to, from, UINT64_MAX, area);
    while (area[0].tag == 0);
    return area[2].tag == STREAM_CLOSED;
}

/* ---- wasi:cli, wasi:clocks, wasi:random and wasi:sockets */

EXPORT("wasi:cli/run@0.2.12#run") bool run(void)
{
    return !copy_stream(get_stdin(), get_stdout());
}

EXPORT("arguments") void *arguments(void)
{
    get_arguments(area);
    return area;
}

EXPORT("environment") void *environment(void)
{
    get_environment(area);
    return area;
}

EXPORT("random") void *random_bytes(uint64_t size)
{
    get_random(size, area);
    return area;
}

EXPORT("exit") void leave(int code)
{
    exit_with(code);
}

EXPORT("race") void *race(uint64_t first, uint64_t second)
{
    poll((handle[]){after(first), after(second)}, 2, area);
    return area;
}

static handle alarm;

EXPORT("set-alarm") void set_alarm(uint64_t delay)
{
    alarm = after(delay);
}

EXPORT("has-rung") bool has_rung(void)
{
    return is_ready(alarm);
}

EXPORT("open-socket") void *open_socket(void)
{
    create_socket(0, area);
    return area;
}

/* ---- wasi:filesystem */

static handle folder(void)
{
    static handle first;
    if (!first) {
        get_directories(area);
        first = area[0].items[0].number;
    }
    return first;
}

static void *file_outcome(bool fails, uint8_t code)
{
    area[0] = (union word){.bytes = {fails, code}};
    return area;
}

EXPORT("copy") void *copy(const char *source, size_t source_size, const char *target, size_t target_size)
{
    enum { CREATE = 1, READ = 1, WRITE = 2 };
    open_at(folder(), 0, source, source_size, 0, READ, area);
    if (area[0].tag == 0)
        read_file(area[1].number, 0, area);
    handle input = area[1].number;
    if (area[0].tag == 0)
        open_at(folder(), 0, target, target_size, CREATE, WRITE, area);
    if (area[0].tag != 0)
        return file_outcome(true, area[1].tag);
    append_file(area[1].number, area);
    if (copy_stream(input, ok_at(1)))
        return file_outcome(false, 0);
    file_error_code(area[3].number, area);
    return area;
}

EXPORT("stat") void *stat(const char *path, size_t size)
{
    stat_at(folder(), 0, path, size, area);
    return area;
}

EXPORT("list-names") void list_names(void)
{
    read_directory(folder(), area);
    for (handle listing = ok_at(1); next_entry(listing, area), area[1].tag;) {
        put(get_stdout(), area[3].text, area[4].number, area);
        put(get_stdout(), TEXT("\n"), area);
    }
}

/* ---- wasi:http */

static handle output_of(handle body)
{
    body_output(body, area);
    return ok_at(1);
}

static handle input_of(handle body)
{
    body_input(body, area);
    return ok_at(1);
}

static handle body_of(handle response)
{
    response_body(response, area);
    return ok_at(1);
}

static void respond(handle outparam, handle response)
{
    set_outcome(outparam, false, response, 0, 0, 0, 0, 0, 0);
}

/* Sends the head, and returns the body. */
static handle begin(handle outparam, int status, handle headers)
{
    handle response = new_response(headers), body = body_of(response);
    require(set_status(response, status) == 0);
    respond(outparam, response);
    return body;
}

static void answer(handle outparam, handle headers, const char *text, size_t size)
{
    handle body = begin(outparam, 200, headers), output = output_of(body);
    put(output, text, size, area);
    drop_output(output);
    finish_output(body, false, 0, area);
}

/* With its trailers. */
static void forward_body(handle from, handle to)
{
    handle input = input_of(from), output = output_of(to);
    require(copy_stream(input, output));
    drop_input(input);
    drop_output(output);
    handle trailers = finish_input(from);
    block(subscribe_trailers(trailers));
    get_trailers(trailers, area);
    require(area[0].tag == 1 && area[2].tag == 0 && area[4].tag == 0);
    finish_output(to, area[6].tag, area[7].number, area);
}

static handle consume(handle request)
{
    consume_request(request, area);
    return ok_at(1);
}

/* Posts the request's body to /echo at the authority in its `to`. */
static void fetch(handle incoming, handle outparam)
{
    enum { POST = 2, SCHEME_HTTP = 0 };
    handle request = new_request(new_fields());
    get_field(request_headers(incoming), TEXT("To"), area);
    require(set_authority(request, true, area[0].items[0].text, area[0].items[1].number) == 0);
    require(set_method(request, POST, NULL, 0) == 0 && set_scheme(request, true, SCHEME_HTTP, NULL, 0) == 0);
    require(set_path(request, true, TEXT("/echo")) == 0);
    request_body(request, area);
    handle body = ok_at(1);
    send_request(request, false, 0, area);
    if (area[0].tag) {
        set_outcome(outparam, true, area[2].tag, 0, 0, 0, 0, 0, 0);
        return;
    }
    handle future = area[2].number;
    forward_body(consume(incoming), body);
    block(subscribe_response(future));
    get_response(future, area);
    if (area[4].tag) {
        set_outcome(outparam, true, area[6].tag, 0, 0, 0, 0, 0, 0);
        return;
    }
    handle response = area[6].number;
    consume_response(response, area);
    handle reply = ok_at(1);
    forward_body(reply, begin(outparam, response_status(response), response_headers(response)));
}

/* Writes the whole body before it sends the head. */
static void answer_early(handle outparam)
{
    handle response = new_response(new_fields()), body = body_of(response), output = output_of(body);
    put_zeroes(output, 3000000, area);
    drop_output(output);
    finish_output(body, false, 0, area);
    respond(outparam, response);
}

/* The answer has the case of `header-error` for each field that is refused, or a dash. */
static void try_fields(handle request, handle outparam)
{
    handle headers = new_fields();
    char cases[4], *next = cases;
#define TRY(fields, name, value)                   \
    append(fields, TEXT(name), TEXT(value), area); \
    *next++ = area[0].tag ? (char)('0' + area[0].bytes[1]) : '-'
    TRY(headers, "split", "a\r\nb: c");
    TRY(headers, "Transfer-Encoding", "chunked");
    TRY(request_headers(request), "name", "value");
    TRY(headers, "Padded", " value\t");
    answer(outparam, headers, cases, sizeof cases);
}

static handle with_length_of_five(void)
{
    handle headers = new_fields();
    append(headers, TEXT("content-length"), TEXT("5"), area);
    return headers;
}

static void cut_off(handle outparam)
{
    handle body = begin(outparam, 200, new_fields()), output = output_of(body);
    put_zeroes(output, 100000, area);
    drop_output(output);
    drop_body(body);
}

/* Reads the body until it ends or fails, which makes no difference. */
static void swallow(handle request, handle outparam)
{
    handle input = input_of(consume(request));
    do
        read_some(input, 1000, area);
    while (area[0].tag == 0);
    respond(outparam, new_response(new_fields()));
}

/* Keeps the request's body, and says how reading that of the request before has ended. */
static void keep_body(handle request, handle outparam)
{
    static handle kept;
    char outcome = '-';
    if (kept) {
        read_some(kept, 1, area);
        outcome = area[0].tag ? 'E' : 'R';
    }
    kept = input_of(consume(request));
    answer(outparam, new_fields(), &outcome, 1);
}

EXPORT("wasi:http/incoming-handler@0.2.12#handle") void serve(handle request, handle outparam)
{
    enum { INTERNAL_ERROR = 38 };
    static char count = '0';
    union word path[3];
    get_path(request, path);
    count++;
#define IS(text) equals(path + 1, TEXT(text))
    if (IS("/echo"))
        forward_body(consume(request), begin(outparam, 201, request_headers(request)));
    else if (IS("/fetch"))
        fetch(request, outparam);
    else if (IS("/early"))
        answer_early(outparam);
    else if (IS("/fields"))
        try_fields(request, outparam);
    else if (IS("/short"))
        answer(outparam, with_length_of_five(), TEXT("four"));
    else if (IS("/long"))
        answer(outparam, with_length_of_five(), TEXT("eleven"));
    else if (IS("/cut"))
        cut_off(outparam);
    else if (IS("/bodiless"))
        respond(outparam, new_response(new_fields()));
    else if (IS("/error"))
        set_outcome(outparam, true, INTERNAL_ERROR, true, (uintptr_t) "out of tea", sizeof "out of tea" - 1, 0, 0, 0);
    else if (IS("/flood"))
        for (handle fields = new_fields();;)
            append(fields, TEXT("name"), TEXT("value"), area);
    else if (path[1].text[path[2].number - 1] == '!')
        __builtin_trap();
    else if (path[1].text[path[2].number - 1] == '~')
        keep_body(request, outparam);
    else if (path[1].text[path[2].number - 1] == '*')
        swallow(request, outparam);
    else if (!IS("/silent"))
        answer(outparam, new_fields(), &count, 1);
}
