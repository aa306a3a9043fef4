/* Which compiler a function gets, and when. */
#pragma once

#include "base/fault.h"
#include "runtime/jit/profile.h"

/* Leaves a function without code, so that its next call compiles it. The caller holds the JIT's lock, or nothing else
 * knows of the module yet. */
void tiering_reset(struct function *function);

/* Whatever reads a function's body calls this first, since its validation may have been deferred. */
MUST_CHECK bool function_validate(const struct function *function, struct fault *fault);

/* As jit_compile, for a call that may be interrupted. */
MUST_CHECK bool tiering_compile(struct function *function, const _Atomic uint32_t *interrupt, struct fault *fault);

/* Baseline code has used up its function's hotness, at the entry or in a loop. Neither of these waits. The second gives
 * the entry for on-stack replacement, or NULL. */
void tiering_hot_entry(struct function *function);
const void *tiering_hot_loop(struct loop_profile *loop);

/* Sends a function back to its baseline code until it is hot again, and has its optimised code made anew. That happens
 * to each only a few times. */
bool tiering_can_demote(const struct function *function);
void tiering_demote(struct function *function);

/* Does a job of the compile queue. `loop` is NULL for the function's ordinary entry. */
void tiering_optimize(struct function *function, struct loop_profile *loop);
