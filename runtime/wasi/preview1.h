/* The import module `wasi_snapshot_preview1`, and the one function of wasi-threads. */
#pragma once

#include "runtime/native/host.h"

extern const struct host_library preview1_library;
