/* Tenants as operators see them. */
#pragma once

#include "daemon/service/context.h"

/* Such as "running" or "suspended". */
const char *tenant_state_name(const struct tenant *tenant);
/* Fills the message's map `settings`. */
void tenant_describe_settings(struct arena *arena, const struct tenant *tenant, bool with_host_paths,
                              ProtobufCMessage *message);
/* Ends the RPC with a tenure.v1.Tenant. */
void reply_with_tenant(struct rpc *rpc, const struct tenant *tenant);
