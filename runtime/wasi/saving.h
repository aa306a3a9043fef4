/* The part of a durable instance that WASI holds: its arguments and environment, handles, written files and monotonic
 * clock. */
#pragma once

#include "runtime/wasi/wasi.h"

/* What a handle comes back as if its object cannot be saved, such as a part of a request that has ended. */
extern const struct resource_type wasi_closed_type;

/* Gives a new state its hooks for saving and restoring. False for lack of memory. */
MUST_CHECK bool wasi_make_durable(struct wasi *wasi, struct budget *budget);
/* When the state is released. Does nothing unless it is durable. */
void wasi_free_saving(struct wasi *wasi);

/* For struct wasi_call. A restored instance's monotonic clock goes on from where it was saved, plus the time that the
 * wall clock has gained since. */
int64_t wasi_monotonic_offset(const struct wasi *wasi);
