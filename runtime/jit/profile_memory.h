/* The static memory that one compilation takes for a profile. Its addresses go into the code as that is emitted, and
 * static memory is freed only with all of the module's code, so a compilation that fails leaves its blocks for the
 * next. */
#pragma once

#include "runtime/exec/module.h"

/* Zeroed, with `module` set, it is empty. */
struct profile_memory {
    struct module *module;
    struct profile_block *blocks; /* The newest first. */
    uint8_t *next, *end;
};

/* Zeroed and aligned to 8, or NULL. */
void *profile_memory_alloc(struct profile_memory *memory, size_t size);

/* No code that uses the memory will ever run. */
void profile_memory_abandon(struct profile_memory *memory);
