#include "runtime/wasi/stream.h"

struct wasi_stream *wasi_input(const struct wasi *wasi, struct wasi_call *call, uint32_t handle)
{
    const struct resource *resource = resource_table_get(&wasi->resources, handle);
    return resource && resource->type->input ? resource->type->input(resource->object, call) : NULL;
}

struct wasi_stream *wasi_output(const struct wasi *wasi, struct wasi_call *call, uint32_t handle)
{
    const struct resource *resource = resource_table_get(&wasi->resources, handle);
    return resource && resource->type->output ? resource->type->output(resource->object, call) : NULL;
}

struct wasi_stream_status wasi_stream_await(struct wasi_call *call, struct wasi_stream *stream)
{
    for (;;) {
        struct wasi_stream_status status = stream->hooks->check(stream);
        if (wasi_stream_is_ready(status) || !call->hooks->wait(call, INT64_MAX))
            return status;
    }
}

size_t wasi_stream_write_all(struct wasi_call *call, struct wasi_stream *stream, struct bytes bytes)
{
    size_t done = 0;
    while (done < bytes.size) {
        done += stream->hooks->write(stream, (struct bytes){bytes.data + done, bytes.size - done});
        if (done < bytes.size && wasi_stream_await(call, stream).size == 0)
            break;
    }
    return done;
}
