/* Reads the maps and histograms of GcStats, and prints them a line each. */
#include "client/vmctl/output/stats.h"

#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/text.h"

#include <math.h>

#define LABEL "%-20s"

/* Every map in GcStats has entries of this layout. */
typedef Tenure__V1__GcStats__CallsEntry entry;

struct map {
    entry *const *entries;
    size_t count;
};

static struct map map_of(const Tenure__V1__GcStats *stats, const char *name)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(stats->base.descriptor, name);
    return (struct map){*(entry *const *const *)((const char *)stats + field->offset),
                        *(const size_t *)((const char *)stats + field->quantifier_offset)};
}

uint64_t stats_sum(const Tenure__V1__GcStats *stats, const char *name, const char *prefix)
{
    struct map map = map_of(stats, name);
    uint64_t sum = 0;
    for (size_t i = 0; i < map.count; i++)
        if (strncmp(map.entries[i]->key, prefix, strlen(prefix)) == 0)
            sum += map.entries[i]->value;
    return sum;
}

static uint64_t bucket_growth(const Tenure__V1__Histogram *histogram, const Tenure__V1__Histogram *earlier,
                              size_t index)
{
    uint64_t before = earlier && index < earlier->n_counts ? earlier->counts[index] : 0;
    return histogram->counts[index] - MIN(before, histogram->counts[index]);
}

uint64_t stats_quantile(const Tenure__V1__Histogram *histogram, const Tenure__V1__Histogram *earlier, double quantile)
{
    uint64_t total = 0, seen = 0;
    for (size_t i = 0; histogram && i < histogram->n_counts; i++)
        total += bucket_growth(histogram, earlier, i);
    if (!total)
        return 0;
    for (size_t i = 0; i < MIN(histogram->n_bounds_ns, histogram->n_counts); i++)
        if ((seen += bucket_growth(histogram, earlier, i)) >= (uint64_t)ceil(quantile * (double)total))
            return histogram->bounds_ns[i];
    return UINT64_MAX;
}

static void print_histogram(FILE *file, const char *label, const Tenure__V1__Histogram *histogram)
{
    static const struct {
        const char *name;
        double quantile;
    } marks[] = {{"half", 0.5}, {"99%", 0.99}, {"all", 1}};
    if (!histogram || !histogram->count) {
        fprintf(file, LABEL "none\n", label);
        return;
    }
    fprintf(file, LABEL "%s in %s", label, figure_number(histogram->count).text,
            figure_duration(histogram->sum_ns).text);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        uint64_t bound = stats_quantile(histogram, NULL, marks[i].quantile);
        if (bound != UINT64_MAX)
            fprintf(file, ", %s within %s", marks[i].name, figure_duration(bound).text);
    }
    fputc('\n', file);
}

enum style { EVERY_COUNT, COUNTS_ABOVE_ZERO, SIZES, DURATIONS };

static void print_map(FILE *file, const char *label, struct map map, enum style style)
{
    const char *separator = "";
    fprintf(file, LABEL, label);
    for (size_t i = 0; i < map.count; i++) {
        uint64_t value = map.entries[i]->value;
        if (!value && style == COUNTS_ABOVE_ZERO)
            continue;
        struct figure figure = style == SIZES       ? figure_size(value)
                               : style == DURATIONS ? figure_duration(value)
                                                    : figure_number(value);
        text_print(file, "%s%s %s", separator, map.entries[i]->key, figure.text);
        separator = ", ";
    }
    fputs(*separator ? "\n" : "none\n", file);
}

static void print_map_if_used(FILE *file, const char *label, const Tenure__V1__GcStats *stats, const char *name)
{
    if (stats_sum(stats, name, ""))
        print_map(file, label, map_of(stats, name), COUNTS_ABOVE_ZERO);
}

void stats_print(FILE *file, const Tenure__V1__GcStats *stats)
{
    fprintf(file, LABEL "%s of %s\n", "memory", figure_size(stats->memory_bytes).text,
            figure_size(stats->memory_limit_bytes).text);
    fprintf(file, LABEL "%s\n", "buffered", figure_size(stats->buffered_bytes).text);
    print_map(file, "heap", map_of(stats, "heap_bytes"), SIZES);
    fprintf(file, LABEL "%s\n", "allocated", figure_size(stats->allocated_bytes).text);
    print_map(file, "collections", map_of(stats, "collections"), EVERY_COUNT);
    print_histogram(file, "pauses", stats->pauses);
    print_map(file, "barrier sites", map_of(stats, "barrier_sites"), EVERY_COUNT);
    print_map(file, "barriers enqueued", map_of(stats, "barrier_enqueued"), EVERY_COUNT);
    print_map_if_used(file, "barriers run", stats, "barrier_executions");
    print_map(file, "queued now", map_of(stats, "queue_depth"), EVERY_COUNT);
    print_map(file, "taken from queues", map_of(stats, "queue_processed"), EVERY_COUNT);
    print_map(file, "calls", map_of(stats, "calls"), COUNTS_ABOVE_ZERO);
    print_histogram(file, "call times", stats->call_times);
    print_map_if_used(file, "http requests", stats, "http_requests");
    print_map_if_used(file, "outbound requests", stats, "outbound_requests");
    print_map_if_used(file, "bucket operations", stats, "bucket_operations");
    if (stats->commits || stats->rollbacks || stats->stored_bytes)
        fprintf(file, LABEL "%s of %s, commits %s, rollbacks %s\n", "stored", figure_size(stats->stored_bytes).text,
                figure_size(stats->stored_limit_bytes).text, figure_number(stats->commits).text,
                figure_number(stats->rollbacks).text);
    print_map(file, "cpu", map_of(stats, "cpu_ns"), DURATIONS);
    fprintf(file, LABEL "%s\n", "worker restarts", figure_number(stats->worker_restarts).text);
}
