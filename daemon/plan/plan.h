/* A configuration together with the contents of every file that it names. Loading one can fail and blocks; applying
 * one does neither, so a reload happens whole or not at all. */
#pragma once

#include "base/buffer.h"
#include "base/index.h"
#include "config/config.h"

struct daemon;

struct planned_tenant {
    const char *name;
    const struct settings *settings;
    struct buffer environment;
    struct index modules;
    struct tenant *newcomer; /* Made by plan_prepare, if the daemon has no tenant of this name. */
};

struct plan {
    struct config *config;
    struct tls_context *tls;
    struct index tokens;
    struct planned_tenant *tenants; /* With none declared, just `default`. */
    const char **tenant_names;
    size_t tenant_count;
};

/* Takes over `config`, which may be NULL after a failure. Safe on any thread. */
struct plan *plan_load(struct config *config, struct fault *fault);
/* Takes NULL. */
void plan_free(struct plan *plan);

/* The three steps of a change. The second blocks. After the third, the plan holds what it replaced. */
MUST_CHECK bool plan_prepare(struct plan *plan, struct daemon *daemon, struct fault *fault);
MUST_CHECK bool plan_record(const struct plan *plan, struct daemon *daemon, struct fault *fault);
void plan_apply(struct plan *plan, struct daemon *daemon);
