/* Turns totals into rates. */
#include "client/vmctl/activity.h"

#include "base/clock.h"
#include "client/vmctl/output/stats.h"

#include <stdlib.h>

const struct activity_column_row activity_columns[COLUMN_COUNT] = {
#define X(constant, ...) {__VA_ARGS__},
    ACTIVITY_COLUMNS(X)
#undef X
};

struct span {
    const Tenure__V1__GcStats *from, *to;
    double seconds;
};

/* A total that has fallen belongs to a new daemon or a new tenant of the same name, and started from 0. */
static double per_second(const struct span *span, uint64_t from, uint64_t to)
{
    return (double)(to >= from ? to - from : to) / span->seconds;
}

static double rate_of(const struct span *span, const char *map, const char *prefix)
{
    return per_second(span, stats_sum(span->from, map, prefix), stats_sum(span->to, map, prefix));
}

static uint64_t failures_in(const Tenure__V1__GcStats *stats)
{
    return stats_sum(stats, "calls", "") - stats_sum(stats, "calls", "ok");
}

static uint64_t paused_in(const Tenure__V1__GcStats *stats)
{
    return stats->pauses ? stats->pauses->sum_ns : 0;
}

/* The bound of its bucket; or all the time paused, if that is less. */
static double longest_pause(const struct span *span)
{
    double bound = (double)stats_quantile(span->to->pauses, span->from->pauses, 1);
    return MIN(bound, per_second(span, paused_in(span->from), paused_in(span->to)) * span->seconds);
}

static void measure(const struct span *span, double values[COLUMN_COUNT])
{
    const Tenure__V1__GcStats *from = span->from, *to = span->to;
    values[COLUMN_CPU] = rate_of(span, "cpu_ns", "") / NS_PER_SECOND;
    values[COLUMN_CALLS] = rate_of(span, "calls", "");
    values[COLUMN_MEMORY] = to->memory_bytes;
    values[COLUMN_FAILS] = per_second(span, failures_in(from), failures_in(to));
    values[COLUMN_PAUSE] = longest_pause(span);
    values[COLUMN_QUEUED] = stats_sum(to, "queue_depth", "call");
    values[COLUMN_HTTP] = rate_of(span, "http_requests", "");
    values[COLUMN_HTTP_ERRORS] = rate_of(span, "http_requests", "5");
    values[COLUMN_COMMITS] = per_second(span, from->commits, to->commits);
    values[COLUMN_STORED] = to->stored_bytes;
    values[COLUMN_BUCKETS] = rate_of(span, "bucket_operations", "");
    values[COLUMN_OUTBOUND] = rate_of(span, "outbound_requests", "");
    values[COLUMN_BUFFERED] = to->buffered_bytes;
    values[COLUMN_HEAP] = stats_sum(to, "heap_bytes", "");
    values[COLUMN_ALLOC] = per_second(span, from->allocated_bytes, to->allocated_bytes);
    values[COLUMN_PAUSED] = per_second(span, paused_in(from), paused_in(to)) / NS_PER_SECOND;
    values[COLUMN_PRE] = rate_of(span, "barrier_enqueued", "pre") + rate_of(span, "barrier_enqueued", "array_pre");
    values[COLUMN_POST] = rate_of(span, "barrier_enqueued", "post") + rate_of(span, "barrier_enqueued", "array_post");
    values[COLUMN_SATB] = stats_sum(to, "queue_depth", "satb");
    values[COLUMN_CARDS] = stats_sum(to, "queue_depth", "dirty_card");
    values[COLUMN_JIT] = stats_sum(to, "queue_depth", "compile");
}

static int compare_rows(const void *first, const void *second, void *order)
{
    const struct activity *a = first, *b = second;
    enum activity_column column = *(enum activity_column *)order;
    if (a->values[column] != b->values[column])
        return a->values[column] > b->values[column] ? -1 : 1;
    return strcmp(a->tenant->name, b->tenant->name);
}

struct activity *activity_between(struct arena *arena, const struct reading *earlier, const struct reading *later,
                                  enum activity_column order)
{
    static const Tenure__V1__GcStats nothing = TENURE__V1__GC_STATS__INIT;
    const Tenure__V1__ListTenantsResponse *before = earlier->list, *after = later->list;
    struct activity *rows = ARENA_ARRAY(arena, struct activity, after->n_tenants);
    for (size_t i = 0, match = 0; i < after->n_tenants; i++) {
        const Tenure__V1__Tenant *tenant = rows[i].tenant = after->tenants[i];
        while (match < before->n_tenants && strcmp(before->tenants[match]->name, tenant->name) < 0)
            match++;
        bool is_known = match < before->n_tenants && strcmp(before->tenants[match]->name, tenant->name) == 0;
        struct span span = {.from =
                                is_known && before->tenants[match]->stats ? before->tenants[match]->stats : &nothing,
                            .to = tenant->stats ? tenant->stats : &nothing,
                            .seconds = (double)(later->time - earlier->time) / NS_PER_SECOND};
        measure(&span, rows[i].values);
    }
    if (after->n_tenants)
        qsort_r(rows, after->n_tenants, sizeof *rows, compare_rows, &order);
    return rows;
}
