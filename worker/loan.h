/* The worker's loan from the daemon's `memory_budget`, out of which all of its `memory` is paid. Safe from any thread.
 * The daemon answers through shared memory, so even the thread that reads the socket can wait for it. */
#pragma once

#include "proto/worker_shared.h"
#include "worker/channel.h"

struct loan {
    struct budget_source source;
    struct worker_loan *shared; /* NULL if nothing is borrowed. */
    struct channel *channel;
    pthread_mutex_t asking; /* One thread asks at a time, so that a refusal is its own. */
};

/* Makes the loan the source of `budget`, unless the daemon lends nothing. No other thread uses the budget yet. */
void loan_open(struct loan *loan, struct worker_loan *shared, struct channel *channel, struct budget *budget);
/* Adds the cause to an out-of-memory fault, if the daemon could not lend all of `memory`. */
void loan_explain(const struct loan *loan, uint64_t memory, struct fault *fault);
