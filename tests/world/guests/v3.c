/* Uses WASI 0.3, mostly by handing one interface's streams to another. Its exports of 0.2 trap. */
#include "tests/world/guests/abi.h"

#define WASI(interface, name) IMPORT("wasi:" interface "@0.3.0", name)
#define FILES(name) WASI("filesystem/types", name)
#define HTTP(name) WASI("http/types", name)

typedef uint32_t handle;

IMPORT("$root", "[waitable-set-new]") handle new_set(void);
IMPORT("$root", "[waitable-set-wait]") int await_set(handle set, uint32_t *out);
IMPORT("$root", "[waitable-set-poll]") int poll_set(handle set, uint32_t *out);
IMPORT("$root", "[waitable-join]") void join(handle waitable, handle set);

WASI("cli/stdin", "read-via-stream") void read_stdin(void *out);
WASI("cli/stdout", "write-via-stream") handle write_stdout(handle stream);
WASI("cli/stdout", "[async-lower][future-read-1]write-via-stream") uint32_t read_stdout_outcome(handle, void *out);
WASI("clocks/monotonic-clock", "now") uint64_t now(void);
WASI("clocks/monotonic-clock", "wait-for") void wait_for(uint64_t duration);
WASI("clocks/monotonic-clock", "[async-lower]wait-for") uint32_t start_timer(uint64_t duration);
WASI("sockets/types", "[static]tcp-socket.create") void create_socket(int family, void *out);
WASI("filesystem/preopens", "get-directories") void get_directories(void *out);
WASI("http/client", "send") void send_request(handle request, void *out);

FILES("[method]descriptor.open-at") void open_at(handle, int, const char *, size_t, int how, int flags, void *out);
FILES("[method]descriptor.read-via-stream") void read_file(handle file, uint64_t offset, void *out);
FILES("[method]descriptor.append-via-stream") handle append_file(handle file, handle stream);
FILES("[async-lower][future-read-1][method]descriptor.append-via-stream") uint32_t read_file_outcome(handle, void *);
FILES("[method]descriptor.read-directory") void read_directory(handle directory, void *out);
FILES("[async-lower][stream-read-0][method]descriptor.read-directory") uint32_t read_entries(handle, void *, size_t);

HTTP("[constructor]fields") handle new_fields(void);
HTTP("[method]fields.get") void get_field(handle fields, const char *name, size_t size, void *out);
HTTP("[method]request.get-path-with-query") void get_path(handle request, void *out);
HTTP("[method]request.get-headers") handle request_headers(handle request);
HTTP("[method]request.set-authority") int set_authority(handle request, bool, const char *, size_t);
HTTP("[method]request.set-path-with-query") int set_path(handle request, bool, const char *, size_t);
HTTP("[static]request.consume-body") void consume_request(handle request, handle receipt, void *out);
HTTP("[future-new-0][static]request.consume-body") uint64_t new_receipt(void);
HTTP("[static]response.new") void new_response(handle headers, bool has_body, handle body, handle trailers, void *out);
HTTP("[static]response.consume-body") void consume_response(handle response, handle receipt, void *out);
HTTP("[future-new-1][static]response.new") uint64_t new_trailers(void);
HTTP("[method]response.set-status-code") int set_status(handle response, int status);

/* Gives the status of a read once it is over. */
static uint32_t complete(handle end, uint32_t status)
{
    uint32_t event[2] = {end, status};
    if (status == UINT32_MAX) {
        handle set = new_set();
        join(end, set);
        await_set(set, event);
        join(end, 0);
    }
    return event[1];
}

EXPORT("wasi:cli/run@0.2.12#run") bool run_v2(void)
{
    __builtin_trap();
}

EXPORT("wasi:http/incoming-handler@0.2.12#handle") void serve_v2(handle request, handle outparam)
{
    (void)request, (void)outparam;
    __builtin_trap();
}

EXPORT("wasi:cli/run@0.3.0#run") bool run(void)
{
    read_stdin(area);
    handle outcome = write_stdout(area[0].number);
    complete(outcome, read_stdout_outcome(outcome, area));
    return area[0].tag;
}

EXPORT("sleep") uint64_t sleep_for(uint64_t duration)
{
    uint64_t start = now();
    wait_for(duration);
    return now() - start;
}

