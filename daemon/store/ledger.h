/* One tenant's account with the store, for the length of a transaction. Its usage is stored with what it counts, so
 * limits hold without a scan. */
#pragma once

#include "daemon/store/database.h"

struct usage {
    int64_t instances;
    int64_t instance_bytes; /* With the replies that they keep. */
    int64_t bucket_bytes;
};

struct ledger {
    const char *tenant;
    uint64_t max_state, max_instances;
    int64_t incarnation; /* In a shared store, what tells the tenant from others that have had its name. */

    struct database *database;
    struct usage usage, stored;
};

MUST_CHECK bool ledger_open(struct ledger *ledger, struct database *database, struct fault *fault);
/* Writes the usage, if it has changed. */
MUST_CHECK bool ledger_close(struct ledger *ledger, struct fault *fault);
/* Checks `max_state`. What does not grow always passes, so a tenant that is over its limit can get under it. */
MUST_CHECK bool ledger_check_growth(const struct ledger *ledger, int64_t growth, struct fault *fault);
