/* wasi:io/streams and wasi:io/error, which only WASI 0.2 has. */
#include "base/http.h"
#include "runtime/world/filesystem.h"
#include "runtime/world/interfaces.h"
#include "runtime/world/io.h"

enum { LAST_OPERATION_FAILED, CLOSED };

/* The closure of the functions that wait. */
static const bool blocking = true;

/* ---- Errors */

static const struct resource_type error_type = {0};

struct wasi_stream_cause io_error_cause(struct host_call *call, struct component_value error)
{
    const struct resource *resource = resource_table_get(&face_wasi(call)->resources, error.number);
    uint32_t flags = resource && resource->type == &error_type ? resource->flags : 0;
    return (struct wasi_stream_cause){.file = flags & UINT8_MAX, .http = flags >> 8};
}

static struct component_value describe_error(struct host_call *call, const struct component_value *arguments)
{
    struct wasi_stream_cause cause = io_error_cause(call, arguments[0]);
    if (cause.file)
        return value_of_bytes(bytes_of_string(filesystem_error_name(cause.file)));
    return value_of_bytes(bytes_of_string(cause.http ? http_error_name(cause.http) : "the stream was cut off"));
}

static struct component_value closed(struct host_call *call)
{
    return host_case(call, TAG_ERR, value_of_tag(CLOSED));
}

static struct component_value failed(struct host_call *call, struct wasi_stream_cause cause)
{
    struct component_value error = face_add_flags(call, &error_type, cause.file | cause.http << 8);
    return host_case(call, TAG_ERR, host_case(call, LAST_OPERATION_FAILED, error));
}

static struct component_value input_error(struct host_call *call, struct wasi_stream_status status)
{
    return status.state == WASI_STREAM_ENDED ? closed(call) : failed(call, status.cause);
}

/* One that has only lost its reader is closed. */
static struct component_value output_error(struct host_call *call, struct wasi_stream_status status)
{
    return status.cause.file || status.cause.http ? failed(call, status.cause) : closed(call);
}

/* ---- Readiness */

static struct wasi_stream *input_of(struct host_call *call, struct component_value handle)
{
    return wasi_input(face_wasi(call), face_call(call), handle.number);
}

static struct wasi_stream *output_of(struct host_call *call, struct component_value handle)
{
    return wasi_output(face_wasi(call), face_call(call), handle.number);
}

static bool is_over(struct wasi_stream_status status)
{
    return status.size == 0 && status.state != WASI_STREAM_OPEN;
}

/* In a function that blocks, this waits until the stream is ready. A stream that is not there has ended. */
static struct wasi_stream_status check(struct host_call *call, struct wasi_stream *stream)
{
    if (!stream)
        return (struct wasi_stream_status){0, WASI_STREAM_ENDED};
    struct wasi_stream_status status = stream->hooks->check(stream);
    if (call->closure != &blocking || wasi_stream_is_ready(status))
        return status;
    face_block(call);
    status = wasi_stream_await(face_call(call), stream);
    face_unblock(call);
    if (!wasi_stream_is_ready(status))
        face_stop(call);
    return status;
}

/* ---- Input */

static struct component_value read_some(struct host_call *call, struct component_value handle, uint64_t most)
{
    struct wasi_stream *stream = input_of(call, handle);
    struct wasi_stream_status status = check(call, stream);
    if (is_over(status))
        return input_error(call, status);
    size_t size = MIN(MIN(most, LARGEST_READ), status.size);
    uint8_t *data = host_alloc(call, size);
    if (!data)
        return VALUE_ERR;
    return face_ok(call, value_of_bytes((struct bytes){data, size ? stream->hooks->read(stream, data, size) : 0}));
}

/* A result that holds bytes, and not an error or a fault. */
static bool has_bytes(struct component_value result)
{
    return result.tag == TAG_OK && result.items;
}

static struct component_value read_bytes(struct host_call *call, const struct component_value *arguments)
{
    return read_some(call, arguments[0], arguments[1].number);
}

static struct component_value skip(struct host_call *call, const struct component_value *arguments)
{
    struct component_value result = read_bytes(call, arguments);
    return has_bytes(result) ? face_ok(call, value_of_number(result.items[0].count)) : result;
}

/* ---- Output. What a stream has taken is on its way, so there is nothing to flush. */

static struct component_value check_write(struct host_call *call, const struct component_value *arguments)
{
    struct wasi_stream_status status = check(call, output_of(call, arguments[0]));
    return is_over(status) ? output_error(call, status) : face_ok(call, value_of_number(status.size));
}

