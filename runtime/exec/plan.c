/* Giving each part of an instance its place. */
#include "runtime/exec/plan.h"

#include "runtime/exec/loader.h"
#include "runtime/exec/runtime.h"

enum { CACHE_LINE_SIZE = 64 };

/* The limits on a module keep the total far below 2 GiB. */
static uint32_t reserve(struct instance_plan *plan, size_t size, size_t alignment)
{
    uint32_t offset = align_up(plan->size, alignment);
    plan->size = offset + size;
    return offset;
}

static enum place_kind place_of_global(const struct loader *loader, uint32_t index)
{
    if (global_is_constant(loader, index))
        return PLACE_CONSTANT;
    bool is_shared = index < loader->wasm->imported_globals && loader->wasm->globals[index].is_mutable;
    return is_shared ? PLACE_INDIRECT : PLACE_INSTANCE;
}

static void place_globals(struct loader *loader, struct instance_plan *plan, bool roots)
{
    for (uint32_t i = 0; i < loader->wasm->global_count; i++) {
        struct global_layout *global = &loader->module->globals[i];
        wasm_type type = loader->wasm->globals[i].type;
        global->place = place_of_global(loader, i);
        if (global->place == PLACE_CONSTANT || roots != (global->place == PLACE_INSTANCE && wasm_is_ref(type)))
            continue;
        size_t size = global->place == PLACE_INDIRECT ? sizeof(void *) : storage_size(type);
        global->offset = reserve(plan, size, size);
    }
}

static void place_storage(struct loader *loader, struct instance_plan *plan)
{
    const struct wasm_module *wasm = loader->wasm;
    struct module *module = loader->module;
    for (uint32_t i = 0; i < wasm->memory_count; i++) {
        module->memories[i].place = i < wasm->imported_memories ? PLACE_INDIRECT : PLACE_INSTANCE;
        module->memories[i].offset = reserve(plan, sizeof(struct memory), sizeof(void *));
    }
    for (uint32_t i = 0; i < wasm->table_count; i++) {
        module->tables[i].place = i < wasm->imported_tables ? PLACE_INDIRECT : PLACE_INSTANCE;
        module->tables[i].offset = reserve(plan, sizeof(struct table), sizeof(void *));
    }
}

static void place_tags(struct loader *loader, struct instance_plan *plan)
{
    struct module *module = loader->module;
    for (uint32_t i = 0; i < loader->wasm->tag_count; i++) {
        struct tag_layout *tag = &module->tags[i];
        tag->place = module->linked ? PLACE_INSTANCE : PLACE_CONSTANT;
        if (module->linked)
            tag->offset = reserve(plan, sizeof tag->id, sizeof tag->id);
        else
            tag->id = ++module->vm->last_tag_id;
    }
}

static void place_links(struct loader *loader, struct instance_plan *plan)
{
    const struct wasm_module *wasm = loader->wasm;
    uint32_t counts[WASM_KIND_COUNT] = {0};
    for (uint32_t i = 0; i < wasm->import_count; i++)
        counts[wasm->imports[i].kind]++;
    for (int kind = 0; kind < WASM_KIND_COUNT; kind++)
        plan->externals_offsets[kind] = reserve(plan, counts[kind] * sizeof(struct external), sizeof(void *));
    loader->module->closures_offset = reserve(plan, wasm->function_count * sizeof(gc_ref), sizeof(gc_ref));
}

void loader_make_plan(struct loader *loader)
{
    const struct wasm_module *wasm = loader->wasm;
    struct module *module = loader->module;
    struct instance_plan *plan = module->plan;
    module->globals = ARENA_ARRAY(loader->arena, struct global_layout, wasm->global_count);
    module->memories = ARENA_ARRAY(loader->arena, struct memory_layout, wasm->memory_count);
    module->tables = ARENA_ARRAY(loader->arena, struct table_layout, wasm->table_count);

    plan->size = sizeof(struct instance);
    place_storage(loader, plan);
    place_globals(loader, plan, false);
    plan->roots_offset = reserve(plan, wasm->element_count * sizeof(gc_ref), sizeof(gc_ref));
    place_globals(loader, plan, true);
    plan->root_count = (plan->size - plan->roots_offset) / sizeof(gc_ref);
    place_tags(loader, plan);
    if (module->linked)
        place_links(loader, plan);
    plan->dropped_offset = reserve(plan, wasm->data_count * sizeof(bool), sizeof(bool));
    plan->size = align_up(plan->size, CACHE_LINE_SIZE);

    if (!module->linked && wasm->memory_count)
        module->memories[0].base_offset = plan->size;
    plan->image = arena_alloc(loader->arena, plan->size);
    plan->image->module = module;
}
