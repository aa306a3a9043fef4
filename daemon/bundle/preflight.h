/* Validates a bundle's new modules before it is applied, so that a broken one replaces nothing. The daemon parses no
 * module, so each goes to a worker that is started for the purpose and belongs to no real tenant. */
#pragma once

#include "daemon/bundle/bundle.h"
#include "daemon/supervisor/supervisor.h"

struct preflight {
    /* For the caller to set. Modules that are in service in `registry` are skipped. */
    const struct bundle *bundle;
    const struct registry *registry;
    struct supervisor *supervisor;
    struct work_queue *queue; /* Each step starts from it, so that a run of quick verdicts does not recurse. */
    /* Called once, perhaps at once: with NULL if all are valid, or else with why one is not known to be. */
    void (*done)(struct preflight *preflight, const struct fault *fault);

    struct work work;
    struct request request;
    size_t tenant, module; /* The next to look at. */
    struct index tried;
};

void preflight_start(struct preflight *preflight);