/* Every other timer is never due. Polls once for each timer, and returns how many have ended once half have. */
EXPORT("run-timers") uint32_t run_timers(uint32_t count)
{
    enum { RETURNED = 2 };
    handle set = new_set();
    uint32_t ended = 0, event[2];
    for (uint32_t i = 0; i < count; i++) {
        uint32_t status = start_timer(i % 2 ? UINT64_MAX : 1000 * (uint64_t)(i * 7919 % count));
        if (status == RETURNED)
            ended++;
        else
            join(status >> 4, set);
        ended += poll_set(set, event) != 0;
    }
    for (; ended < count / 2; ended++)
        await_set(set, event);
    return ended + (poll_set(set, event) != 0);
}

EXPORT("open-socket") void *open_socket(void)
{
    create_socket(0, area);
    return area;
}

/* ---- wasi:filesystem */

static handle folder(void)
{
    get_directories(area);
    return area[0].items[0].number;
}

EXPORT("copy") void *copy(const char *source, size_t source_size, const char *target, size_t target_size)
{
    enum { CREATE = 1, READ = 1, WRITE = 2 };
    open_at(folder(), 0, source, source_size, 0, READ, area);
    if (area[0].tag)
        return area;
    read_file(area[1].number, 0, area);
    handle input = area[0].number;
    open_at(folder(), 0, target, target_size, CREATE, WRITE, area);
    if (area[0].tag)
        return area;
    handle outcome = append_file(area[1].number, input);
    complete(outcome, read_file_outcome(outcome, area));
    return area;
}

EXPORT("poll-beside-streams") void poll_beside_streams(uint32_t count)
{
    handle set = new_set(), directory = folder();
    uint32_t event[2];
    for (uint32_t i = 0; i < count; i++) {
        read_directory(directory, area);
        require(poll_set(set, event) == 0);
    }
}

EXPORT("list-entries") void *list_entries(void)
{
    enum { MOST = 1000, ENTRY_WORDS = 6, AT_ONCE = 300 };
    static union word entries[MOST][ENTRY_WORDS];
    uint32_t count = 0, status = 0;
    read_directory(folder(), area);
    for (handle stream = area[0].number; (status & 15) == 0 && count + AT_ONCE <= MOST; count += status >> 4)
        status = complete(stream, read_entries(stream, entries[count], AT_ONCE));
    area[0].items = entries[0];
    area[1].number = count;
    return area;
}

/* ---- wasi:http */

/* Of a body and trailers that lie in the area. */
static handle response_from_area(handle headers)
{
    new_response(headers, true, area[0].number, area[1].number, area);
    return area[0].number;
}

static void *succeed(handle response)
{
    area[0].number = 0;
    area[2].number = response;
    return area;
}

/* The body passes through a second response, as it would through a component in between. */
static void *echo(handle request)
{
    handle headers = request_headers(request);
    consume_request(request, (handle)new_receipt(), area);
    consume_response(response_from_area(new_fields()), (handle)new_receipt(), area);
    handle response = response_from_area(headers);
    require(set_status(response, 201) == 0);
    return succeed(response);
}

/* Passes the request itself to /echo at the authority in its `to`, and the response back. */
static void *fetch(handle request)
{
    get_field(request_headers(request), TEXT("To"), area);
    require(set_authority(request, true, area[0].items[0].text, area[0].items[1].number) == 0);
    require(set_path(request, true, TEXT("/echo")) == 0);
    send_request(request, area);
    return area;
}

EXPORT("wasi:http/handler@0.3.0#handle") void *serve(handle request)
{
    enum { INTERNAL_ERROR = 38 };
    union word path[3];
    get_path(request, path);
    if (equals(path + 1, TEXT("/echo")))
        return echo(request);
    if (equals(path + 1, TEXT("/fetch")))
        return fetch(request);
    if (equals(path + 1, TEXT("/cut"))) {
        new_response(new_fields(), false, 0, (handle)new_trailers(), area);
        return succeed(area[0].number);
    }
    static const _Alignas(8) union word error[] = {
        {.tag = 1}, [2] = {.tag = INTERNAL_ERROR}, [4] = {.tag = 1}, {.text = "out of tea"}, {.number = 10}};
    return (void *)error;
}
