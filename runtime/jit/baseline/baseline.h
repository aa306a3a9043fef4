/* The baseline compiler: one pass over a function, in time and memory that grow in step with its size. */
#pragma once

#include "base/fault.h"
#include "runtime/exec/code.h"

/* `interrupt` is an enum fault_kind: the compilation fails with it once it is no longer FAULT_NONE. Sets *profile to
 * what the code will count in, or to NULL if it will never be optimised. */
struct code *baseline_compile(struct function *function, const _Atomic uint32_t *interrupt, struct profile **profile,
                              struct fault *fault);
