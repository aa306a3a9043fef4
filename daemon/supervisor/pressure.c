/* Counts memory from /proc and from the daemon's own buffers. */
#include "daemon/supervisor/pressure.h"

#include "base/clock.h"
#include "daemon/base/log.h"

#include "daemon/io/cgroup.h"
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A grant comes with an eighth of the loan to spare, within these bounds, so that a worker seldom has to ask. */
#define MIN_SPARE (4 * MIB)
#define MAX_SPARE (64 * MIB)
/* How far past `memory` a worker may borrow, for what it has had to overdraw. */
#define MAX_OVERDRAFT (16 * MIB)
/* Counting visits every worker and tenant, so while memory is short it happens no more often than this. */
#define MIN_COUNT_INTERVAL NS_PER_MS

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
    tenant->data_traffic.limit = MIN(tenant->data_traffic.limit, pressure->budget / 2);
}

/* Of a line such as "VmPTE:  52 kB". */
static uint64_t bytes_after(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, 10) * KIB : 0;
}

/* Its private pages and page tables, which the kernel counts, and its code, which lies in a file. */
void pressure_sample(struct process *worker)
{
    char path[32], status[4 * KIB] = "";
    snprintf(path, sizeof path, "/proc/%d/status", worker->child.pid);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t size = read(file, status, sizeof status - 1);
    close(file);
    if (size <= 0)
        return;
    uint64_t code = MIN(counter_read(&worker->shared->counters.code_bytes), tenant_settings(worker->tenant)->memory);
    worker->resident = bytes_after(status, "\nRssAnon:") + code;
    worker->page_tables = bytes_after(status, "\nVmPTE:");
}

static uint64_t most_for(const struct process *worker)
{
    return tenant_settings(worker->tenant)->memory + MAX_OVERDRAFT;
}

/* The worker writes this number, so it is brought within what is possible. */
static int64_t credit_of(const struct process *worker)
{
    int64_t credit = worker->shared->loan.credit;
    return MAX(MIN(credit, (int64_t)worker->loan), -(int64_t)most_for(worker));
}

static uint64_t spent_by(const struct process *worker)
{
    return worker->loan - credit_of(worker);
}

static uint64_t memory_held_by(const struct process *worker)
{
    uint64_t spent = spent_by(worker);
    return MAX(worker->resident, spent) + worker->page_tables + worker->partial.size + outbox_backlog(&worker->outbox);
}

bool pressure_check(const struct pressure *pressure, struct fault *fault)
{
    if (!pressure->is_short)
        return true;
    return fault_set(fault, FAULT_LIMIT, "the daemon takes no new work for now: its `memory_budget` is used up");
}

static void count_memory(struct pressure *pressure)
{
    pressure->counted_at = clock_now();
    pressure->in_use = pressure->idle = pressure->unspent = 0;
    LIST_EACH(worker, &pressure->pool->workers, struct process, link) {
        if (!process_is_in_service(worker))
            continue;
        int64_t credit = credit_of(worker);
        uint64_t held = memory_held_by(worker);
        pressure->in_use += held;
        pressure->idle += process_is_idle(worker) ? held : 0;
        pressure->unspent += MAX(credit, 0);
    }
    INDEX_EACH(tenant, &pressure->registry->tenants, struct tenant)
        pressure->in_use += tenant->traffic.used + tenant->data_traffic.used;
}

