/* An RPC that a worker answers. Its request goes there as the client encoded it, and the reply comes back likewise. */
#pragma once

#include "daemon/service/context.h"

struct relay {
    struct request request;
    struct rpc *rpc;
    enum fault_kind abandoned_for;
};

/* For Execute and ExecuteStream. Sets rpc->state to `size` zeroed bytes that start with a relay, and returns them, or
 * NULL if it has failed the RPC. */
void *relay_new_call(struct rpc *rpc, size_t size, enum worker_message_type type,
                     const Tenure__V1__ExecuteRequest *request);
/* The same for another request about an instance. */
void *relay_new_for_instance(struct rpc *rpc, size_t size, enum worker_message_type type, const char *name);
/* Sends the message being handled. Takes NULL. */
void relay_submit(struct relay *relay);
/* Sends this instead, and takes it over. */
void relay_submit_body(struct relay *relay, struct buffer body);

/* The hooks of a plain relay, for a streaming call to build on. */
void relay_on_ended(struct request *request, const struct fault *fault, struct bytes body);
void relay_on_abandoned(struct rpc *rpc, enum fault_kind cause);
/* Adds to the tenant's log. */
void relay_log(struct relay *relay, const char *kind, struct bytes text);
