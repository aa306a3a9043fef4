/* Giving the parts of a durable module their stable names. */
#include "runtime/exec/stable_names.h"

#include "runtime/heap/stamp.h"
#include "runtime/loader/loader.h"

#include <stdlib.h>

static void name_items(struct loader *loader, enum wasm_kind kind)
{
    const struct wasm_module *wasm = loader->wasm;
    struct stable_name *names = ARENA_ARRAY(loader->arena, struct stable_name, wasm_item_count(wasm, kind));
    uint32_t host_imports = wasm_imported_count(wasm, kind);
    /* Backwards, so that the first to import an item names it. */
    for (uint32_t member = wasm->member_count; member-- > 0;) {
        const struct wasm_module *own = wasm->members[member].module;
        for (uint32_t i = wasm_item_count(own, kind); i-- > 0;) {
            uint32_t index = wasm->members[member].indices[kind][i];
            if (i >= wasm_imported_count(own, kind) || index < host_imports)
                names[index] = (struct stable_name){member, i};
        }
    }
    for (uint32_t i = 0; kind == WASM_KIND_FUNCTION && i < loader->module->canon_count; i++)
        names[loader->module->canon_functions[i]] = (struct stable_name){0, i};
    loader->module->names->items[kind] = names;
}

static int compare_sites(const void *a, const void *b)
{
    uint32_t first = ((const struct constant_site *)a)->offset, second = ((const struct constant_site *)b)->offset;
    return (first > second) - (first < second);
}

static void number_constants(struct loader *loader)
{
    const struct wasm_module *wasm = loader->wasm;
    struct stable_names *names = loader->module->names;
    if (names->constants.count)
        qsort(names->constants.items, names->constants.count, sizeof *names->constants.items, compare_sites);
    names->first_constants = ARENA_ARRAY(loader->arena, uint32_t, wasm->member_count + 1);
    for (uint32_t i = 0; i < names->constants.count; i++) {
        struct constant_site site = names->constants.items[i];
        names->first_constants[wasm_member_at(wasm, site.offset) - wasm->members + 1]++;
        if (!ref_is_null(site.object))
            stamp_set_id(site.object, i);
    }
    for (uint32_t member = 0; member < wasm->member_count; member++)
        names->first_constants[member + 1] += names->first_constants[member];
}

static void list_variables(struct loader *loader)
{
    const struct wasm_module *wasm = loader->wasm;
    struct stable_names *names = loader->module->names;
    /* The globals of a component's generated member come first, and mean nothing between calls. */
    for (uint32_t i = loader->module->component ? wasm->members[0].module->global_count : 0; i < wasm->global_count;
         i++)
        if (!loader->module->globals[i].is_constant)
            VECTOR_PUSH(loader->arena, &names->globals, i);
    for (uint32_t i = 0; i < wasm->table_count; i++)
        if (ref_is_null(loader->module->tables[i].constant))
            VECTOR_PUSH(loader->arena, &names->tables, i);
    for (uint32_t i = 0; i < wasm->element_count; i++)
        if (wasm->elements[i].mode == WASM_SEGMENT_PASSIVE && wasm->elements[i].count)
            VECTOR_PUSH(loader->arena, &names->elements, i);
    for (uint32_t i = 0; i < wasm->data_count; i++)
        if (wasm->data[i].mode == WASM_SEGMENT_PASSIVE)
            VECTOR_PUSH(loader->arena, &names->data, i);
}

void loader_make_stable_names(struct loader *loader)
{
    if (!loader->module->is_durable)
        return;
    for (unsigned kind = 0; kind < WASM_KIND_COUNT && wasm_is_group(loader->wasm); kind++)
        name_items(loader, kind);
    number_constants(loader);
    list_variables(loader);
}
