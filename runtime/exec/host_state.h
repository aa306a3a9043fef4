/* What host functions keep for one instance, such as its table of handles. The embedder makes it as the start of a
 * larger struct and gives it to vm_instantiate. From then on it belongs to the instance, and goes when that does. */
#pragma once

#include "base/budget.h"

struct host_state {
    size_t size;                  /* Charged to `memory` with the instance. */
    const struct budget *account; /* Counts what it charges by itself as it grows. May be NULL. */
    void (*release)(struct host_state *state);
};
