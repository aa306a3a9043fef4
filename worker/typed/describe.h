/* What GetModule says of a component's imports and exports. */
#pragma once

#include "runtime/component/component.h"
#include "worker/inspection.h"

/* The exports are its functions, and then the named types that they use. Under arena_run. */
void describe_component(struct inspection *inspection, const struct component *component,
                        Tenure__V1__ModuleDetails *details);
