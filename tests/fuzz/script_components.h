/* The binary components in a script. */
#pragma once

#include "base/vector.h"

typedef VECTOR(struct bytes) component_list;

/* Under arena_run, unless the script is known to be well formed. */
component_list script_components(struct arena *arena, struct bytes script);
