/* Enforces `max_connections`. A connection is anonymous until a call on it shows a valid token, and is then admitted
 * under the limit. Anonymous connections displace only each other, so they can neither end a call nor keep anybody
 * out. */
#pragma once

#include "daemon/rpc/connection.h"

/* For before a connection is added. It may close the oldest anonymous one. */
void connection_limit_make_room(struct connection_set *set);
/* Counts the connection for `tenant`, which is "" for rights over all tenants. It may close another. */
MUST_CHECK bool connection_limit_admit(struct connection *connection, const char *tenant, bool is_operator,
                                       struct fault *fault);
/* Does nothing to a connection that was not admitted. */
void connection_limit_release(struct connection *connection);
