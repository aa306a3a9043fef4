/* Subtyping. Value and function types must be equal in structure; instances may export more, and components and modules
 * may also import less. Under arena_run. Where these give false, the fault has the path to the difference. */
#pragma once

#include "runtime/component/decode/typing.h"

/* Whether an item of this sort and type may be given where one of `expected` is wanted. */
bool type_matches(struct typing *typing, enum sort sort, const struct component_type *actual,
                  const struct component_type *expected, struct fault *why);
/* Whether the members of `actual` include all of `expected`'s, whose resources have been substituted. `role` is what a
 * member is called. */
bool members_match(struct typing *typing, const struct component_type *actual, const struct component_type *expected,
                   const char *role, struct fault *why);
