/* Group commit: the jobs of many tenants run in one transaction, and so share one wait for the disk.
 *
 * A job that refuses does so before it has written anything, and the others go on. If the database itself fails, the
 * transaction is lost, and each job runs again in one of its own. So a failure always belongs to the job that has it.

 * But if the connection to PostgreSQL is lost, all fail and none runs again, since the batch may have committed. */
#pragma once

#include "base/list.h"
#include "daemon/store/ledger.h"

struct store;

struct store_job {
    /* Sets all of its results anew each time. On failure it fills in `fault`. */
    bool (*run)(struct store_job *job, struct ledger *ledger);
    size_t size; /* About how many bytes it writes. If 0, it works on a full disk too. */
    struct link link;
    struct fault fault; /* Afterwards FAULT_NONE if it has succeeded, and all that it wrote is on disk. */
};

/* One tenant's jobs in a batch, in the order in which they run. */
struct batch_share {
    struct link link;
    struct link jobs;
    struct ledger ledger; /* Its usage is to be set beforehand, and stays so unless the batch commits another. */
    /* Another daemon has the tenant's lock, so no job has run. The caller clears this and gives the jobs again. */
    bool is_locked_out;
    int64_t locked_out_at;
};

/* Each takes a list of shares. They block, like the store's other writes and reads. */
void batch_write(struct store *store, struct link *shares);
void batch_read(struct store *store, struct link *shares);
