/* Counters as text. Names and label values need no escaping. */
#include "daemon/metrics/page.h"

#include "config/version.h"
#include "daemon/service/state.h"

#include <inttypes.h>
#include <stdlib.h>

struct snapshot {
    char name[NAME_LONGEST + 1];
    bool counts_barriers;
    uint64_t memory_limit, state_limit;
    struct counters counters;
};

struct module_snapshot {
    const struct snapshot *tenant;
    char name[NAME_LONGEST + 1];
    struct module_totals totals;
};

static const struct module_metric {
    const char *name;
    size_t offset; /* In struct module_totals. */
    enum metric_unit unit;
    const char *help;
} module_metrics[] = {
    {"tenure_module_calls_total", offsetof(struct module_totals, calls), METRIC_PLAIN, "Calls ended, by module."},
    {"tenure_module_failures_total", offsetof(struct module_totals, failures), METRIC_PLAIN, "Those that failed."},
    {"tenure_module_cpu_seconds_total", offsetof(struct module_totals, cpu_ns), METRIC_NANOSECONDS,
     "Their processor time."},
};

struct page {
    struct buffer text;    /* Written and not yet read. */
    struct buffer modules; /* A struct module_snapshot for each one that has been called. */
    size_t module_series;  /* Written so far. */
    size_t metric, tenant, tenant_count;
    struct snapshot tenants[];
};

static void add_text(struct buffer *out, const char *text)
{
    buffer_append(out, text, strlen(text));
}

static void add_digits(struct buffer *out, uint64_t value, int at_least)
{
    char digits[20], *first = digits + sizeof digits;
    for (; value || at_least > 0; value /= 10, at_least--)
        *--first = (char)('0' + value % 10);
    buffer_append(out, first, digits + sizeof digits - first);
}

static void add_number(struct buffer *out, uint64_t value, enum metric_unit unit)
{
    add_digits(out, unit == METRIC_PLAIN ? value : value / NS_PER_SECOND, 1);
    uint64_t fraction = unit == METRIC_PLAIN ? 0 : value % NS_PER_SECOND;
    if (!fraction)
        return;
    int places = 9;
    for (; fraction % 10 == 0; fraction /= 10)
        places--;
    add_text(out, ".");
    add_digits(out, fraction, places);
}

static void add_heading(struct buffer *out, const char *name, enum metric_type type, const char *help)
{
    static const char *const types[] = {
        [METRIC_COUNTER] = "counter", [METRIC_GAUGE] = "gauge", [METRIC_HISTOGRAM] = "histogram"};
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, types[type]);
}

/* A series is opened, given labels, and closed with its value. The quote of the last label stays open meanwhile. */
static void open_series(struct buffer *out, const char *name, const char *suffix, const struct snapshot *tenant)
{
    add_text(out, name);
    add_text(out, suffix);
    add_text(out, "{tenant=\"");
    add_text(out, tenant->name);
}

static void add_label(struct buffer *out, const struct metric_label *label, unsigned value)
{
    if (!label->name)
        return;
    add_text(out, "\",");
    add_text(out, label->name);
    add_text(out, "=\"");
    add_text(out, label->values[value]);
}

static void close_series(struct buffer *out, uint64_t value, enum metric_unit unit)
{
    add_text(out, "\"} ");
    add_number(out, value, unit);
    add_text(out, "\n");
}

static void add_histogram(struct buffer *out, const struct metric *metric, const struct snapshot *tenant)
{
    const struct histogram *histogram = metric_histogram(metric, &tenant->counters);
    uint64_t count = 0;
    for (size_t i = 0; i <= HISTOGRAM_BOUND_COUNT; i++) {
        open_series(out, metric->name, "_bucket", tenant);
        add_text(out, "\",le=\"");
        if (i < HISTOGRAM_BOUND_COUNT)
            add_number(out, histogram_bounds[i], metric->unit);
        else
            add_text(out, "+Inf");
        close_series(out, count += counter_read(&histogram->buckets[i]), METRIC_PLAIN);
    }
    open_series(out, metric->name, "_sum", tenant);
    close_series(out, counter_read(&histogram->sum), metric->unit);
    open_series(out, metric->name, "_count", tenant);
    close_series(out, count, METRIC_PLAIN);
}

static void add_values(struct buffer *out, const struct metric *metric, const struct snapshot *tenant)
{
    bool is_off = metric->offset == offsetof(struct counters, barrier_executions) && !tenant->counts_barriers;
    for (unsigned i = 0; i < metric->labels[0]->count; i++) {
        for (unsigned j = 0; j < metric->labels[1]->count; j++) {
            uint64_t value = metric_read(metric, &tenant->counters, i, j);
            if (!value && (is_off || metric->labels[0]->is_sparse))
                continue;
            open_series(out, metric->name, "", tenant);
            add_label(out, metric->labels[0], i);
            add_label(out, metric->labels[1], j);
            close_series(out, value, metric->unit);
        }
    }
}

/* One metric of one tenant. */
static void add_next(struct page *page)
{
    const struct metric *metric = &metric_rows[page->metric];
    if (page->tenant == 0)
        add_heading(&page->text, metric->name, metric->type, metric->help);
    (metric->type == METRIC_HISTOGRAM ? add_histogram : add_values)(&page->text, metric, &page->tenants[page->tenant]);
    if (++page->tenant == page->tenant_count) {
        page->tenant = 0;
        page->metric++;
    }
}

