/* A process's own small allocations, which are charged to no tenant. */
#pragma once

#include "base/fault.h"

#include <stdlib.h>

static inline bool memory_fail(struct fault *fault)
{
    fault_set(fault, FAULT_OUT_OF_MEMORY, "the daemon is out of memory");
    return false;
}

/* Zeroed memory for free(), or NULL with *fault filled in. */
static inline void *memory_new(size_t size, struct fault *fault)
{
    void *memory = calloc(1, size);
    if (!memory)
        memory_fail(fault);
    return memory;
}
