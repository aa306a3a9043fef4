/* Lazy validation. A summary says what validating a module found out about each function body. With it, a later load of
 * the same bytes validates only the bodies that the module as a whole depends on: those that allocate a struct, and the
 * first to write each global and table. The others are deferred until they are compiled.
 *
 * A summary is not trusted. A deferred body is validated in full, and must bear out what was said of it. */
#pragma once

#include "base/buffer.h"
#include "runtime/wasm/module.h"

/* For one load. The core modules of a component follow one another in it. */
struct wasm_summary {
    struct bytes unread; /* Any bytes. Bodies past its end are validated at once. */
    struct buffer *made; /* If not NULL, gets an entry for each body. */
};

/* As wasm_load, for a binary that outlives the module and is not copied. Parts of it that are never read may be
 * dropped with MADV_DONTNEED. */
const struct wasm_module *wasm_load_in_place(struct arena *arena, struct bytes binary, struct wasm_summary *summary,
                                             const struct wasm_watchdog *watchdog, struct fault *fault);

/* For a function that `is_deferred`, before its body is read. Changes nothing, so it is safe from any thread. A summary
 * that was wrong is FAULT_INTERNAL. */
MUST_CHECK bool wasm_validate_deferred(const struct wasm_module *module, uint32_t function, struct budget *budget,
                                       struct fault *fault);
