/* The table of each tenant's counters. A worker writes them into memory that it shares with the daemon, which reads
 * them without waiting and trusts none of the values. The daemon writes those about calls and restarts. */
#pragma once

#include "base/common.h"
#include "base/fault.h"
#include "config/http_status.h"

#include <stdatomic.h>

/* Label values. Each list gives an enum and the names that go with it. */
#define BARRIER_KINDS(X)                \
    X(BARRIER_PRE, "pre")               \
    X(BARRIER_POST, "post")             \
    X(BARRIER_ARRAY_PRE, "array_pre")   \
    X(BARRIER_ARRAY_POST, "array_post") \
    X(BARRIER_WEAK_LOAD, "weak_load")   \
    X(BARRIER_CHANGE, "change")
#define BARRIER_OUTCOMES(X)               \
    X(OUTCOME_INACTIVE, "inactive")       \
    X(OUTCOME_NULL, "null")               \
    X(OUTCOME_SAME_REGION, "same_region") \
    X(OUTCOME_YOUNG, "young")             \
    X(OUTCOME_OLD, "old")                 \
    X(OUTCOME_DIRTY, "dirty")             \
    X(OUTCOME_ENQUEUED, "enqueued")
#define SITE_STATES(X) X(SITE_EMITTED, "emitted") X(SITE_ELIDED, "elided")
#define QUEUE_KINDS(X) \
    X(QUEUE_SATB, "satb") X(QUEUE_DIRTY_CARD, "dirty_card") X(QUEUE_CALL, "call") X(QUEUE_COMPILE, "compile")
#define COLLECTION_KINDS(X) \
    X(COLLECTION_YOUNG, "young") X(COLLECTION_MIXED, "mixed") X(COLLECTION_MARK, "mark") X(COLLECTION_FULL, "full")
#define SPACE_KINDS(X) \
    X(SPACE_EDEN, "eden") X(SPACE_SURVIVOR, "survivor") X(SPACE_OLD, "old") X(SPACE_HUMONGOUS, "humongous")
#define ACTIVITY_KINDS(X) X(ACTIVITY_GUEST, "guest") X(ACTIVITY_GC, "gc") X(ACTIVITY_COMPILE, "compile")
#define BUCKET_OPERATIONS(X) \
    X(BUCKET_GET, "get")     \
    X(BUCKET_SET, "set")     \
    X(BUCKET_DELETE, "delete") X(BUCKET_LIST, "list") X(BUCKET_INCREMENT, "increment") X(BUCKET_SWAP, "swap")
#define TIER_LABELS(X) X(COUNTED_BASELINE, "baseline") X(COUNTED_OPTIMIZED, "optimized")

/* After one for each of HTTP_STATUSES. The classes are for all other statuses. */
#define HTTP_OUTCOMES(X)               \
    X(HTTP_OUTCOME_2XX, "2xx")         \
    X(HTTP_OUTCOME_3XX, "3xx")         \
    X(HTTP_OUTCOME_4XX, "4xx")         \
    X(HTTP_OUTCOME_5XX, "5xx")         \
    X(HTTP_OUTCOME_CUT_OFF, "cut_off") \
    X(HTTP_OUTCOME_DENIED, "denied")   \
    X(HTTP_OUTCOME_FAILED, "failed")

#define LABEL_ENUMERATOR(constant, name) constant,
enum barrier_kind { BARRIER_KINDS(LABEL_ENUMERATOR) BARRIER_KIND_COUNT };
enum barrier_outcome { BARRIER_OUTCOMES(LABEL_ENUMERATOR) BARRIER_OUTCOME_COUNT };
enum site_state { SITE_STATES(LABEL_ENUMERATOR) SITE_STATE_COUNT };
enum queue_kind { QUEUE_KINDS(LABEL_ENUMERATOR) QUEUE_KIND_COUNT };
enum collection_kind { COLLECTION_KINDS(LABEL_ENUMERATOR) COLLECTION_KIND_COUNT };
enum space_kind { SPACE_KINDS(LABEL_ENUMERATOR) SPACE_KIND_COUNT };
enum activity_kind { ACTIVITY_KINDS(LABEL_ENUMERATOR) ACTIVITY_KIND_COUNT };
enum bucket_operation_kind { BUCKET_OPERATIONS(LABEL_ENUMERATOR) BUCKET_OPERATION_COUNT };
enum counted_tier { TIER_LABELS(LABEL_ENUMERATOR) COUNTED_TIER_COUNT };

#define STATUS_ENUMERATOR(code, name, phrase) HTTP_OUTCOME_##name,
enum http_outcome { HTTP_STATUSES(STATUS_ENUMERATOR) HTTP_OUTCOMES(LABEL_ENUMERATOR) HTTP_OUTCOME_COUNT };

