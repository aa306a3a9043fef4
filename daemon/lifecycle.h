/* The daemon's life: its start, its signals and its end. */
#pragma once

#include "daemon/bundle/bundle.h"

/* Takes over the bundle, and returns once the daemon has stopped. With a `private_socket` other than -1, it serves only
 * that connection, as an operator's, until it closes. */
MUST_CHECK bool daemon_serve(struct bundle *bundle, int private_socket, struct fault *fault);
/* Takes over the bundle, and has its modules validated. It opens no listener and no store. */
MUST_CHECK bool daemon_check(struct bundle *bundle, struct fault *fault);
