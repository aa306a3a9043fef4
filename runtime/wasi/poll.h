/* Waiting for the first of several streams and deadlines. The list stays wherever the face has it, usually in the
 * guest's memory, so a poll allocates nothing. */
#pragma once

#include "runtime/wasi/wasi.h"

struct wasi_poll {
    struct wasi_call *call;
    int64_t began, now;    /* By clock_now: of the whole poll, and of this scan. */
    int64_t next_deadline; /* The earliest that this scan has found still ahead. */
};

/* Calls `scan` until it finds something ready, and waits in between. A scan checks its streams itself, and passes its
 * deadlines to wasi_poll_is_due. False if the call must stop. */
MUST_CHECK bool wasi_poll(struct wasi_call *call, bool (*scan)(struct wasi_poll *poll, void *context), void *context);
/* If not, the poll wakes by then. */
bool wasi_poll_is_due(struct wasi_poll *poll, int64_t deadline);

/* A component's pollables. The first two have the handle of what they watch in their `flags`. The object of the last
 * is a uint64_t, a time on the monotonic clock. */
extern const struct resource_type wasi_input_pollable_type, wasi_output_pollable_type, wasi_timer_type;

/* For a scan. One that has been closed, or has lost what it watched, is ready. */
bool wasi_pollable_is_ready(const struct wasi *wasi, struct wasi_poll *poll, uint32_t handle);
