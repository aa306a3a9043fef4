/* Parses the WIT in which the host states its interfaces. Under arena_run: a mistake there is FAULT_INTERNAL. */
#pragma once

#include "runtime/component/decode/typing.h"
#include "runtime/component/host.h"

/* A zeroed one has parsed nothing, once it has its first two members. */
struct wit_world {
    struct typing *typing;
    const struct host_world *host;
    struct wit_interface *interfaces;
};

/* The interface that serves an import of this name, with its types parsed, or NULL. */
struct wit_interface *wit_find_interface(struct wit_world *world, struct bytes name);
/* These give NULL if it has none of that name. */
const struct component_type *wit_find_type(const struct wit_interface *interface, struct bytes name);
const struct interface_function *wit_find_function(const struct wit_interface *interface, struct bytes name);
const struct component_type *wit_function_type(struct wit_world *world, struct wit_interface *interface,
                                               const struct interface_function *function);
