/* The host functions that any module may import: those of WASI, of `tenure`, and of the libraries added here. */
#pragma once

#include "base/fault.h"
#include "runtime/native/host.h"

extern const struct host_resolver registry_resolver;

/* Makes more functions known for the rest of the process's life. Call it before any other thread may load a module.
 * Fails, adding none, if one has a bad signature or a name that is taken. */
MUST_CHECK bool registry_add(struct host_library library, struct fault *fault);