/* `status` is at least 200. */
enum http_outcome http_outcome_of(unsigned status);

/* No name stands for a full collection. */
MUST_CHECK bool collection_kind_parse(const char *name, enum collection_kind *kind, struct fault *fault);

typedef _Atomic uint64_t counter;

/* X(field, dimensions, name, type, unit, first label, second label, help) */
#define COUNTERS(X)                                                                                                    \
    X(barrier_enqueued, [BARRIER_KIND_COUNT], "tenure_barrier_enqueued_total", COUNTER, PLAIN, BARRIER, NONE,          \
      "Entries that barriers added to their queues.")                                                                  \
    X(barrier_executions, [BARRIER_KIND_COUNT][BARRIER_OUTCOME_COUNT], "tenure_barrier_executions_total", COUNTER,     \
      PLAIN, BARRIER, OUTCOME, "Barriers run, by outcome. Counted only under gc.count_barriers.")                      \
    X(barrier_sites, [SITE_STATE_COUNT], "tenure_barrier_sites_total", COUNTER, PLAIN, SITE, NONE,                     \
      "Reference stores compiled, with their barriers or without.")                                                    \
    X(queue_depth, [QUEUE_KIND_COUNT], "tenure_queue_depth", GAUGE, PLAIN, QUEUE, NONE, "Entries waiting in a queue.") \
    X(queue_processed, [QUEUE_KIND_COUNT], "tenure_queue_processed_total", COUNTER, PLAIN, QUEUE, NONE,                \
      "Entries taken from a queue.")                                                                                   \
    X(collections, [COLLECTION_KIND_COUNT], "tenure_gc_collections_total", COUNTER, PLAIN, COLLECTION, NONE,           \
      "Collections and marking cycles completed.")                                                                     \
    X(evacuation_failures, , "tenure_gc_evacuation_failures_total", COUNTER, PLAIN, NONE, NONE,                        \
      "Evacuations that ran out of room and left objects in place.")                                                   \
    X(copied_bytes, , "tenure_gc_copied_bytes_total", COUNTER, PLAIN, NONE, NONE, "Bytes that evacuation copied.")     \
    X(promoted_bytes, , "tenure_gc_promoted_bytes_total", COUNTER, PLAIN, NONE, NONE,                                  \
      "Bytes that became old, by copying or in place.")                                                                \
    X(longest_pause, , "tenure_gc_longest_pause_seconds", GAUGE, NANOSECONDS, NONE, NONE, "The longest pause so far.") \
    X(heap_bytes, [SPACE_KIND_COUNT], "tenure_heap_bytes", GAUGE, PLAIN, SPACE, NONE, "Bytes in use in each space.")   \
    X(heap_committed_bytes, , "tenure_heap_committed_bytes", GAUGE, PLAIN, NONE, NONE,                                 \
      "Bytes of regions that the heap holds, used or spare.")                                                          \
    X(allocated_bytes, , "tenure_allocated_bytes_total", COUNTER, PLAIN, NONE, NONE, "Bytes allocated in the heap.")   \
    X(memory_bytes, , "tenure_memory_bytes", GAUGE, PLAIN, NONE, NONE, "Bytes charged to the memory setting.")         \
    X(functions_compiled, [COUNTED_TIER_COUNT], "tenure_functions_compiled_total", COUNTER, PLAIN, TIER, NONE,         \
      "Functions compiled by each tier.")                                                                              \
    X(functions_rejected, , "tenure_functions_rejected_total", COUNTER, PLAIN, NONE, NONE,                             \
      "Compilations that failed the optimiser's own checks, and whose functions stay in baseline code.")               \
    X(code_bytes, , "tenure_code_bytes", GAUGE, PLAIN, NONE, NONE, "Bytes of machine code.")                           \
    X(modules, , "tenure_modules", GAUGE, PLAIN, NONE, NONE, "Modules loaded in the worker.")                          \
    X(instances, , "tenure_instances", GAUGE, PLAIN, NONE, NONE, "Named instances.")                                   \
    X(resident_instances, , "tenure_durable_instances_in_memory", GAUGE, PLAIN, NONE, NONE,                            \
      "Durable instances that are in memory.")                                                                         \
    X(restores, , "tenure_instance_restores_total", COUNTER, PLAIN, NONE, NONE,                                        \
      "Durable instances brought into memory from their saved state.")                                                 \
    X(rollbacks, , "tenure_instance_rollbacks_total", COUNTER, PLAIN, NONE, NONE,                                      \
      "Times that a durable instance went back to its last commit.")                                                   \
    X(stored_instances, , "tenure_stored_instances", GAUGE, PLAIN, NONE, NONE, "Durable instances in the store.")      \
    X(state_bytes, , "tenure_state_bytes", GAUGE, PLAIN, NONE, NONE, "Bytes of stored instances and their replies.")   \
    X(commits, , "tenure_commits_total", COUNTER, PLAIN, NONE, NONE, "Changes of instances that were stored.")         \
    X(committed_bytes, , "tenure_committed_bytes_total", COUNTER, PLAIN, NONE, NONE, "Bytes in those changes.")        \
    X(bucket_operations, [BUCKET_OPERATION_COUNT], "tenure_bucket_operations_total", COUNTER, PLAIN, BUCKET, NONE,     \
      "Operations on key-value buckets. A batch counts once.")                                                         \
    X(bucket_bytes, , "tenure_bucket_bytes", GAUGE, PLAIN, NONE, NONE, "Bytes of buckets, as charged to max_state.")   \
    X(calls_running, , "tenure_calls_running", GAUGE, PLAIN, NONE, NONE, "Calls that have begun and not ended.")       \
    X(buffered_bytes, , "tenure_buffered_bytes", GAUGE, PLAIN, NONE, NONE,                                             \
      "Bytes of requests and replies that the daemon holds.")                                                          \
    X(worker_restarts, , "tenure_worker_restarts_total", COUNTER, PLAIN, NONE, NONE,                                   \
      "Workers that died or were killed.")                                                                             \
    X(calls, [FAULT_KIND_COUNT], "tenure_calls_total", COUNTER, PLAIN, FAULT, NONE, "Calls ended, by outcome.")        \
    X(http_requests, [HTTP_OUTCOME_COUNT], "tenure_http_requests_total", COUNTER, PLAIN, STATUS, NONE,                 \
      "HTTP requests for the tenant's hosts, by the status of the response.")                                          \
    X(outbound_requests, [HTTP_OUTCOME_COUNT], "tenure_outbound_requests_total", COUNTER, PLAIN, STATUS, NONE,         \
      "HTTP requests that guests made, by the status of the response.")                                                \
    X(cpu_time, [ACTIVITY_KIND_COUNT], "tenure_cpu_seconds_total", COUNTER, NANOSECONDS, ACTIVITY, NONE,               \
      "Processor time used.")

