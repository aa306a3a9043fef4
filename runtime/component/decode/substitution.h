/* Replacing abstract resources, and named types, throughout a type. Under arena_run. */
#pragma once

#include "runtime/component/decode/typing.h"

struct substitution {
    struct typing *typing;
    /* If set, the resources that `generalized` binds are replaced by fresh ones, which `binder` binds. */
    const struct declarations *generalized, *binder;
    bool replaces_names; /* Not only resources: the types that were imported, so that their visibility carries over. */
    struct id_map resources;
    struct id_map types; /* Also remembers what has been done, so that shared parts stay shared. */
};

/* Replaces the resources that `binder` binds among the members of `expected` by what `actual` has under the same
 * names. What it lacks is left for the check of subtypes to find. */
void substitution_infer(struct substitution *substitution, const struct declarations *binder,
                        const struct component_type *expected, const struct component_type *actual);
/* `type` may be NULL. */
const struct component_type *substitute(struct substitution *substitution, const struct component_type *type);
/* The type of an instance of an instance type, whose resources are its own. */
const struct component_type *type_with_fresh_resources(struct typing *typing, const struct component_type *instance,
                                                       const struct declarations *binder);
bool type_has_free_resources(struct typing *typing, const struct component_type *type);
bool type_has_resources_of(struct typing *typing, const struct component_type *type, const struct declarations *binder);
