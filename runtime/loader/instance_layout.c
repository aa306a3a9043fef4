/* Giving each part of an instance its place. */
#include "runtime/exec/change_log.h"
#include "runtime/exec/instance.h"
#include "runtime/loader/loader.h"

enum { CACHE_LINE_SIZE = 64 };

/* The limits on a module keep the total far below 2 GiB. */
static uint32_t reserve(struct instance_layout *layout, size_t size, size_t alignment)
{
    uint32_t offset = align_up(layout->size, alignment);
    layout->size = offset + size;
    return offset;
}

static void place_globals(struct loader *loader, struct instance_layout *layout, bool references)
{
    for (uint32_t i = 0; i < loader->wasm->global_count; i++) {
        struct global_layout *global = &loader->module->globals[i];
        wasm_type type = loader->wasm->globals[i].type;
        global->is_constant = global_is_constant(loader, i);
        if (!global->is_constant && wasm_is_ref(type) == references)
            global->offset = reserve(layout, storage_size(type), storage_size(type));
    }
}

static void place_storage(struct loader *loader, struct instance_layout *layout)
{
    for (uint32_t i = 0; i < loader->wasm->memory_count; i++)
        loader->module->memories[i].offset = reserve(layout, sizeof(struct memory), sizeof(void *));
    for (uint32_t i = 0; i < loader->wasm->table_count; i++)
        loader->module->tables[i].offset = reserve(layout, sizeof(struct table), sizeof(void *));
}

/* The saved copy mirrors all that has been placed, but struct instance. */
static void place_change_log(struct loader *loader, struct instance_layout *layout)
{
    uint32_t first = sizeof(struct instance) / CACHE_LINE_SIZE * CACHE_LINE_SIZE;
    layout->saved_copy_offset = reserve(layout, layout->size - first, CACHE_LINE_SIZE) - first;
    size_t size = sizeof(struct change_log) + loader->wasm->memory_count * sizeof(struct dirty_pages);
    layout->changes_offset = reserve(layout, size, _Alignof(struct change_log));
}

static uint32_t find_exported_memory(const struct wasm_module *wasm)
{
    const struct wasm_export *export = wasm_find_export(wasm, bytes_of_string("memory"));
    return export && export->kind == WASM_KIND_MEMORY ? export->index : 0;
}

void loader_lay_out_instance(struct loader *loader)
{
    const struct wasm_module *wasm = loader->wasm;
    struct module *module = loader->module;
    struct instance_layout *layout = module->instance_layout;
    module->globals = ARENA_ARRAY(loader->arena, struct global_layout, wasm->global_count);
    module->memories = ARENA_ARRAY(loader->arena, struct memory_layout, wasm->memory_count);
    module->tables = ARENA_ARRAY(loader->arena, struct table_layout, wasm->table_count);
    module->exported_memory = find_exported_memory(wasm);

    layout->size = sizeof(struct instance);
    place_storage(loader, layout);
    place_globals(loader, layout, false);
    layout->roots_offset = reserve(layout, wasm->element_count * sizeof(gc_ref), sizeof(gc_ref));
    place_globals(loader, layout, true);
    layout->root_count = (layout->size - layout->roots_offset) / sizeof(gc_ref);
    layout->dropped_offset = reserve(layout, wasm->data_count * sizeof(bool), sizeof(bool));
    if (module->is_durable)
        place_change_log(loader, layout);
    layout->size = align_up(layout->size, CACHE_LINE_SIZE);

    if (wasm->memory_count)
        module->memories[0].base_offset = layout->size;
    layout->image = arena_alloc(loader->arena, layout->size);
    layout->image->module = module;
}
