/* Walks a bundle's modules, and has a worker validate each that is new. */
#include "daemon/bundle/preflight.h"

#include "base/memory.h"

#include <stdio.h>

/* The same bytes get the same verdict, given the same plug-ins. */
struct subject {
    char key[DIGEST_SIZE + OPTION_TEXT_SIZE];
};

static void advance(struct work *work, bool succeeded);

static void finish(struct preflight *preflight, const struct fault *fault)
{
    INDEX_EACH(subject, &preflight->tried, struct subject)
        free(subject);
    index_free(&preflight->tried);
    preflight->done(preflight, fault);
}

void preflight_start(struct preflight *preflight)
{
    static const struct work_steps steps = {.finish = advance};
    work_queue_submit(preflight->queue, &preflight->work, &steps);
}

static void on_verdict(struct request *request, const struct fault *fault, struct bytes body)
{
    (void)body;
    struct preflight *preflight = CONTAINER_OF(request, struct preflight, request);
    struct tenant *scratch = request->tenant;
    if (fault) {
        preflight->work.fault = *fault;
        fault_prefix(&preflight->work.fault, "tenant %s: module %s: ", scratch->name, request->loads->name);
    }
    if (scratch->worker)
        process_stop(scratch->worker, "had tried its module");
    tenant_release(scratch);
    if (fault)
        finish(preflight, &preflight->work.fault);
    else
        preflight_start(preflight);
}

static bool is_in_service(const struct registry *registry, const struct bundled_tenant *bundled,
                          const struct module_entry *module)
{
    const struct tenant *tenant = index_find(&registry->tenants, bundled->name);
    const struct module_entry *current = tenant ? index_find(&tenant->declared_modules, module->name) : NULL;
    return current && strcmp(current->digest, module->digest) == 0 &&
           strcmp(tenant_settings(tenant)->plugins, bundled->settings->plugins) == 0;
}

static bool begin(struct preflight *preflight, const struct bundled_tenant *bundled, struct module_entry *module,
                  const struct subject *subject, struct fault *fault)
{
    static const struct request_hooks hooks = {.ended = on_verdict};
    struct subject *copy = index_reserve(&preflight->tried, 1, fault) ? memory_new(sizeof *copy, fault) : NULL;
    if (!copy)
        return false;
    *copy = *subject;
    index_insert(&preflight->tried, copy);
    struct tenant *scratch = tenant_new(&preflight->supervisor->pool.loop->uv, bundled->name, fault);
    if (!scratch)
        return false;
    scratch->is_scratch = true;
    tenant_set_spec(scratch, &(struct tenant_spec){.settings = *bundled->settings});
    preflight->request = (struct request){&hooks, scratch, WORKER_LOAD, .loads = module};
    supervisor_submit(preflight->supervisor, &preflight->request, buffer_bytes(&module->source->bytes));
    return true;
}

static void advance(struct work *work, bool succeeded)
{
    (void)succeeded;
    struct preflight *preflight = CONTAINER_OF(work, struct preflight, work);
    for (; preflight->tenant < preflight->bundle->tenant_count; preflight->tenant++, preflight->module = 0) {
        const struct bundled_tenant *bundled = &preflight->bundle->tenants[preflight->tenant];
        while (preflight->module < bundled->modules.count) {
            struct module_entry *module = bundled->modules.items[preflight->module++];
            struct subject subject;
            snprintf(subject.key, sizeof subject.key, "%s%s", module->digest, bundled->settings->plugins);
            if (is_in_service(preflight->registry, bundled, module) || index_find(&preflight->tried, subject.key))
                continue;
            if (!begin(preflight, bundled, module, &subject, &work->fault))
                finish(preflight, &work->fault);
            return;
        }
    }
    finish(preflight, NULL);
}
