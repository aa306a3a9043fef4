/* A tenant's traffic is the requests and replies that the daemon buffers for it. They share one budget. */
#pragma once

#include "base/fault.h"

/* The fault for when that budget is used up. Returns false. */
static inline bool traffic_fail(struct fault *fault)
{
    return fault_set(
        fault, FAULT_LIMIT,
        "too much of this tenant's traffic is waiting in the daemon (see `max_message` and `memory_budget`)");
}

/* The same for what is on its way between the store and the tenant's worker, which has a budget of its own. */
static inline bool data_traffic_fail(struct fault *fault)
{
    return fault_set(
        fault, FAULT_LIMIT,
        "too much of this tenant's stored data is waiting in the daemon (see `memory` and `memory_budget`)");
}
