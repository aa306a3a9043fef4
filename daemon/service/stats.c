/* GetGcStats, which the daemon answers without the tenant's worker. */
#include "daemon/service/stats.h"

#include "daemon/service/reply.h"
#include "daemon/service/services.h"
#include "daemon/supervisor/process.h"
#include "proto/message.h"

#define COUNTER_AT(field) offsetof(struct counters, field)

/* The maps of GcStats, and the counters that fill them. */
static const struct {
    const char *field;
    size_t offset;
} maps[] = {
    {"collections", COUNTER_AT(collections)},
    {"heap_bytes", COUNTER_AT(heap_bytes)},
    {"barrier_enqueued", COUNTER_AT(barrier_enqueued)},
    {"barrier_executions", COUNTER_AT(barrier_executions)},
    {"barrier_sites", COUNTER_AT(barrier_sites)},
    {"queue_depth", COUNTER_AT(queue_depth)},
    {"queue_processed", COUNTER_AT(queue_processed)},
    {"calls", COUNTER_AT(calls)},
    {"cpu_ns", COUNTER_AT(cpu_time)},
    {"http_requests", COUNTER_AT(http_requests)},
    {"outbound_requests", COUNTER_AT(outbound_requests)},
    {"bucket_operations", COUNTER_AT(bucket_operations)},
};

static void fill_map(struct arena *arena, Tenure__V1__GcStats *stats, const char *field, const struct metric *metric,
                     const struct counters *counters)
{
    const struct metric_label *first = metric->labels[0], *second = metric->labels[1];
    for (unsigned i = 0; i < first->count; i++) {
        for (unsigned j = 0; j < second->count; j++) {
            uint64_t value = metric_read(metric, counters, i, j);
            if (!value && (second->name || first->is_sparse))
                continue;
            const char *key =
                second->name ? arena_format(arena, "%s/%s", first->values[i], second->values[j]) : first->values[i];
            *(uint64_t *)message_map_add(arena, &stats->base, field, key) = value;
        }
    }
}

static Tenure__V1__Histogram *histogram_of(struct arena *arena, const struct histogram *histogram)
{
    Tenure__V1__Histogram *message = REPLY_NEW(arena, histogram);
    message->count = histogram_count(histogram);
    message->sum_ns = counter_read(&histogram->sum);
    message->bounds_ns = (uint64_t *)histogram_bounds;
    message->n_bounds_ns = HISTOGRAM_BOUND_COUNT;
    message->n_counts = COUNT_OF(histogram->buckets);
    message->counts = ARENA_ARRAY(arena, uint64_t, message->n_counts);
    for (size_t i = 0; i < message->n_counts; i++)
        message->counts[i] = counter_read(&histogram->buckets[i]);
    return message;
}

Tenure__V1__GcStats *stats_of(struct arena *arena, const struct tenant *tenant)
{
    struct counters counters;
    process_read_counters(tenant, &counters);
    Tenure__V1__GcStats *stats = REPLY_NEW(arena, gc_stats);
    for (const struct metric *metric = metric_rows; metric < metric_rows + metric_count; metric++)
        for (size_t i = 0; i < COUNT_OF(maps); i++)
            if (maps[i].offset == metric->offset)
                fill_map(arena, stats, maps[i].field, metric, &counters);
    stats->pauses = histogram_of(arena, &counters.pause_time);
    stats->call_times = histogram_of(arena, &counters.call_time);
    stats->allocated_bytes = counter_read(&counters.allocated_bytes);
    stats->memory_bytes = counter_read(&counters.memory_bytes);
    stats->memory_limit_bytes = tenant_settings(tenant)->memory;
    stats->worker_restarts = counter_read(&counters.worker_restarts);
    stats->buffered_bytes = counter_read(&counters.buffered_bytes);
    stats->commits = counter_read(&counters.commits);
    stats->rollbacks = counter_read(&counters.rollbacks);
    stats->stored_bytes = counter_read(&counters.state_bytes) + counter_read(&counters.bucket_bytes);
    stats->stored_limit_bytes = tenant_settings(tenant)->max_state;
    return stats;
}

static const ProtobufCMessage *get_stats(struct arena *arena, const struct rpc *rpc, const void *unused)
{
    (void)unused;
    return &stats_of(arena, tenant_of(rpc))->base;
}

void serve_get_gc_stats(struct rpc *rpc, const void *message)
{
    reply_with(rpc, get_stats, message);
}
