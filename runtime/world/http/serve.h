/* The call of a guest's handler, whose two versions differ in how they get the request and give the response. */
#pragma once

#include "runtime/component/component.h"
#include "runtime/world/http/message.h"

struct serving {
    struct component_caller caller;
    struct http_lease *lease;
    struct component_value arguments[2];
};

/* These take over the request, and fill in the arguments and the caller. They may leave a fault pending. */
void serving_prepare_v2(struct host_call *call, struct serving *serving, struct http_message *request);
void serving_prepare_v3(struct host_call *call, struct serving *serving, struct http_message *request);

/* Takes a handler's result<response, error-code>. Returns a reference to the response that it has sent, or NULL. */
struct http_message *serving_respond(struct host_call *call, struct http_lease *lease, struct component_value result,
                                     const struct resource_type *response_type);
