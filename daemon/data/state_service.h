/* Answers what a worker asks about durable instances. */
#pragma once

#include "daemon/data/session.h"

/* On success it takes the request and the data over, and will answer. `size` is that of the request, encoded. */
MUST_CHECK bool state_service_submit(struct data_session *session, State__Request *request, size_t size,
                                     struct buffer *data, struct fault *fault);
/* May take `reply` over. */
void state_service_hold_reply(struct data_session *session, const State__HeldReply *held, struct buffer *reply);
