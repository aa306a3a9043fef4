/* An RPC that a worker answers. Its request goes there as the client encoded it, and the reply comes back likewise. */
#pragma once

#include "daemon/service/context.h"

struct relay {
    struct request request;
    struct rpc *rpc;
    enum fault_kind abandoned_for;

    /* For ExecuteStream. */
    struct buffer input; /* From `input_sent` on, what the worker has had no room for. */
    size_t input_sent, input_in_flight, output_in_flight;
    bool has_input_ended;
};

/* Sets rpc->state. `module` may be NULL. Returns NULL if it has failed the RPC. */
struct relay *relay_new(struct rpc *rpc, enum worker_message_type type, const char *module);
struct relay *relay_new_call(struct rpc *rpc, enum worker_message_type type, const Tenure__V1__ExecuteRequest *request);
/* Sends the message being handled. Takes NULL. */
void relay_submit(struct relay *relay);

/* The hooks of a plain relay, for a stream to build on. */
void relay_on_ended(struct request *request, const struct fault *fault, struct bytes body);
void relay_on_abandoned(struct rpc *rpc, enum fault_kind cause);
/* Logs the stderr in an encoded ExecuteResponse. */
void relay_log_stderr(struct relay *relay, struct bytes response);
