/* Finds the constant expressions whose values are known at load. That comes before there are shapes to compute them
 * with, because it decides which fields are folded. */
#include "runtime/loader/constant.h"

struct survey {
    struct loader *loader;
    VECTOR(bool) stack;
};

static void note_known_operands(struct loader *loader, uint32_t offset, const bool *operands, uint32_t count)
{
    uint32_t site = module_find_allocation(loader->module, offset);
    for (uint32_t i = 0; site != WASM_NO_INDEX && i < MIN(count, WASM_TRACKED_FIELDS); i++)
        loader->known_operands[site] |= operands[i] << i;
}

static bool survey_expression(struct survey *survey, uint32_t offset)
{
    struct loader *loader = survey->loader;
    struct instance_layout *layout = loader->module->instance_layout;
    struct wasm_reader reader = wasm_reader_at(loader->wasm, offset);
    struct wasm_instruction instruction;
    assert(survey->stack.items);
    while (wasm_read_instruction(&reader, &instruction), instruction.opcode != OP_END) {
        uint32_t count = constant_operand_count(loader->wasm, &instruction);
        loader_spend(loader, 1);
        if (instruction.opcode == OP_STRUCT_NEW && count)
            note_known_operands(loader, instruction.offset, &survey->stack.items[survey->stack.count - count], count);
        bool is_known = constant_can_be_known(loader, &instruction);
        while (count--)
            is_known &= VECTOR_POP(&survey->stack);
        VECTOR_PUSH(&loader->scratch, &survey->stack, is_known);
        layout->max_operands = MAX(layout->max_operands, survey->stack.count);
    }
    return VECTOR_POP(&survey->stack);
}

static void survey_elements(struct survey *survey, const struct wasm_element_segment *segment)
{
    if (segment->mode == WASM_SEGMENT_ACTIVE)
        survey_expression(survey, segment->position);
    if (segment->has_expressions && segment->mode != WASM_SEGMENT_DECLARED)
        for (uint32_t i = 0; i < segment->count; i++)
            survey_expression(survey, segment->items[i]);
}

static bool is_immutable(const struct wasm_defined_type *type)
{
    for (uint32_t i = 0; i < type->field_count; i++)
        if (type->fields[i].is_mutable)
            return false;
    return true;
}

void loader_find_known_values(struct loader *loader)
{
    const struct wasm_module *wasm = loader->wasm;
    struct survey survey = {.loader = loader};
    survey.stack.items = vector_grow(&loader->scratch, NULL, &survey.stack.capacity, 1, sizeof(bool));
    loader->module->instance_layout->max_operands = 1;
    loader->immutable_types = ARENA_ARRAY(&loader->scratch, bool, wasm->type_count);
    for (uint32_t i = 0; i < wasm->type_count; i++)
        loader->immutable_types[i] = is_immutable(&wasm->types[i]);
    loader->known_globals = ARENA_ARRAY(&loader->scratch, bool, wasm->global_count);
    loader->known_operands = ARENA_ARRAY(&loader->scratch, field_set, wasm->allocation_count);
    for (uint32_t i = 0; i < wasm->global_count; i++)
        loader->known_globals[i] = survey_expression(&survey, wasm->globals[i].initializer);
    for (uint32_t i = 0; i < wasm->table_count; i++)
        if (wasm->tables[i].initializer)
            survey_expression(&survey, wasm->tables[i].initializer);
    for (uint32_t i = 0; i < wasm->element_count; i++)
        survey_elements(&survey, &wasm->elements[i]);
    for (uint32_t i = 0; i < wasm->data_count; i++)
        if (wasm->data[i].mode == WASM_SEGMENT_ACTIVE)
            survey_expression(&survey, wasm->data[i].position);
}
