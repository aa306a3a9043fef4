/* All that a tenant's components may import. The host state of their instances is a struct wasi. */
#pragma once

#include "runtime/component/host.h"

extern const struct host_world tenure_world;
