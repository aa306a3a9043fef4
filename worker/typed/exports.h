/* The names by which requests know a component's functions. */
#pragma once

#include "runtime/component/component.h"

/* "acme:shop/convert@1.2.0#grow", or just "price". Under arena_run. */
char *export_full_name(struct arena *arena, const struct component_export *export);

/* Takes a full name, or a short form that is unique: without the version, the package, or the whole interface. */
const struct component_export *export_find(const struct component *component, const char *name, struct fault *fault);
/* wasi:cli/run, of WASI 0.3 if it has both. */
const struct component_export *export_find_run(const struct component *component, struct fault *fault);
