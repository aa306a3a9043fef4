/* What each tenant did between two readings of its counters: the rows of `vmctl top`. */
#pragma once

#include "base/arena.h"
#include "client/tenure/client.h"
#include "client/vmctl/output/figure.h"

/* Constant, heading, name in JSON, how it is shown. Those that matter most come first, to survive a narrow terminal. */
#define ACTIVITY_COLUMNS(X)                                              \
    X(CPU, "CPU", "cpu_cores", figure_percent)                           \
    X(CALLS, "CALLS/s", "calls_per_second", figure_rounded)              \
    X(MEMORY, "MEMORY", "memory_bytes", figure_size)                     \
    X(FAILS, "FAILS/s", "failures_per_second", figure_rounded)           \
    X(PAUSE, "PAUSE", "longest_pause_bound_ns", figure_duration)         \
    X(QUEUED, "QUEUED", "calls_waiting", figure_rounded)                 \
    X(HTTP, "HTTP/s", "http_requests_per_second", figure_rounded)        \
    X(HTTP_ERRORS, "5XX/s", "http_errors_per_second", figure_rounded)    \
    X(COMMITS, "COMMITS/s", "commits_per_second", figure_rounded)        \
    X(STORED, "STORED", "stored_bytes", figure_size)                     \
    X(BUCKETS, "KV/s", "bucket_operations_per_second", figure_rounded)   \
    X(OUTBOUND, "OUT/s", "outbound_requests_per_second", figure_rounded) \
    X(BUFFERED, "BUFFERED", "buffered_bytes", figure_size)               \
    X(HEAP, "HEAP", "heap_bytes", figure_size)                           \
    X(ALLOC, "ALLOC/s", "allocated_bytes_per_second", figure_size)       \
    X(PAUSED, "PAUSED", "paused_fraction", figure_percent)               \
    X(PRE, "PRE/s", "pre_barriers_per_second", figure_rounded)           \
    X(POST, "POST/s", "post_barriers_per_second", figure_rounded)        \
    X(SATB, "SATB", "satb_queue_depth", figure_rounded)                  \
    X(CARDS, "CARDS", "dirty_card_queue_depth", figure_rounded)          \
    X(JIT, "JIT", "compile_queue_depth", figure_rounded)

enum activity_column {
#define X(constant, ...) COLUMN_##constant,
    ACTIVITY_COLUMNS(X)
#undef X
        COLUMN_COUNT
};

struct activity_column_row {
    const char *heading, *json_name;
    struct figure (*format)(double value);
};

extern const struct activity_column_row activity_columns[COLUMN_COUNT];

struct activity {
    const Tenure__V1__Tenant *tenant;
    double values[COLUMN_COUNT];
};

struct reading {
    Tenure__V1__ListTenantsResponse *list; /* With stats, in order of name. */
    int64_t time;
};

/* A row for each tenant of `later`, largest in `order` first. For use under arena_run. */
struct activity *activity_between(struct arena *arena, const struct reading *earlier, const struct reading *later,
                                  enum activity_column order);
