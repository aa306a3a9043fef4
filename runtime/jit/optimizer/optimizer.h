/* The optimising tier. */
#pragma once

#include "base/fault.h"

struct code;
struct function;

/* Compiles a function to be entered at its start or, if `loop_offset` is not 0, at the loop whose opcode is there.
 * It reads profiles and static space but not the heap, so any thread may call it. A function that would take too much
 * work is declined with FAULT_LIMIT, and is left to the baseline tier. `interrupt` is as for baseline_compile. */
struct code *optimizer_compile(struct function *function, uint32_t loop_offset, const _Atomic uint32_t *interrupt,
                               struct fault *fault);
