/* Random bytes from the kernel, fit for keys. */
#pragma once

#include "base/common.h"

struct thread;

/* False if the kernel has none, or if the call has been told to stop meanwhile. */
MUST_CHECK bool wasi_random_fill(const struct thread *thread, uint8_t *to, size_t size);