/* X(field, name, help). All hold durations. */
#define HISTOGRAMS(X)                                                                  \
    X(pause_time, "tenure_gc_pause_seconds", "How long the collector stopped guests.") \
    X(call_time, "tenure_call_seconds", "How long calls took.")

enum { HISTOGRAM_BOUND_COUNT = 18 };

/* Inclusive upper bounds in nanoseconds, ascending. */
extern const uint64_t histogram_bounds[HISTOGRAM_BOUND_COUNT];

struct histogram {
    counter buckets[HISTOGRAM_BOUND_COUNT + 1]; /* Not cumulative. The last has no bound. */
    counter sum;                                /* Nanoseconds. */
};

/* Nothing but counters, so it can also be read as an array of them. */
struct counters {
#define X(field, dimensions, ...) counter field dimensions;
    COUNTERS(X)
#undef X
#define X(field, ...) struct histogram field;
    HISTOGRAMS(X)
#undef X
};

enum metric_type { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM };
enum metric_unit { METRIC_PLAIN, METRIC_NANOSECONDS /* Shown as seconds. */ };

struct metric_label {
    const char *name; /* NULL for no label, which has a count of 1. */
    const char *const *values;
    unsigned count;
    bool is_sparse; /* Its series are left out while they are 0. */
};

struct metric {
    const char *name, *help;
    enum metric_type type;
    enum metric_unit unit;
    const struct metric_label *labels[2]; /* Never NULL. */
    size_t offset;                        /* In struct counters. */
};

extern const struct metric metric_rows[];
extern const size_t metric_count;

/* The series of a counter or gauge that has the given value of each label. */
uint64_t metric_read(const struct metric *metric, const struct counters *counters, unsigned first, unsigned second);
const struct histogram *metric_histogram(const struct metric *metric, const struct counters *counters);

/* For when a worker has gone: totals go on, levels start again. */
void counters_clear_gauges(struct counters *counters);

void histogram_record(struct histogram *histogram, uint64_t nanoseconds);
uint64_t histogram_count(const struct histogram *histogram);

static inline void counter_add(counter *target, uint64_t amount)
{
    atomic_fetch_add_explicit(target, amount, memory_order_relaxed);
}

static inline void counter_subtract(counter *target, uint64_t amount)
{
    atomic_fetch_sub_explicit(target, amount, memory_order_relaxed);
}

static inline void counter_set(counter *target, uint64_t value)
{
    atomic_store_explicit(target, value, memory_order_relaxed);
}

static inline uint64_t counter_read(const counter *source)
{
    return atomic_load_explicit(source, memory_order_relaxed);
}
