/* The operations that move the bodies and trailers of wasi:http 0.3. */
#pragma once

#include "runtime/world/http/message.h"

struct conduit;

/* Sends the rest of a message once its head has been sent, from the guest's stream or from the exchange that it has
 * arrived on. The outcome goes to `future`, whose writing end it takes over, unless that is NULL. */
void transfer_outgoing(struct host_call *call, struct http_message *message, struct conduit *future,
                       const struct component_type *future_type);
/* Returns the result of `consume-body`: what is arriving on the lease, as a stream and a future. */
struct component_value transfer_incoming(struct host_call *call, struct http_lease *lease);
