/* A balanced tree by name, since there may be a million, and a heap by time. */
#include "daemon/tenant/idle_instances.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <search.h>

/* Over a century, and far from overflow. */
#define LONGEST_TIMEOUT_MS ((uint64_t)INT64_MAX / 2 / NS_PER_MS)

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct idle_instance *find(const struct idle_instances *table, const char *name)
{
    struct idle_instance **node = tfind(name, &table->by_name, compare_names);
    return node ? *node : NULL;
}

bool idle_instances_add(struct idle_instances *table, const char *name, uint64_t timeout_ms, struct fault *fault)
{
    idle_instances_remove(table, name);
    struct idle_instance *instance = memory_new(sizeof *instance, fault);
    if (!instance)
        return false;
    TEXT_COPY(instance->name, name);
    instance->timeout = (int64_t)MIN(timeout_ms, LONGEST_TIMEOUT_MS) * NS_PER_MS;
    instance->used_at = clock_now();
    if (!tsearch(instance, &table->by_name, compare_names)) {
        free(instance);
        return memory_fail(fault);
    }
    timers_add(&table->timers, &instance->timer, instance->used_at + instance->timeout);
    return true;
}

void idle_instances_touch(struct idle_instances *table, const char *name)
{
    struct idle_instance *instance = find(table, name);
    if (instance)
        instance->used_at = clock_now();
}

void idle_instances_remove(struct idle_instances *table, const char *name)
{
    struct idle_instance *instance = find(table, name);
    if (!instance)
        return;
    tdelete(instance, &table->by_name, compare_names);
    timers_remove(&table->timers, &instance->timer);
    free(instance);
}

struct idle_instance *idle_instances_due(const struct idle_instances *table, int64_t now)
{
    if (timers_next_time(&table->timers) > now)
        return NULL;
    return CONTAINER_OF(table->timers.earliest, struct idle_instance, timer);
}

void idle_instances_put_off(struct idle_instances *table, struct idle_instance *instance, int64_t until)
{
    timers_remove(&table->timers, &instance->timer);
    timers_add(&table->timers, &instance->timer, until);
}

void idle_instances_free(struct idle_instances *table)
{
    tdestroy(table->by_name, free);
    *table = (struct idle_instances){0};
}
