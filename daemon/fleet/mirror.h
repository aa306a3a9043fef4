/* Brings the tenants and tokens that a daemon has loaded into line with what a survey has read. */
#pragma once

#include "config/config.h"
#include "daemon/store/survey.h"
#include "daemon/supervisor/supervisor.h"
#include "daemon/tenant/registry.h"

struct mirror {
    struct registry *registry;
    struct supervisor *supervisor;
    const struct config *config;
    const struct survey *survey;
    struct registry *fresh; /* What the survey has read. It is left with whatever is not needed. */
    const char *pinned;     /* A tenant to leave alone, or empty. */
};

/* Tokens go first. After a failure, some of it has been done, and doing it again does no harm. */
MUST_CHECK bool mirror_apply(const struct mirror *mirror, struct fault *fault);
