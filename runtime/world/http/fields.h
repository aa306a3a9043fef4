/* wasi:http's `fields`: headers or trailers. Names are kept in lower case, and values as they were given. */
#pragma once

#include "base/http.h"
#include "runtime/world/face.h"

struct fields {
    uint32_t references;
    bool is_frozen;   /* It is part of a message. */
    bool has_padding; /* Some value may start or end with a blank. */
    struct buffer section;
};

/* A frozen copy of a section that has arrived, or NULL. */
struct fields *fields_receive(struct host_call *call, struct bytes section);
/* Takes over a guest's `own`, and freezes it. May give NULL. */
struct fields *fields_take(struct host_call *call, struct component_value handle);
/* These accept NULL. A handle takes over the caller's reference. */
struct component_value fields_give(struct host_call *call, struct fields *fields);
struct fields *fields_retain(struct fields *fields);
void fields_release(struct fields *fields);

/* The section as it is sent, perhaps in the call's arena. NULL stands for an empty one. */
struct bytes fields_to_send(struct host_call *call, const struct fields *fields);

/* ---- The resource's functions */

extern const struct resource_type fields_type;

struct component_value fields_construct(struct host_call *call, const struct component_value *arguments);
struct component_value fields_from_list(struct host_call *call, const struct component_value *arguments);
struct component_value fields_get(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value fields_has(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value fields_list(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value fields_clone(struct host_call *call, void *self, const struct component_value *arguments);

enum fields_change { FIELDS_APPEND, FIELDS_SET, FIELDS_DELETE, FIELDS_GET_AND_DELETE };

/* Its variant is an enum fields_change. */
struct component_value fields_change(struct host_call *call, void *self, const struct component_value *arguments);
