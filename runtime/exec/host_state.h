/* What host functions keep for one instance, such as its table of handles. The embedder makes it as the start of a
 * larger struct and gives it to vm_instantiate. From then on it belongs to the instance, and goes when that does. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

struct thread;

enum save_extent {
    SAVE_WHOLE,
    SAVE_CHANGES,
    SAVE_CHANGES_AND_HINTS, /* Something else has changed, so what is worth no record of its own may go too. */
};

struct host_state {
    size_t size;                  /* Charged to `memory` with the instance. */
    const struct budget *account; /* Counts what it charges by itself as it grows. May be NULL. */
    void (*release)(struct host_state *state);

    /* For a durable instance, between calls and on a managed thread. Appends bytes that hold no address, and that every
     * later release can read: all of the state, or what has changed since the last save or restore. That is nothing if
     * nothing has. Lack of memory may show in `out->failed` alone. */
    bool (*save)(struct host_state *state, struct buffer *out, enum save_extent extent, struct fault *fault);
    /* On a new state: gets the whole and then each change, unless they were empty. They may be hostile. */
    bool (*restore)(struct host_state *state, struct thread *thread, struct bytes saved, struct fault *fault);
    /* After the last of those. May be NULL. */
    bool (*finish_restoring)(struct host_state *state, struct thread *thread, struct fault *fault);
};
