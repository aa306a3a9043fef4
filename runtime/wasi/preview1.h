/* The import module `wasi_snapshot_preview1`. */
#pragma once

#include "runtime/native/host.h"

extern const struct host_library preview1_library;
