/* Runs nghttp2 on a connection, and turns its events into those of RPCs. */
#pragma once

#include "daemon/rpc/connection.h"

/* Adds a connection to the set, which takes over `fd` and `tls`. Fails, having closed neither, if memory is short. */
MUST_CHECK bool session_open(struct connection_set *set, int fd, struct tls_session *tls, const struct peer *peer);
