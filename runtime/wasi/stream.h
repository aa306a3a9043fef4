/* Byte streams, each for input or for output. A stream itself never waits; waiting is built on top, here and in poll.h,
 * so one implementation serves blocking and non-blocking faces. */
#pragma once

#include "runtime/wasi/wasi.h"

enum wasi_stream_state {
    WASI_STREAM_OPEN,
    WASI_STREAM_ENDED,  /* Of input: its sender has finished. */
    WASI_STREAM_BROKEN, /* Input was cut off, or output cannot be delivered. */
};

/* Why a stream has broken. Both are 0 if it has only lost its other side. */
struct wasi_stream_cause {
    uint8_t file; /* An enum fs_error. */
    uint8_t http; /* An enum http_error. */
};

struct wasi_stream_status {
    size_t size;                  /* What can be read, or written, right now. */
    enum wasi_stream_state state; /* What comes after that. */
    struct wasi_stream_cause cause;
};

struct wasi_stream_hooks {
    struct wasi_stream_status (*check)(struct wasi_stream *stream);
    /* A stream has one of these. They move what they can, and return how much that is. */
    size_t (*read)(struct wasi_stream *stream, uint8_t *to, size_t size);
    size_t (*write)(struct wasi_stream *stream, struct bytes bytes);
};

/* Part of a larger struct. */
struct wasi_stream {
    const struct wasi_stream_hooks *hooks;
};

static inline bool wasi_stream_is_ready(struct wasi_stream_status status)
{
    return status.size || status.state != WASI_STREAM_OPEN;
}

/* The stream behind one of the instance's handles, or NULL if it cannot be read, or written. */
struct wasi_stream *wasi_input(const struct wasi *wasi, struct wasi_call *call, uint32_t handle);
struct wasi_stream *wasi_output(const struct wasi *wasi, struct wasi_call *call, uint32_t handle);

/* Waits until the stream is ready. If the status says otherwise, the call must stop. */
struct wasi_stream_status wasi_stream_await(struct wasi_call *call, struct wasi_stream *stream);
/* Waits for room as often as it takes. It writes less than all only if the stream breaks or the call must stop. */
MUST_CHECK size_t wasi_stream_write_all(struct wasi_call *call, struct wasi_stream *stream, struct bytes bytes);
