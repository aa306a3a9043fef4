/* The getters and setters of messages and of their options, which both versions have. */
#pragma once

#include "runtime/world/http/message.h"

/* On a message. The variant of the first two is an enum request_part. */
struct component_value request_get_part(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value request_set_part(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value response_get_status(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value response_set_status(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value http_message_get_headers(struct host_call *call, void *self,
                                                const struct component_value *arguments);

extern const struct resource_type options_type;

/* A new resource with a copy of them. */
struct component_value options_give(struct host_call *call, struct request_options options);
/* Gives the request a guest's option<own<request-options>>. */
void options_take(struct host_call *call, struct http_message *request, struct component_value option);

struct component_value options_construct(struct host_call *call, const struct component_value *arguments);
struct component_value options_clone(struct host_call *call, void *self, const struct component_value *arguments);
/* Their variant is an enum timeout_kind. */
struct component_value options_get(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value options_set(struct host_call *call, void *self, const struct component_value *arguments);
