/* A module's names as valid UTF-8 of bounded length, for responses. They are NULL when an arena that is not under
 * arena_run has run out. */
#pragma once

#include "runtime/wasm/module.h"

char *names_copy(struct arena *arena, struct bytes name);
/* From the name section, or else from an export. Empty if it has neither. */
char *names_of_function(struct arena *arena, const struct wasm_module *module, uint32_t function);
/* The same, but never empty: a function without a name goes by its index. */
char *names_title_of_function(struct arena *arena, const struct wasm_module *module, uint32_t function);
