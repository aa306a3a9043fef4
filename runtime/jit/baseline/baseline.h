/* The baseline compiler: one pass over a function, in time and memory that grow in step with its size. */
#pragma once

#include "runtime/base/arena.h"
#include "runtime/jit/code.h"

/* For use under arena_run. Sets *profile to what the code will count in, or NULL unless jit.tier is tiered. It gives
 * up when *interrupt, an enum fault_kind, is no longer FAULT_NONE. */
struct code *baseline_compile(struct arena *scratch, struct function *function, const _Atomic uint32_t *interrupt,
                              struct profile **profile);
