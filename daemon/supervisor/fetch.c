/* A tenant's reads enter the queue one at a time, so that a pile of them does not hold up the others' first calls. */
#include "daemon/supervisor/fetch.h"

static bool read_source(struct work *work)
{
    struct fetch *fetch = CONTAINER_OF(work, struct fetch, work);
    const struct module_entry *module = fetch->module;
    if (module->source)
        return module_bytes_wake(module->source, &work->fault);
    return store_read_source(fetch->fetcher->store, fetch->tenant->name, module->name, module->digest, &fetch->source,
                             &work->fault);
}

static void report_failure(struct work *work, bool unused)
{
    (void)unused;
    struct fetch *fetch = CONTAINER_OF(work, struct fetch, work);
    fetch->done(fetch, &work->fault);
}

static void on_read(struct work *work, bool succeeded);

static void start_next(struct tenant *tenant)
{
    static const struct work_steps steps = {.run = read_source, .finish = on_read};
    struct fetch *next = LIST_FRONT(&tenant->fetches, struct fetch, in_tenant);
    if (next)
        work_queue_submit(next->fetcher->reads, &next->work, &steps);
}

/* The row may be gone because a change has just replaced it. Once that has finished, the module is retired. */
static void on_read(struct work *work, bool succeeded)
{
    static const struct work_steps after_changes = {.finish = report_failure};
    struct fetch *fetch = CONTAINER_OF(work, struct fetch, work);
    list_remove(&fetch->in_tenant);
    start_next(fetch->tenant);
    if (succeeded)
        fetch->done(fetch, NULL);
    else
        work_queue_submit(fetch->fetcher->changes, work, &after_changes);
}

void fetch_start(struct fetch *fetch, const struct fetcher *fetcher)
{
    struct tenant *tenant = fetch->tenant;
    bool is_first = list_is_empty(&tenant->fetches);
    fetch->fetcher = fetcher;
    fetch->source.budget = &tenant->traffic;
    list_append(&tenant->fetches, &fetch->in_tenant);
    if (is_first)
        start_next(tenant);
}
