/* In a fleet, admission may have to wait for the store. Each of these returns true if it can go on from memory.
 * Otherwise the RPC has been refused, or will be routed again when the store has answered. */
#pragma once

#include "daemon/service/context.h"

/* `token` is what memory has for the caller, or NULL. */
MUST_CHECK bool lookup_token(struct rpc *rpc, const struct header_block *headers, const struct token *token);
/* Only for a caller who may use the tenant, so that strangers cannot have tenants loaded. */
MUST_CHECK bool lookup_tenant(struct rpc *rpc, const struct header_block *headers, const char *name);
