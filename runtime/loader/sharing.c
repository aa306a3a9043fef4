/* What all instances of a module share: the globals, element segments and tables whose values are known when it is
 * loaded. No guest can tell that such objects are shared, since nothing in them can change. */
#include "runtime/exec/bulk.h"
#include "runtime/exec/runtime.h"
#include "runtime/loader/constant.h"

/* Every expression is evaluated, known or not, for the sake of its folded fields. */

static void share_global(struct evaluator *evaluator, uint32_t index)
{
    struct instance_layout *layout = evaluator->module->instance_layout;
    const struct wasm_global *global = &evaluator->module->wasm->globals[index];
    const struct constant *value = constant_evaluate(evaluator, global->initializer);
    if (value->is_known)
        memcpy(instance_global(layout->image, index), value->bits, storage_size(global->type));
    else
        VECTOR_PUSH(evaluator->loader->arena, &layout->computed_globals, index);
}

static gc_ref static_references(struct loader *loader, const gc_ref *references, uint32_t count)
{
    gc_ref array = constant_new_static_array(loader, loader->module->vm->table_shape, count);
    memcpy(array_data(array), references, count * sizeof *references);
    return array;
}

/* A table that may turn out to be constant, with the segments so far applied. */
struct table_draft {
    gc_ref *elements; /* NULL once it is not. */
    uint32_t size;
};

/* `allowance` keeps the static memory of all tables in step with the size of the module. */
static struct table_draft draft_table(struct evaluator *evaluator, const struct wasm_table *table, size_t *allowance)
{
    struct constant initial = {.is_known = true};
    if (table->initializer)
        initial = *constant_evaluate(evaluator, table->initializer);
    uint64_t size = table->limits.minimum;
    if (table->is_written || !initial.is_known || size > MIN(*allowance, TABLE_SIZE_LIMIT))
        return (struct table_draft){0};
    *allowance -= size;
    gc_ref *elements = ARENA_ARRAY(&evaluator->loader->scratch, gc_ref, size);
    for (uint32_t i = 0; i < size; i++)
        elements[i] = initial.ref;
    return (struct table_draft){elements, size};
}

/* NULL unless all of them are known. */
static const gc_ref *known_elements(struct evaluator *evaluator, const struct wasm_element_segment *segment)
{
    gc_ref *elements = ARENA_ARRAY(&evaluator->loader->scratch, gc_ref, segment->count);
    bool is_known = true;
    loader_spend(evaluator->loader, 1 + segment->count);
    for (uint32_t i = 0; i < segment->count; i++) {
        const struct constant *value = constant_evaluate_element(evaluator, segment, i);
        elements[i] = value->ref;
        is_known &= value->is_known;
    }
    return is_known ? elements : NULL;
}

static void apply_segment(struct evaluator *evaluator, const struct wasm_element_segment *segment,
                          const gc_ref *elements, struct table_draft *table)
{
    const struct constant *position = constant_evaluate(evaluator, segment->position);
    if (table->elements && elements && position->is_known && range_fits(position->bits[0], segment->count, table->size))
        memcpy(table->elements + position->bits[0], elements, segment->count * sizeof *elements);
    else
        table->elements = NULL;
}

static void share_tables(struct evaluator *evaluator)
{
    struct loader *loader = evaluator->loader;
    const struct wasm_module *wasm = loader->wasm;
    struct table_draft *tables = ARENA_ARRAY(&loader->scratch, struct table_draft, wasm->table_count);
    size_t allowance = 64 * KIB + wasm->bytes.size;
    for (uint32_t i = 0; i < wasm->table_count; i++)
        tables[i] = draft_table(evaluator, &wasm->tables[i], &allowance);
    for (uint32_t i = 0; i < wasm->element_count; i++) {
        const struct wasm_element_segment *segment = &wasm->elements[i];
        if (segment->mode == WASM_SEGMENT_DECLARED)
            continue;
        const gc_ref *elements = known_elements(evaluator, segment);
        if (elements && segment->count)
            *instance_element_segment(loader->module->instance_layout->image, i) =
                static_references(loader, elements, segment->count);
        if (segment->mode == WASM_SEGMENT_ACTIVE)
            apply_segment(evaluator, segment, elements, &tables[segment->table]);
    }
    for (uint32_t i = 0; i < wasm->table_count; i++)
        if (tables[i].elements)
            loader->module->tables[i].constant = static_references(loader, tables[i].elements, tables[i].size);
}

/* Go's modules have tens of thousands of small segments. */
static void place_data(struct evaluator *evaluator)
{
    const struct wasm_module *wasm = evaluator->module->wasm;
    struct instance_layout *layout = evaluator->module->instance_layout;
    uint64_t *positions = ARENA_ARRAY(evaluator->loader->arena, uint64_t, wasm->data_count);
    for (uint32_t i = 0; i < wasm->data_count; i++) {
        const struct wasm_data_segment *segment = &wasm->data[i];
        if (segment->mode != WASM_SEGMENT_ACTIVE)
            continue;
        const struct constant *position = constant_evaluate(evaluator, segment->position);
        uint64_t pages = MIN(wasm->memories[segment->memory].limits.minimum, MEMORY_MAX_PAGES);
        if (!position->is_known || !range_fits(position->bits[0], segment->bytes.size, pages << MEMORY_PAGE_SHIFT))
            return;
        positions[i] = position->bits[0];
    }
    layout->data_positions = positions;
    for (uint32_t i = 0; i < wasm->data_count; i++)
        if (wasm->data[i].mode == WASM_SEGMENT_ACTIVE)
            instance_drop_data_segment(layout->image, i);
}

void loader_share_constants(struct loader *loader)
{
    struct evaluator evaluator = {
        .module = loader->module,
        .loader = loader,
        .stack = ARENA_ARRAY(&loader->scratch, struct constant, loader->module->instance_layout->max_operands),
    };
    for (uint32_t i = 0; i < loader->wasm->global_count; i++)
        share_global(&evaluator, i);
    share_tables(&evaluator);
    place_data(&evaluator);
}
