/* Turns the text format into the binary one, which is then validated like any other. */
#pragma once

#include "runtime/wasm/text/output.h"

/* Under arena_run. The result lives in `scratch`. */
struct output wasm_assemble(struct arena *scratch, struct bytes text);
