/* What the interfaces have in common: the way to the capabilities, resources, and the values that they return.
 *
 * A resource's representation is a handle in the instance's resource table. Where a function here fails, it leaves a
 * fault pending, and the interface's function may return anything. */
#pragma once

#include "runtime/component/host.h"
#include "runtime/exec/thread.h"
#include "runtime/wasi/wasi.h"

/* The versions that are offered. Each serves imports of any compatible one. */
#define V2 "@0.2.12"
#define V3 "@0.3.0"

static inline struct wasi *face_wasi(const struct host_call *call)
{
    return CONTAINER_OF(call->state, struct wasi, state);
}

static inline struct wasi_call *face_call(const struct host_call *call)
{
    return call->thread->host_context;
}

/* These enter and leave the native state, which waiting and the file system need. */
void face_block(struct host_call *call);
void face_unblock(struct host_call *call);
/* A wait has said that the call must stop. Returns false. */
bool face_stop(struct host_call *call);

/* ---- Memory that is charged to the instance's tenant */

/* Zeroed, for budget_free, or NULL. */
void *face_alloc(struct host_call *call, size_t size);
/* A copy with a NUL after it, or NULL. */
char *face_copy_text(struct host_call *call, struct bytes text);
/* After this, appending so much cannot fail. */
MUST_CHECK bool face_reserve(struct host_call *call, struct buffer *buffer, size_t size);

/* ---- Resources */

/* For a resource with no state. It shares the handle of stdin, which is never dropped. */
#define STATELESS_RESOURCE value_of_number(WASI_STDIN)

/* Takes the object over, and returns an `own`. Gives NO_HANDLE if the object is NULL, or for lack of memory. */
struct component_value face_add(struct host_call *call, const struct resource_type *type, void *object);
/* The same for a resource whose whole state is its `flags`. */
struct component_value face_add_flags(struct host_call *call, const struct resource_type *type, uint32_t flags);
/* Traps unless the resource is of that type, as one that has not outlasted a restart is not. */
struct resource *face_resource(struct host_call *call, struct component_value handle, const struct resource_type *type);
void *face_object(struct host_call *call, struct component_value handle, const struct resource_type *type);
void face_drop(struct wasi *wasi, uint32_t handle);

/* A function whose first argument is a resource. Its body gets the object, and the other arguments. */
struct method {
    const struct resource_type *type;
    struct component_value (*body)(struct host_call *call, void *self, const struct component_value *arguments);
    int variant; /* For a body that serves several. */
};

struct component_value face_call_method(struct host_call *call, const struct component_value *arguments);
struct component_value face_call_consumer(struct host_call *call, const struct component_value *arguments);

/* The last columns of an interface_function. A consumer owns the resource, which is dropped after its body. */
#define METHOD(type, ...) face_call_method, (&(const struct method){&(type), __VA_ARGS__})
#define CONSUMER(type, ...) face_call_consumer, (&(const struct method){&(type), __VA_ARGS__})

static inline int face_variant(const struct host_call *call)
{
    return ((const struct method *)call->closure)->variant;
}

/* ---- Values */

#define VALUE_NONE value_of_tag(TAG_NONE)
#define VALUE_OK value_of_tag(TAG_OK)
#define VALUE_ERR value_of_tag(TAG_ERR)

static inline struct component_value face_some(struct host_call *call, struct component_value value)
{
    return host_case(call, TAG_SOME, value);
}

static inline struct component_value face_ok(struct host_call *call, struct component_value value)
{
    return host_case(call, TAG_OK, value);
}

/* A case whose payload, if it has one, is `none` or a record of two of those. It needs no arena. */
struct component_value face_bare_case(uint32_t tag);
/* The same by its name, as the versions of an interface number their cases differently. */
struct component_value face_named_case(const struct component_type *type, const char *name);
/* An `err` of the function's result, with the case of that name. */
struct component_value face_error(struct host_call *call, const char *name);
/* A string. It points into the text if that is UTF-8. Otherwise it is a copy, with '?' for each wrong byte. */
struct component_value face_text(struct host_call *call, struct bytes text);

/* Room for the items of a list, or NULL. */
static inline struct component_value *face_new_items(struct host_call *call, size_t count)
{
    return host_alloc(call, count * sizeof(struct component_value));
}

static inline struct component_value value_of_items(const struct component_value *items, uint32_t count)
{
    return (struct component_value){.items = items, .count = count};
}

/* Of the payload of a result type's case. */
static inline const struct component_type *payload_type(const struct component_type *type, uint32_t tag)
{
    return type->members[tag].type;
}
