/* The native bridge: stubs from the managed calling convention to that of host.h. */
#pragma once

#include "runtime/jit/stubs.h"

/* Emits the entry of an import whose `host` is set. Like any entry, it finds the import in REG_TMP0. */
void bridge_generate(struct masm *masm, const struct function *import, const struct stubs *stubs);
