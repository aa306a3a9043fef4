#include "daemon/supervisor/caching.h"

#include "daemon/base/log.h"
#include "daemon/supervisor/process.h"

#include <stdlib.h>
#include <unistd.h>

/* Past this, the disk is not keeping up. */
#define MOST_PENDING (256 * MIB)
/* A worker that cannot read its mapping gets SIGBUS. A file is made anew after this many deaths, of whatever cause. */
enum { MOST_DEATHS = 2 };

struct cache_write {
    struct work work;
    struct caching *caching;
    struct tenant *tenant;
    struct module_entry *module;
    struct module_bytes *source;
    struct module_file_sizes sizes;
    int descriptor;
    uint8_t preparation[];
};

static struct cache_write *write_of(struct work *work)
{
    return CONTAINER_OF(work, struct cache_write, work);
}

static bool is_wanted(const struct caching *caching, const struct module_entry *module)
{
    return *caching->cache.folder && module->size - module->files_size >= SMALLEST_CACHED_MODULE &&
           !module->is_being_cached && !module->is_retired && !cached_file_exists(&module->cached);
}

bool caching_has_sound_file(const struct tenant *tenant, struct module_entry *module)
{
    if (counter_read(&tenant->totals.worker_restarts) - module->deaths_before_cached >= MOST_DEATHS)
        cached_file_drop(&module->cached);
    return cached_file_exists(&module->cached);
}

enum worker_message_type caching_load_type(const struct caching *caching, const struct module_entry *module)
{
    return is_wanted(caching, module) ? WORKER_PREPARE : WORKER_LOAD;
}

void caching_keep_warm_up(struct module_entry *module, struct bytes warm_up)
{
    if (!module || !(module->is_being_cached || cached_file_exists(&module->cached)))
        return;
    buffer_free(&module->warm_up);
    buffer_append(&module->warm_up, warm_up.data, warm_up.size);
}

static bool make_room(struct work *work)
{
    struct cache_write *write = write_of(work);
    struct module_cache *cache = &write->caching->cache;
    if (write->module->is_retired || cache->is_closed)
        return false;
    return module_cache_make_room(cache, module_file_size(write->sizes)) ||
           fault_set(&work->fault, FAULT_LIMIT, "cannot cache a module in %s: it is missing, or nearly full",
                     cache->folder);
}

static bool write_file(struct work *work)
{
    struct cache_write *write = write_of(work);
    struct bytes preparation = {write->preparation, write->sizes.preparation};
    write->descriptor =
        module_cache_write(&write->caching->cache, write->sizes, write->source->bytes.data, preparation, &work->fault);
    return write->descriptor >= 0;
}

static void announce(struct process *worker, struct module_entry *module)
{
    struct {
        struct worker_header header;
        struct module_file_sizes sizes;
    } message = {{sizeof message.sizes, WORKER_CACHED, .subject = module->id}, module->cached.sizes};
    struct fault ignored;
    int descriptor = cached_file_share(&module->cached, &ignored);
    if (descriptor >= 0)
        outbox_add_with_descriptor(&worker->outbox, (struct bytes){(const uint8_t *)&message, sizeof message},
                                   descriptor);
}

static void publish(struct cache_write *write)
{
    struct module_cache *cache = &write->caching->cache;
    struct module_entry *module = write->module;
    struct process *worker = write->tenant->worker;
    module_cache_add(cache, &module->cached, write->descriptor, write->sizes);
    module->deaths_before_cached = counter_read(&write->tenant->totals.worker_restarts);
    write->caching->is_failing = false;
    if (module->is_retired || cache->is_closed)
        cached_file_drop(&module->cached);
    else if (worker && module->loaded_in == worker->child.ticket)
        announce(worker, module);
}

static void finish(struct work *work, bool succeeded)
{
    struct cache_write *write = write_of(work);
    struct caching *caching = write->caching;
    if (succeeded) {
        publish(write);
    } else if (work->fault.kind != FAULT_NONE && !caching->is_failing) {
        caching->is_failing = true;
        log_line("error", "%s; large modules will be slower to start", work->fault.message);
    }
    caching->pending -= write->module->size;
    write->module->is_being_cached = false;
    module_bytes_rest(write->source);
    module_bytes_release(write->source);
    module_entry_release(write->module);
    tenant_release(write->tenant);
    free(write);
}

void caching_start(struct caching *caching, struct tenant *tenant, struct module_entry *module,
                   struct module_bytes *source, struct bytes preparation)
{
    static const struct work_steps steps = {make_room, write_file, finish};
    size_t source_size = module->size - module->files_size;
    struct preparation parsed;
    if (!source || !is_wanted(caching, module) || caching->pending >= MOST_PENDING ||
        !preparation_parse(preparation, source_size, &parsed))
        return;
    struct cache_write *write = malloc(sizeof *write + preparation.size);
    if (!write)
        return;
    *write = (struct cache_write){
        .caching = caching,
        .tenant = tenant_retain(tenant),
        .module = module_entry_retain(module),
        .source = module_bytes_retain(source),
        .sizes = {source_size, module->files_size, preparation.size, parsed.image_size},
    };
    memcpy(write->preparation, preparation.data, preparation.size);
    module->is_being_cached = true;
    caching->pending += module->size;
    work_queue_submit(&caching->cache.queue, &write->work, &steps);
}
