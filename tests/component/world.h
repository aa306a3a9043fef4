/* Interfaces for components to import in tests. See world.c for what they do. */
#pragma once

#include "runtime/component/host.h"

extern const struct host_world test_world;

/* For vm_instantiate. */
struct host_state *test_host_new(void);
