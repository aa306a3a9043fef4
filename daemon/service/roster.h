/* Tenants as operators see them. */
#pragma once

#include "daemon/tenant/tenant.h"

/* Such as "running" or "suspended". */
const char *roster_state_of(const struct tenant *tenant);
/* Ends the RPC with a tenure.v1.Tenant. */
void roster_reply(struct rpc *rpc, const struct tenant *tenant);
