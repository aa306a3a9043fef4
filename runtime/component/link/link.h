/* From a valid component to a sealed group. */
#pragma once

#include "runtime/component/decode/definition.h"
#include "runtime/component/linked.h"

/* Fills in `component`, which has its world, and returns the group. The built-ins still lack their code. Under
 * arena_run; the results live in `arena`, and `scratch` is open beside it. */
const struct wasm_module *component_link(struct component *component, struct typing *typing,
                                         const struct component_body *body, struct arena *arena, struct arena *scratch);
