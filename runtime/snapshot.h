/* Saving instances, and restoring them. An instance's state is a sequence of records: a whole image, and then the
 * changes since. docs/saved-state.md describes the format. What takes a thread may collect. */
#pragma once

#include "runtime/vm.h"

/* As vm_load, for instances that can be saved. Their code has the change barrier, and their objects have stamps. */
struct module *vm_load_durable(struct thread *thread, struct bytes source, struct fault *fault);

enum saved_record {
    SAVED_NOTHING, /* Nothing has changed. */
    SAVED_CHANGES, /* To be appended to the state. */
    SAVED_IMAGE,   /* Replaces the state. */
};

/* Appends a record to `out`, whose budget is also charged for scratch. The first is an image, and so is one whenever
 * the changes since the last have grown as large, or if `prefers_image`. No call is running in the instance. After a
 * failure it can only be released. */
MUST_CHECK bool instance_save(struct thread *thread, struct instance *instance, bool prefers_image, struct buffer *out,
                              enum saved_record *saved, struct fault *fault);

/* What the saved objects take in the heap. Some may have died since. */
size_t instance_saved_heap_size(const struct instance *instance);
/* Whether the instance has had so many objects that it should be released and restored before it runs out of ids. */
bool instance_needs_restoring(const struct instance *instance);

/* Makes an instance from a state, which may be hostile: what is damaged or does not fit the module is FAULT_MALFORMED.
 * Runs no guest code. `host` is as for vm_instantiate. */
struct instance *vm_restore(struct thread *thread, struct module *module, struct host_state *host, struct bytes state,
                            struct fault *fault);
