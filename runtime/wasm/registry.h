/* Decides which defined types are equivalent, within a module or across several. */
#pragma once

#include "base/vector.h"
#include "runtime/wasm/module.h"
#include "runtime/wasm/symbols.h"

/* A zeroed registry is empty. */
struct wasm_registry {
    struct symbols groups;
    VECTOR(uint32_t) spelling;
    uint32_t type_count;
};

/* Fills in an id for each of the module's types, such that equivalent types have equal ids. Ids count up from 0 in
 * the order in which types are first seen. Under arena_run; the registry lives in `arena`. */
void wasm_register_types(struct wasm_registry *registry, struct arena *arena, const struct wasm_module *module,
                         uint32_t *ids);
/* The same for the one recursion group that starts at `start`, given the ids of the types before it. */
void wasm_register_group(struct wasm_registry *registry, struct arena *arena, const struct wasm_module *module,
                         uint32_t start, uint32_t *ids);
/* Sets `canonical` in each of the module's types. Under arena_run. */
void wasm_find_canonical_types(struct wasm_module *module, struct arena *scratch);
