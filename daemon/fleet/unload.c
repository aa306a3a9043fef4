#include "daemon/fleet/unload.h"

#include <stdlib.h>

enum { MOST_IDLE_TENANTS = 1000 };

/* Each worker, call and job holds a reference beside the registry's. */
static bool is_idle(const struct tenant *tenant, const char *pinned)
{
    return tenant->references == 1 && tenant->spec.origin == ORIGIN_CREATED && list_is_empty(&tenant->changes) &&
           strcmp(tenant->name, pinned) != 0;
}

static int by_latest_call(const void *left, const void *right)
{
    const struct tenant *a = *(struct tenant *const *)left, *b = *(struct tenant *const *)right;
    return (a->called_at < b->called_at) - (a->called_at > b->called_at);
}

bool unload_idle_tenants(struct registry *registry, const char *pinned)
{
    if (registry->tenants.count <= MOST_IDLE_TENANTS || registry->listing_count)
        return false;
    struct tenant **idle = calloc(registry->tenants.count, sizeof(struct tenant *));
    if (!idle)
        return false;
    size_t count = 0;
    INDEX_EACH(tenant, &registry->tenants, struct tenant) {
        if (is_idle(tenant, pinned))
            idle[count++] = tenant;
    }
    qsort(idle, count, sizeof(struct tenant *), by_latest_call);
    for (size_t i = MOST_IDLE_TENANTS; i < count; i++) {
        registry_remove_tenant(registry, idle[i]);
        registry->unloaded_tenants++;
    }
    free(idle);
    return count > MOST_IDLE_TENANTS;
}
