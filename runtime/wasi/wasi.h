/* WASI, as its embedder sees it.
 *
 * Each capability is written once, independent of any ABI: clock.h, random.h, stream.h, poll.h and files.h. A face,
 * such as preview1.h, only moves values between these and the guest. State has one of two lifetimes: struct wasi lasts
 * as long as its instance, and struct wasi_call as long as one call. */
#pragma once

#include "base/http.h"
#include "runtime/exec/host_state.h"
#include "runtime/wasi/resource_table.h"

struct filesystem;
struct http_lease;
struct tenure_call;
struct wasi_http_exchange;

/* Also their handles in a new instance. */
enum wasi_standard_stream { WASI_STDIN, WASI_STDOUT, WASI_STDERR, WASI_STANDARD_STREAMS };

/* Strings laid end to end, each with its NUL. */
struct wasi_strings {
    struct bytes text;
    uint32_t count;
};

/* An instance's host state. */
struct wasi {
    struct host_state state;
    struct wasi_strings arguments, environment;
    bool stdout_is_terminal;
    uint64_t insecure_seed[2]; /* Zero until a component asks for it. */
    struct resource_table resources;
    struct filesystem *files;   /* NULL unless it was given any. See files.h. */
    struct wasi_saving *saving; /* NULL unless it is durable. See saving.h. */
};

struct wasi_call_hooks {
    /* Suspends the call until `deadline`, by clock_now, or until one of its streams may have changed. A change since
     * the last wait counts. False if the call must stop. It runs in the native state, and may return on another thread.
     */
    bool (*wait)(struct wasi_call *call, int64_t deadline);
    /* What the call has used so far, in nanoseconds. */
    int64_t (*cpu_time)(struct wasi_call *call);
    /* Begins an outbound request: see http.h. NULL with `*error` set. Without this hook, all are denied. */
    struct wasi_http_exchange *(*open_http)(struct wasi_call *call, const struct http_timeouts *timeouts,
                                            enum http_error *error);
};

/* What a call lends to the instance that it runs in. It is the host context of vm_begin. */
struct wasi_call {
    const struct wasi_call_hooks *hooks;
    struct wasi_stream *standard_streams[WASI_STANDARD_STREAMS];
    int64_t monotonic_offset;           /* How far the instance's monotonic clock is ahead of the host's. */
    struct wasi_http_exchange *http;    /* The request that the call serves, or NULL. See http.h. */
    struct http_lease *leases;          /* The exchanges that a component holds. */
    const struct wasi_data_hooks *data; /* NULL if the embedder has neither buckets nor variables. See data.h. */
};

extern const struct resource_type wasi_standard_types[WASI_STANDARD_STREAMS];

/* Opens the table with handles to the standard streams, which always lead to those of the running call. The embedder
 * fills in the rest, and calls resource_table_close when the state is released. */
void wasi_open_resources(struct wasi *wasi, struct budget *budget);
bool wasi_is_terminal(const struct wasi *wasi, const struct resource *resource);

/* For host functions. Where the embedder gave none, there are no strings, handles or streams, and no waiting. */
struct wasi *wasi_of(struct tenure_call *call);
struct wasi_call *wasi_call_of(struct tenure_call *call);