static struct component_value flush(struct host_call *call, const struct component_value *arguments)
{
    struct wasi_stream_status status = check(call, output_of(call, arguments[0]));
    return is_over(status) ? output_error(call, status) : VALUE_OK;
}

/* Several handles may share a stream's room, so a write that was permitted can still have to wait. */
static struct component_value write_all(struct host_call *call, struct component_value handle, struct bytes bytes)
{
    struct wasi_stream *stream = output_of(call, handle);
    if (!stream)
        return closed(call);
    face_block(call);
    size_t written = wasi_stream_write_all(face_call(call), stream, bytes);
    face_unblock(call);
    if (written == bytes.size)
        return VALUE_OK;
    thread_check_interruption(call->thread);
    return output_error(call, stream->hooks->check(stream));
}

static struct component_value write_bytes(struct host_call *call, const struct component_value *arguments)
{
    return write_all(call, arguments[0], bytes_of_value(arguments[1]));
}

static struct component_value write_zeroes(struct host_call *call, const struct component_value *arguments)
{
    static const uint8_t zeroes[4 * KIB];
    struct component_value result = VALUE_OK;
    for (uint64_t left = arguments[1].number; left && result.tag == TAG_OK && thread_poll_if_asked(call->thread);) {
        struct bytes piece = {zeroes, MIN(left, sizeof zeroes)};
        result = write_all(call, arguments[0], piece);
        left -= piece.size;
    }
    return result;
}

static struct component_value splice_bytes(struct host_call *call, const struct component_value *arguments)
{
    struct wasi_stream_status room = check(call, output_of(call, arguments[0]));
    if (is_over(room))
        return output_error(call, room);
    struct component_value read = read_some(call, arguments[1], MIN(arguments[2].number, room.size));
    if (!has_bytes(read))
        return read;
    struct component_value written = write_all(call, arguments[0], bytes_of_value(read.items[0]));
    return written.tag == TAG_OK ? face_ok(call, value_of_number(read.items[0].count)) : written;
}

static const struct interface_function error_functions[] = {
    {"[method]error.to-debug-string", "func() -> string", describe_error},
};

const struct host_interface io_error_v2 = HOST_INTERFACE("wasi:io/error" V2, "resource error;", error_functions);

#define READ "func(len: u64) -> result<list<u8>, stream-error>"
#define SKIP "func(len: u64) -> result<u64, stream-error>"
#define WRITE "func(contents: list<u8>) -> result<_, stream-error>"
#define FLUSH "func() -> result<_, stream-error>"
#define WRITE_ZEROES "func(len: u64) -> result<_, stream-error>"
#define SPLICE "func(src: borrow<input-stream>, len: u64) -> result<u64, stream-error>"

static const struct interface_function stream_functions[] = {
    {"[method]input-stream.read", READ, read_bytes},
    {"[method]input-stream.blocking-read", READ, read_bytes, &blocking},
    {"[method]input-stream.skip", SKIP, skip},
    {"[method]input-stream.blocking-skip", SKIP, skip, &blocking},
    {"[method]input-stream.subscribe", "func() -> pollable", io_subscribe_input},
    {"[method]output-stream.check-write", "func() -> result<u64, stream-error>", check_write},
    {"[method]output-stream.write", WRITE, write_bytes},
    {"[method]output-stream.blocking-write-and-flush", WRITE, write_bytes},
    {"[method]output-stream.flush", FLUSH, flush},
    {"[method]output-stream.blocking-flush", FLUSH, flush},
    {"[method]output-stream.subscribe", "func() -> pollable", io_subscribe_output},
    {"[method]output-stream.write-zeroes", WRITE_ZEROES, write_zeroes},
    {"[method]output-stream.blocking-write-zeroes-and-flush", WRITE_ZEROES, write_zeroes},
    {"[method]output-stream.splice", SPLICE, splice_bytes},
    {"[method]output-stream.blocking-splice", SPLICE, splice_bytes, &blocking},
};

const struct host_interface io_streams_v2 =
    HOST_INTERFACE("wasi:io/streams" V2,
                   "use wasi:io/error" V2 ".{error};"
                   "use wasi:io/poll" V2 ".{pollable};"
                   "variant stream-error { last-operation-failed(error), closed }"
                   "resource input-stream;"
                   "resource output-stream;",
                   stream_functions);
