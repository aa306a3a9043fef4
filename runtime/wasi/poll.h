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
