/* Checks the types in function bodies and constant expressions, and notes in the module what they do. Everything here
 * runs under arena_run, while the module is being decoded. */
#pragma once

#include "runtime/wasm/reader.h"
#include "runtime/wasm/summary.h"

struct validator *validator_open(struct wasm_module *module, struct arena *scratch,
                                 const struct wasm_watchdog *watchdog);
/* The module has declared how many data segments it has, so its code may name them. */
void validator_allow_data(struct validator *validator);
/* Gives the module its list of allocations. */
void validator_keep_allocations(struct validator *validator, struct arena *arena);

/* `summary` may be NULL. */
void validate_or_defer(struct validator *validator, struct wasm_reader body, uint32_t index,
                       struct wasm_summary *summary);
/* Moves past the expression, and returns its offset. */
uint32_t validate_constant(struct validator *validator, struct wasm_reader *reader, wasm_type type);
