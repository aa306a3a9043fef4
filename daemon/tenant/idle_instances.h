/* When each of a tenant's stored instances that has an idle timeout was last called. This is kept in memory only, so
 * the timeouts start anew with the daemon. A zeroed table is empty. */
#pragma once

#include "base/fault.h"
#include "base/timers.h"
#include "config/name.h"

struct idle_instance {
    char name[NAME_LONGEST + 1];
    int64_t timeout, used_at;
    struct timer timer; /* When to look at it next. Use does not move it, so that a call costs only a look-up. */
};

struct idle_instances {
    void *by_name; /* For tsearch. */
    struct timers timers;
};

/* It counts as just used, and replaces any of the same name. */
MUST_CHECK bool idle_instances_add(struct idle_instances *table, const char *name, uint64_t timeout_ms,
                                   struct fault *fault);
/* These two take any name. */
void idle_instances_touch(struct idle_instances *table, const char *name);
void idle_instances_remove(struct idle_instances *table, const char *name);
/* One whose timer is due, or NULL. */
struct idle_instance *idle_instances_due(const struct idle_instances *table, int64_t now);
void idle_instances_put_off(struct idle_instances *table, struct idle_instance *instance, int64_t until);
void idle_instances_free(struct idle_instances *table);
