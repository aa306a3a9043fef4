/* The counters' names and labels, as data. */
#include "config/counters.h"

#include "base/clock.h"

#define LABEL_VALUE(constant, name) name,
#define LABEL(id, name, LIST)                                     \
    static const char *const id##_values[] = {LIST(LABEL_VALUE)}; \
    static const struct metric_label id##_label = {name, id##_values, COUNT_OF(id##_values)}

static const struct metric_label NONE_label = {.count = 1};
LABEL(BARRIER, "barrier", BARRIER_KINDS);
LABEL(OUTCOME, "outcome", BARRIER_OUTCOMES);
LABEL(SITE, "state", SITE_STATES);
LABEL(QUEUE, "queue", QUEUE_KINDS);
LABEL(COLLECTION, "kind", COLLECTION_KINDS);
LABEL(SPACE, "space", SPACE_KINDS);
LABEL(ACTIVITY, "activity", ACTIVITY_KINDS);
LABEL(BUCKET, "operation", BUCKET_OPERATIONS);
LABEL(TIER, "tier", TIER_LABELS);
LABEL(FAULT, "outcome", FAULT_KINDS);

#define STATUS_VALUE(code, name, phrase) #code,
static const char *const STATUS_values[] = {HTTP_STATUSES(STATUS_VALUE) HTTP_OUTCOMES(LABEL_VALUE)};
static const struct metric_label STATUS_label = {"status", STATUS_values, COUNT_OF(STATUS_values), .is_sparse = true};

#define COUNTER_ROW(field, dimensions, name, type, unit, first, second, help) \
    {name, help, METRIC_##type, METRIC_##unit, {&first##_label, &second##_label}, offsetof(struct counters, field)},
#define HISTOGRAM_ROW(field, name, help) \
    {name, help, METRIC_HISTOGRAM, METRIC_NANOSECONDS, {&NONE_label, &NONE_label}, offsetof(struct counters, field)},

const struct metric metric_rows[] = {COUNTERS(COUNTER_ROW) HISTOGRAMS(HISTOGRAM_ROW)};
const size_t metric_count = COUNT_OF(metric_rows);

const uint64_t histogram_bounds[HISTOGRAM_BOUND_COUNT] = {
    25 * NS_PER_US,  50 * NS_PER_US,  100 * NS_PER_US, 250 * NS_PER_US,  500 * NS_PER_US,   1 * NS_PER_MS,
    2 * NS_PER_MS,   5 * NS_PER_MS,   10 * NS_PER_MS,  25 * NS_PER_MS,   50 * NS_PER_MS,    100 * NS_PER_MS,
    250 * NS_PER_MS, 500 * NS_PER_MS, NS_PER_SECOND,   2500 * NS_PER_MS, 5 * NS_PER_SECOND, 10 * NS_PER_SECOND,
};

uint64_t metric_read(const struct metric *metric, const struct counters *counters, unsigned first, unsigned second)
{
    const counter *series = (const counter *)((const char *)counters + metric->offset);
    return counter_read(&series[first * metric->labels[1]->count + second]);
}

const struct histogram *metric_histogram(const struct metric *metric, const struct counters *counters)
{
    return (const struct histogram *)((const char *)counters + metric->offset);
}

void counters_clear_gauges(struct counters *counters)
{
    for (const struct metric *metric = metric_rows; metric < metric_rows + metric_count; metric++) {
        if (metric->type != METRIC_GAUGE)
            continue;
        counter *series = (counter *)((char *)counters + metric->offset);
        for (unsigned i = 0; i < metric->labels[0]->count * metric->labels[1]->count; i++)
            counter_set(&series[i], 0);
    }
}

void histogram_record(struct histogram *histogram, uint64_t nanoseconds)
{
    unsigned bucket = 0;
    while (bucket < HISTOGRAM_BOUND_COUNT && nanoseconds > histogram_bounds[bucket])
        bucket++;
    counter_add(&histogram->buckets[bucket], 1);
    counter_add(&histogram->sum, nanoseconds);
}

uint64_t histogram_count(const struct histogram *histogram)
{
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(histogram->buckets); i++)
        count += counter_read(&histogram->buckets[i]);
    return count;
}

bool collection_kind_parse(const char *name, enum collection_kind *kind, struct fault *fault)
{
    for (*kind = 0; *kind < COLLECTION_KIND_COUNT; ++*kind)
        if (*name ? strcmp(name, COLLECTION_values[*kind]) == 0 : *kind == COLLECTION_FULL)
            return true;
    return fault_set(fault, FAULT_ARGUMENT, "a collection is young, mixed, mark or full, not \"%.100s\"", name);
}

enum http_outcome http_outcome_of(unsigned status)
{
    switch (status) {
#define X(code, name, phrase) \
    case code: return HTTP_OUTCOME_##name;
        HTTP_STATUSES(X)
#undef X
    default: return MIN(HTTP_OUTCOME_2XX + status / 100 - 2, (unsigned)HTTP_OUTCOME_5XX);
    }
}
