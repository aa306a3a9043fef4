/* Between the values of vm.h and the bits that guests hold. Neither direction is a safepoint. */
#pragma once

#include "runtime/exec/module.h"
#include "runtime/exec/thread.h"

bool value_has_type(const struct module *module, const struct value *value, wasm_type type);
/* Such as "i64" or "null". */
const char *value_type_name(const struct value *value);
void value_store(const struct value *value, union slot *slot);
/* Fails if there is no memory for a handle. */
MUST_CHECK bool value_load(struct thread *thread, wasm_type type, const void *address, struct value *value,
                           struct fault *fault);
