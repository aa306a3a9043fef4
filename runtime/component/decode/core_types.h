/* The types of core items, in one numbering for all of a component's modules. Under arena_run. */
#pragma once

#include "runtime/component/decode/typing.h"

struct core_type {
    enum wasm_kind kind;
    wasm_type type; /* Of a global or a table's elements. For a function or tag, a reference to its defined type. */
    bool is_mutable;
    struct wasm_limits limits;
};

/* Gives ids to the recursion group that starts at `start`. `ids` has those of the types before it. */
void core_types_register(struct typing *typing, const struct wasm_module *module, uint32_t start, uint32_t *ids);
/* `model` has the type indices of the module that `ids` belongs to. */
const struct component_type *core_item_type(struct typing *typing, struct core_type model, const uint32_t *ids);
/* From the letters of a flat signature. */
const struct component_type *core_function_type(struct typing *typing, const char *signature);
/* Whether an item of one type may be given where the other is wanted. If not, the fault says why. */
bool core_type_matches(const struct typing *typing, const struct core_type *actual, const struct core_type *expected,
                       struct fault *why);
