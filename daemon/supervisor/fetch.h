/* Reads the sources of modules from the store, or from where they were spilled, for workers that need them. */
#pragma once

#include "daemon/store/store.h"
#include "daemon/tenant/tenant.h"

struct fetcher {
    struct store *store;
    struct work_queue *reads, *changes;
};

struct fetch {
    /* For the asker to set. It keeps the tenant and the module alive. */
    struct tenant *tenant;
    struct module_entry *module;
    void (*done)(struct fetch *fetch, const struct fault *fault); /* Never called from inside fetch_start. */

    struct buffer source; /* For the asker to free. Empty if the module has its own. */
    const struct fetcher *fetcher;
    struct work work;
    struct link in_tenant;
};

void fetch_start(struct fetch *fetch, const struct fetcher *fetcher);
