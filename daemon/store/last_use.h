/* When each instance that has an idle timeout was last called, in a shared store, where no one daemon sees all calls.
 * It is by the server's clock, and at most a second behind. */
#pragma once

#include "daemon/base/name_set.h"
#include "daemon/store/ledger.h"
#include "daemon/store/store.h"

/* Whether a call must note its use before it may go on. */
MUST_CHECK bool last_use_is_stale(const struct ledger *ledger, const char *name, bool *is_stale, struct fault *fault);
MUST_CHECK bool last_use_note(const struct ledger *ledger, const char *name, struct fault *fault);

struct last_use_sweep {
    int64_t longest_call_ms;
    int64_t reachable_ms; /* For how long this daemon knows that calls could have come. */
    bool has_more;        /* Afterwards: instances with a timeout are left. */
};

/* Deletes some hundreds, at most, of the instances whose timeouts have run out. */
MUST_CHECK bool last_use_expire(struct ledger *ledger, struct last_use_sweep *sweep, struct fault *fault);

/* Every few seconds, on the connection of surveys: records that the fleet is in service. Once a minute, one daemon also
 * gets tenants that have instances to expire, since it may be that no daemon has them loaded. */
MUST_CHECK bool last_use_note_uptime(struct store *store, struct name_set *overdue, struct fault *fault);
