/* What an RPC needs a fleet's daemon to have loaded, beyond its caller's token and tenant. */
#pragma once

#include "daemon/fleet/turn.h"
#include "daemon/service/context.h"

/* For a change. `rpc` may be NULL. An operator's must have kept its request. */
struct turn wants_of_change(const struct rpc *rpc);
/* A handler for the operators' RPCs that only read: it loads what they ask about, and then calls their own. */
void wants_load_and_handle(struct rpc *rpc, const void *message);