static uint64_t minus(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static uint64_t unlent(const struct pressure *pressure)
{
    return minus(pressure->budget, pressure->in_use + pressure->unspent);
}

/* What the worker could hold if all other idle workers were stopped. */
static void publish_ceiling(const struct pressure *pressure, struct process *worker)
{
    uint64_t busy = minus(pressure->in_use, pressure->idle), own = process_is_idle(worker) ? 0 : memory_held_by(worker);
    uint64_t ceiling = worker->tenant->is_scratch ? most_for(worker) : minus(pressure->budget, minus(busy, own));
    worker->has_low_ceiling = ceiling < tenant_settings(worker->tenant)->memory;
    worker->shared->loan.ceiling = MAX(ceiling, 1);
}

static void update_ceiling(struct pressure *pressure, struct process *worker)
{
    bool is_tight = unlent(pressure) < tenant_settings(worker->tenant)->memory;
    if (is_tight && clock_now() - pressure->counted_at >= MIN_COUNT_INTERVAL)
        count_memory(pressure);
    publish_ceiling(pressure, worker);
}

void pressure_note_use(struct pressure *pressure, struct process *worker)
{
    if (worker->has_low_ceiling)
        update_ceiling(pressure, worker);
}

static int compare_last_use(const void *first, const void *second)
{
    const struct process *a = *(struct process *const *)first, *b = *(struct process *const *)second;
    return (a->last_used > b->last_used) - (a->last_used < b->last_used);
}

/* Longest idle first, until no more than `target` is in use. */
static void stop_idle_workers(struct pressure *pressure, uint64_t target)
{
    struct process **idle =
        pressure->in_use > target ? calloc(pressure->pool->count + 1, sizeof(struct process *)) : NULL;
    if (!idle)
        return;
    size_t count = 0;
    LIST_EACH(worker, &pressure->pool->workers, struct process, link) {
        if (process_is_in_service(worker) && process_is_idle(worker))
            idle[count++] = worker;
    }
    qsort(idle, count, sizeof(struct process *), compare_last_use);
    for (size_t i = 0; i < count && pressure->in_use > target; i++) {
        uint64_t held = memory_held_by(idle[i]);
        pressure->in_use = minus(pressure->in_use, held);
        pressure->idle = minus(pressure->idle, held);
        process_stop(idle[i], "was idle while memory was short");
    }
    free(idle);
}

static void take_back_unspent(struct process *worker)
{
    int64_t credit = worker->shared->loan.credit;
    if (credit > 0 && atomic_compare_exchange_strong(&worker->shared->loan.credit, &credit, 0))
        worker->loan = minus(worker->loan, credit);
}

static void make_room(struct pressure *pressure, uint64_t size)
{
    LIST_EACH(worker, &pressure->pool->workers, struct process, link) {
        take_back_unspent(worker);
        bool may_have_shrunk = worker->resident > spent_by(worker) + MIN_SPARE;
        if (may_have_shrunk)
            pressure_sample(worker);
    }
    count_memory(pressure);
    if (size <= pressure->budget)
        stop_idle_workers(pressure, pressure->budget - size);
}

void pressure_relieve(struct pressure *pressure)
{
    count_memory(pressure);
    if (pressure->in_use + pressure->unspent > pressure->budget)
        make_room(pressure, 0);
    bool is_short = pressure->in_use > pressure->budget;
    if (is_short != pressure->is_short)
        log_line("memory", "%s new work: %zu MiB are in use, and `memory_budget` is %zu MiB",
                 is_short ? "refusing" : "accepting", (size_t)pressure->in_use / MIB, (size_t)pressure->budget / MIB);
    pressure->is_short = is_short;
    LIST_EACH(worker, &pressure->pool->workers, struct process, link)
        publish_ceiling(pressure, worker);
}

/* ---- Lending */

static uint64_t shortfall(const struct process *worker, uint64_t size)
{
    int64_t missing = (int64_t)size - credit_of(worker);
    return MAX(missing, 0);
}

static bool find_room(struct pressure *pressure, const struct process *worker, uint64_t size)
{
    if (shortfall(worker, size) <= unlent(pressure))
        return true;
    if (clock_now() - pressure->fell_short_at < MIN_COUNT_INTERVAL)
        return false;
    make_room(pressure, size);
    if (shortfall(worker, size) <= unlent(pressure))
        return true;
    pressure->fell_short_at = clock_now();
    return false;
}

/* A scratch worker validates a reload, which may be what raises the budget. There is only one at a time. */
static bool grant(struct pressure *pressure, struct process *worker, uint64_t size)
{
    if (size > most_for(worker) || spent_by(worker) + size > most_for(worker))
        return false;
    if (!worker->tenant->is_scratch && !find_room(pressure, worker, size))
        return false;
    uint64_t needed = shortfall(worker, size), room = unlent(pressure);
    uint64_t spare = needed ? MIN(MAX(worker->loan / 8, MIN_SPARE), MAX_SPARE) : 0;
    spare = MIN(spare, minus(room, needed) / 4);
    worker->loan += needed + spare;
    worker->shared->loan.credit += (int64_t)(needed + spare);
    pressure->in_use += needed;
    pressure->unspent += spare;
    return true;
}

void pressure_lend(struct pressure *pressure, struct process *worker, uint64_t size)
{
    struct worker_loan *shared = &worker->shared->loan;
    if (!grant(pressure, worker, size))
        shared->refusals++;
    update_ceiling(pressure, worker);
    shared->answers++;
    syscall(SYS_futex, &shared->answers, FUTEX_WAKE, INT_MAX);
}
