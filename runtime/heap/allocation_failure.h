/* What an allocation does when there is no memory for it: ever larger collections, and then the end of a call. */
#pragma once

#include "runtime/heap/heap.h"

/* For one allocation. It starts zeroed but for its size. */
struct allocation_failure {
    size_t size;
    unsigned remedies_tried;
};

/* May collect. Tries the next remedy, and says whether the allocation should try again. */
MUST_CHECK bool allocation_failure_handle(struct mutator *mutator, struct allocation_failure *failure);
