/* Counts memory from /proc and from the daemon's own buffers. */
#include "daemon/supervisor/pressure.h"

#include "daemon/base/log.h"

#include "daemon/io/cgroup.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void pressure_init(struct pressure *pressure, struct process_pool *pool, const struct registry *registry)
{
    *pressure = (struct pressure){.pool = pool, .registry = registry};
    pressure_set_budget(pressure, 0);
}

void pressure_set_budget(struct pressure *pressure, uint64_t budget)
{
    uint64_t host = uv_get_total_memory(), cgroup = cgroup_memory_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    pressure->budget = budget ? budget : MIN(host, cgroup) / 5 * 4;
}

void pressure_cap_traffic(const struct pressure *pressure, struct tenant *tenant)
{
    tenant->traffic.limit = MIN(tenant->traffic.limit, pressure->budget / 2);
}

/* Its private pages, which the kernel counts, and its code, which lies in a file. */
void pressure_sample(struct process *worker)
{
    char path[32], text[128] = "";
    snprintf(path, sizeof path, "/proc/%d/statm", worker->child.pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    char *rest = strchr(text, ' ');
    if (size <= 0 || !rest)
        return;
    uint64_t resident = strtoull(rest, &rest, 10), shared = strtoull(rest, NULL, 10);
    uint64_t code = MIN(counter_read(&worker->shared->counters.code_bytes), tenant_settings(worker->tenant)->memory);
    worker->memory = (resident - MIN(shared, resident)) * getpagesize() + code;
}

static uint64_t memory_held_by(const struct process *worker)
{
    return worker->memory + worker->partial.size + outbox_backlog(&worker->outbox);
}

bool pressure_check(const struct pressure *pressure, struct fault *fault)
{
    return !pressure->is_short ||
           fault_set(fault, FAULT_LIMIT, "the daemon takes no new work for now: its `memory_budget` is used up");
}

static uint64_t memory_in_use(const struct pressure *pressure)
{
    uint64_t in_use = 0;
    LIST_EACH(worker, &pressure->pool->workers, struct process, link)
        in_use += process_is_in_service(worker) ? memory_held_by(worker) : 0;
    INDEX_EACH(tenant, &pressure->registry->tenants, struct tenant)
        in_use += tenant->traffic.used;
    return in_use;
}

static int compare_last_use(const void *first, const void *second)
{
    const struct process *a = *(struct process *const *)first, *b = *(struct process *const *)second;
    return (a->last_used > b->last_used) - (a->last_used < b->last_used);
}

/* Longest idle first. Returns what is then in use. */
static uint64_t stop_idle_workers(struct pressure *pressure, uint64_t in_use, uint64_t budget)
{
    struct process **idle = calloc(pressure->pool->count + 1, sizeof(struct process *));
    if (!idle)
        return in_use;
    size_t count = 0;
    LIST_EACH(worker, &pressure->pool->workers, struct process, link) {
        if (process_is_in_service(worker) && process_is_idle(worker))
            idle[count++] = worker;
    }
    qsort(idle, count, sizeof(struct process *), compare_last_use);
    for (size_t i = 0; i < count && in_use > budget; i++) {
        in_use -= memory_held_by(idle[i]);
        process_stop(idle[i], "was idle while memory was short");
    }
    free(idle);
    return in_use;
}

void pressure_relieve(struct pressure *pressure)
{
    uint64_t budget = pressure->budget, in_use = memory_in_use(pressure);
    if (in_use > budget)
        in_use = stop_idle_workers(pressure, in_use, budget);
    bool is_short = in_use > budget;
    if (is_short != pressure->is_short)
        log_line("memory", "%s new work: %zu MiB are in use, and `memory_budget` is %zu MiB",
                 is_short ? "refusing" : "accepting", (size_t)in_use / MIB, (size_t)budget / MIB);
    pressure->is_short = is_short;
    pressure->in_use = in_use;
}
