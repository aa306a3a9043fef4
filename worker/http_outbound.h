/* The requests that a guest makes, which the daemon checks and carries out. */
#pragma once

#include "runtime/wasi/http.h"

/* For struct wasi_call_hooks. */
struct wasi_http_exchange *http_outbound_open(struct wasi_call *wasi, const struct http_timeouts *timeouts,
                                              enum http_error *error);
