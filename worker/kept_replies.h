/* Replies that are kept under an idempotency key, each with a fingerprint of its request. */
#pragma once

#include "worker/call.h"

MUST_CHECK bool kept_replies_check_request(const struct job *job, struct fault *fault);

/* For the call itself, outside the VM. If a reply is kept under the request's key, sets `is_found`, and makes that
 * reply the call's outcome. */
MUST_CHECK bool kept_replies_replay(struct call *call, bool *is_found, struct fault *fault);

/* The call's answer, in the form in which it is kept. `exception` is NULL if the call has returned. */
void kept_replies_encode(const struct call *call, const struct fault *exception, struct buffer *out);
