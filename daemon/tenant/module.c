/* The lifetimes of modules and their sources. */
#include "daemon/tenant/module.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/base/time.h"
#include "daemon/base/traffic.h"

#include <errno.h>
#include <sys/mman.h>

struct module_bytes *module_bytes_new(struct fault *fault)
{
    struct module_bytes *source = memory_new(sizeof *source, fault);
    return source ? module_bytes_retain(source) : NULL;
}

struct module_bytes *module_bytes_take(struct buffer *buffer)
{
    struct fault ignored;
    struct module_bytes *source = module_bytes_new(&ignored);
    uint8_t *data = source ? budget_realloc(NULL, buffer->data, buffer->size) : NULL;
    if (!data) {
        module_bytes_release(source);
        return NULL;
    }
    source->bytes = (struct buffer){.data = data, .size = buffer->size, .capacity = buffer->size};
    *buffer = (struct buffer){0};
    return source;
}

struct module_bytes *module_bytes_retain(struct module_bytes *source)
{
    source->references++;
    return source;
}

void module_bytes_spill(struct module_bytes *source, const struct module_cache *cache)
{
    size_t size = source->bytes.size;
    bool is_wanted = !source->is_spilled && size >= SMALLEST_CACHED_MODULE;
    uint8_t *mapping = is_wanted ? module_cache_spill(cache, buffer_bytes(&source->bytes)) : NULL;
    if (!mapping)
        return;
    buffer_free(&source->bytes);
    source->bytes = (struct buffer){.data = mapping, .size = size};
    source->is_spilled = true;
}

bool module_bytes_wake(const struct module_bytes *source, struct fault *fault)
{
    /* Any other error leaves it to page faults. */
    if (madvise(source->bytes.data, source->bytes.size, MADV_POPULATE_READ) == 0 || errno != EFAULT)
        return true;
    return fault_set(fault, FAULT_UNAVAILABLE, "its copy on the daemon's disk cannot be read; restart the daemon");
}

void module_bytes_rest(const struct module_bytes *source)
{
    if (source && source->is_spilled)
        madvise(source->bytes.data, source->bytes.size, MADV_DONTNEED);
}

void module_bytes_release(struct module_bytes *source)
{
    if (!source || --source->references)
        return;
    if (source->is_spilled)
        munmap(source->bytes.data, source->bytes.size);
    else
        buffer_free(&source->bytes);
    free(source);
}

struct module_entry *module_entry_new(const char *name, struct fault *fault)
{
    struct module_entry *module = memory_new(sizeof *module, fault);
    if (!module)
        return NULL;
    TEXT_COPY(module->name, name);
    module->created_unix_ms = time_unix_ms();
    return module_entry_retain(module);
}

struct module_entry *module_entry_retain(struct module_entry *module)
{
    module->references++;
    return module;
}

void module_entry_release(struct module_entry *module)
{
    if (!module || --module->references)
        return;
    cached_file_drop(&module->cached);
    buffer_free(&module->warm_up);
    module_bytes_release(module->source);
    free(module);
}

struct module_record module_entry_record(const struct module_entry *module, const char *tenant)
{
    return (struct module_record){tenant,       module->name,      module->digest, module->created_unix_ms,
                                  module->size, module->files_size};
}

bool module_read_version(const struct module_entry *module, struct database *database, struct module_record *version,
                         struct buffer *source, struct fault *fault)
{
    if (!module || !module->source)
        return versions_read(database, version, source, fault);
    *version = module_entry_record(module, version->tenant);
    buffer_append(source, module->source->bytes.data, module->source->bytes.size);
    return !source->failed || data_traffic_fail(fault);
}

void module_index_free(struct index *modules)
{
    INDEX_EACH(module, modules, struct module_entry)
        module_entry_release(module);
    index_free(modules);
}
