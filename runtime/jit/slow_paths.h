/* The routines in C behind the stubs. Each gets what was in REG_TMP0, returns what goes there, and may leave a fault
 * pending. */
#pragma once

#include "runtime/exec/thread.h"

typedef uint64_t slow_path(struct thread *thread, uint64_t argument);

slow_path slow_compile, slow_poll, slow_stack_overflow, slow_refill, slow_hot_entry, slow_hot_loop;
