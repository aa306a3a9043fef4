/* The daemons of a fleet, for operators to see. Nothing else depends on this list. The functions block, and use the
 * connection of surveys. */
#pragma once

#include "daemon/store/store.h"

enum { MEMBERS_INTERVAL_MS = 5000 };

struct member {
    char id[33], host[65], version[32];
    int64_t pid, uptime_ms, silent_ms;
};

/* Says that this daemon is alive. It must do so again within the interval. */
MUST_CHECK bool members_announce(struct store *store, const struct member *self, struct fault *fault);
MUST_CHECK bool members_leave(struct store *store, const struct member *self, struct fault *fault);
/* Appends a struct member for each of the others that has been seen in the last minute. */
MUST_CHECK bool members_list(struct store *store, const struct member *self, struct buffer *others,
                             struct fault *fault);
