/* A call's way to its tenant's buckets, which the daemon keeps, and to its variables. */
#pragma once

#include "runtime/wasi/data.h"

/* For the struct wasi_call of a struct call. */
extern const struct wasi_data_hooks call_data_hooks;
