/* From a request's path to its handler. */
#pragma once

#include "daemon/rpc/rpc.h"

/* For the server in a struct daemon. */
extern const struct router service_router;