static size_t module_count(const struct page *page)
{
    return page->modules.size / sizeof(struct module_snapshot);
}

static void add_next_module(struct page *page)
{
    const struct module_metric *metric = &module_metrics[page->module_series / module_count(page)];
    size_t index = page->module_series++ % module_count(page);
    const struct module_snapshot *module = (const struct module_snapshot *)page->modules.data + index;
    if (index == 0)
        add_heading(&page->text, metric->name, METRIC_COUNTER, metric->help);
    open_series(&page->text, metric->name, "", module->tenant);
    add_text(&page->text, "\",module=\"");
    add_text(&page->text, module->name);
    close_series(&page->text, *(const uint64_t *)((const char *)&module->totals + metric->offset), metric->unit);
}

static void take_modules(struct page *page, const struct tenant *tenant, const struct index *modules,
                         const struct snapshot *owner)
{
    INDEX_EACH(module, modules, struct module_entry) {
        /* A declared module hides a stored one. */
        if (!module->totals.calls || tenant_find_module(tenant, module->name, NULL) != module)
            continue;
        struct module_snapshot snapshot = {owner, .totals = module->totals};
        memcpy(snapshot.name, module->name, sizeof snapshot.name);
        buffer_append(&page->modules, &snapshot, sizeof snapshot);
    }
}

static void add_gauge(struct buffer *out, const char *name, const char *labels, uint64_t value, const char *help)
{
    add_heading(out, name, METRIC_GAUGE, help);
    buffer_printf(out, "%s%s %" PRIu64 "\n", name, labels, value);
}

static void add_daemon(struct buffer *out, const struct daemon *daemon)
{
    const struct supervisor *supervisor = &daemon->supervisor;
    add_gauge(out, "tenure_daemon_info", "{version=\"" TENURE_VERSION "\"}", 1, "The daemon's version.");
    add_gauge(out, "tenure_daemon_store_away", "", daemon->fleet && daemon->fleet->is_away,
              "1 while a fleet's database does not answer.");
    add_gauge(out, "tenure_daemon_tenants", "", daemon->registry.tenants.count, "Tenants, with a worker or without.");
    add_gauge(out, "tenure_daemon_workers", "", supervisor->pool.count, "Worker processes.");
    add_gauge(out, "tenure_daemon_connections", "", daemon->server.connections.count, "Open gRPC connections.");
    add_gauge(out, "tenure_daemon_http_connections", "", daemon->http.site.connection_count, "Open HTTP connections.");
    add_gauge(out, "tenure_daemon_memory_bytes", "", supervisor->pressure.in_use,
              "Bytes counted against memory_budget.");
    add_gauge(out, "tenure_daemon_memory_budget_bytes", "", supervisor->pressure.budget, "The memory_budget.");
    add_gauge(out, "tenure_daemon_reload_failed", "", daemon->has_reload_failed, "1 if the last reload was refused.");
}

/* `offset` is in struct snapshot. */
static void add_limit(struct page *page, const char *name, size_t offset, const char *help)
{
    add_heading(&page->text, name, METRIC_GAUGE, help);
    for (size_t i = 0; i < page->tenant_count; i++) {
        open_series(&page->text, name, "", &page->tenants[i]);
        close_series(&page->text, *(const uint64_t *)((const char *)&page->tenants[i] + offset), METRIC_PLAIN);
    }
}

struct page *page_open(const struct daemon *daemon)
{
    struct page *page = calloc(1, sizeof *page + daemon->registry.tenants.count * sizeof *page->tenants);
    if (!page)
        return NULL;
    INDEX_EACH(tenant, &daemon->registry.tenants, struct tenant) {
        struct snapshot *snapshot = &page->tenants[page->tenant_count++];
        memcpy(snapshot->name, tenant->name, sizeof snapshot->name);
        snapshot->counts_barriers = tenant_settings(tenant)->gc_count_barriers;
        snapshot->memory_limit = tenant_settings(tenant)->memory;
        snapshot->state_limit = tenant_settings(tenant)->max_state;
        process_read_counters(tenant, &snapshot->counters);
        take_modules(page, tenant, &tenant->declared_modules, snapshot);
        take_modules(page, tenant, &tenant->stored_modules, snapshot);
    }
    add_daemon(&page->text, daemon);
    add_limit(page, "tenure_memory_limit_bytes", offsetof(struct snapshot, memory_limit), "The memory setting.");
    add_limit(page, "tenure_state_limit_bytes", offsetof(struct snapshot, state_limit), "The max_state setting.");
    return page;
}

ptrdiff_t page_read(struct page *page, char *to, size_t room)
{
    while (page->text.size < room && page->metric < metric_count && page->tenant_count)
        add_next(page);
    while (page->text.size < room && page->module_series < COUNT_OF(module_metrics) * module_count(page))
        add_next_module(page);
    if (page->text.failed || page->modules.failed)
        return -1;
    size_t size = MIN(room, page->text.size);
    memcpy(to, page->text.data, size);
    buffer_drop_front(&page->text, size);
    return (ptrdiff_t)size;
}

void page_close(struct page *page)
{
    if (!page)
        return;
    buffer_free(&page->text);
    buffer_free(&page->modules);
    free(page);
}
