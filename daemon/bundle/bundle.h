/* A configuration together with the contents of every file that it names. Loading one can fail and blocks; applying
 * one does neither, so a reload happens whole or not at all. */
#pragma once

#include "base/buffer.h"
#include "base/index.h"
#include "config/config.h"
#include "daemon/io/tls.h"
#include "daemon/store/module_cache.h"
#include "daemon/tenant/hosts.h"

struct bundled_tenant {
    const char *name;
    const struct settings *settings;
    struct buffer environment;
    struct index modules, routes;
    struct tenant *newcomer; /* Made by reconfigure_prepare, if the daemon has no tenant of this name. */
};

struct bundle {
    struct config *config;
    struct tls_context *tls;
    struct tls_certificates http_tls;
    struct host_table hosts;
    struct index tokens;
    struct bundled_tenant *tenants; /* With none declared, just `default`. */
    size_t tenant_count;
};

/* Takes over `config`, which may be NULL after a failure. Safe on any thread. */
struct bundle *bundle_load(struct config *config, struct fault *fault);
/* Before it is applied, on any thread: moves its large modules out of memory. */
void bundle_spill(struct bundle *bundle, const struct module_cache *cache);
/* Takes NULL. */
void bundle_free(struct bundle *bundle);
