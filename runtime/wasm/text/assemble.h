/* Turns the text format into the binary one, which is then validated like any other. */
#pragma once

#include "runtime/wasm/module.h"

/* Gives `module` its bytes and positions, in `arena`. Under arena_run; `scratch` is open beside `arena`. */
void wasm_assemble(struct wasm_module *module, struct bytes text, struct arena *arena, struct arena *scratch,
                   const struct wasm_watchdog *watchdog);
