/* Making and freeing linear memories and tables. Those that can fail leave a fault pending. */
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/exec/module.h"
#include "runtime/exec/thread.h"

/* Charges and maps a memory of its type's minimum size, with `prefix` bytes of room before it. It starts as `image`
 * says, or as zeros if that is NULL. */
MUST_CHECK bool memory_open(struct thread *thread, struct memory *memory, const struct wasm_memory *type, size_t prefix,
                            struct memory_image *image);
/* Does nothing to a zeroed one. */
void memory_close(struct vm *vm, struct memory memory);

/* `table->elements` is a root. `initial` is one too. A constant table gets its shared elements instead. */
MUST_CHECK bool table_open(struct thread *thread, struct table *table, const struct module *module, uint32_t index,
                           const gc_ref *initial);
