/* Builds a registry from the store's records. It touches nothing else, so a registry that is not the daemon's own can
 * be built off the loop. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/tenant/registry.h"

struct restoration {
    struct registry *registry;
    uv_loop_t *loop;
};

/* Its context is a struct restoration. */
extern const struct store_visitor restore_visitor;
