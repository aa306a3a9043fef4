/* Copies a member's definitions into its group, with the group's indices and offsets in place of its own. */
#include "runtime/wasm/linker.h"

/* An offset of 0 stands for none. */
static uint32_t relocated_offset(const struct wasm_member *member, uint32_t offset)
{
    return offset ? member->first_offset + offset : 0;
}

static const wasm_type *relocated_types(struct linker *linker, const struct wasm_member *member, const wasm_type *own,
                                        uint32_t count)
{
    wasm_type *types = ARENA_ARRAY(linker->arena, wasm_type, count);
    for (uint32_t i = 0; i < count; i++)
        types[i] = relocated_type(member, own[i]);
    return types;
}

static void relocate_composite_type(struct linker *linker, const struct wasm_member *member,
                                    struct wasm_defined_type *type)
{
    struct wasm_signature *signature = &type->signature;
    signature->parameters = relocated_types(linker, member, signature->parameters, signature->parameter_count);
    signature->results = relocated_types(linker, member, signature->results, signature->result_count);
    struct wasm_field *fields = ARENA_ARRAY(linker->arena, struct wasm_field, type->field_count);
    for (uint32_t i = 0; i < type->field_count; i++)
        fields[i] = (struct wasm_field){relocated_type(member, type->fields[i].type), type->fields[i].is_mutable};
    type->fields = fields;
}

void linker_add_types(struct linker *linker, const struct wasm_member *member)
{
    for (uint32_t i = 0; i < member->module->type_count; i++) {
        struct wasm_defined_type *type = &linker->linked->types[member->first_type + i];
        *type = member->module->types[i];
        if (type->supertype != WASM_NO_INDEX)
            type->supertype += member->first_type;
        type->group_start += member->first_type;
        type->field_names = relocated_offset(member, type->field_names);
        type->references[0] = relocated_type(member, type->references[0]);
        type->references[1] = relocated_type(member, type->references[1]);
        relocate_composite_type(linker, member, type);
    }
}

static struct wasm_function relocated_function(const struct wasm_member *member, struct wasm_function function)
{
    function.type_index += member->first_type;
    function.locals_offset = relocated_offset(member, function.locals_offset);
    function.code_offset = relocated_offset(member, function.code_offset);
    function.end_offset = relocated_offset(member, function.end_offset);
    return function;
}

void linker_add_item(struct linker *linker, const struct wasm_member *member, enum wasm_kind kind, uint32_t own_index)
{
    struct wasm_module *linked = linker->linked;
    const struct wasm_module *own = member->module;
    uint32_t index = member->indices[kind][own_index];
    switch (kind) {
    case WASM_KIND_FUNCTION: linked->functions[index] = relocated_function(member, own->functions[own_index]); break;
    case WASM_KIND_MEMORY: linked->memories[index] = own->memories[own_index]; break;
    case WASM_KIND_TABLE:
        linked->tables[index] = own->tables[own_index];
        linked->tables[index].type = relocated_type(member, own->tables[own_index].type);
        linked->tables[index].initializer = relocated_offset(member, own->tables[own_index].initializer);
        break;
    case WASM_KIND_GLOBAL:
        linked->globals[index] = own->globals[own_index];
        linked->globals[index].type = relocated_type(member, own->globals[own_index].type);
        linked->globals[index].initializer = relocated_offset(member, own->globals[own_index].initializer);
        break;
    case WASM_KIND_TAG:
        linked->tags[index] = own->tags[own_index];
        linked->tags[index].type_index += member->first_type;
        break;
    }
}

static struct wasm_element_segment relocated_elements(struct linker *linker, const struct wasm_member *member,
                                                      struct wasm_element_segment segment)
{
    uint32_t *items = ARENA_ARRAY(linker->arena, uint32_t, segment.count);
    for (uint32_t i = 0; i < segment.count; i++)
        items[i] = segment.has_expressions ? relocated_offset(member, segment.items[i])
                                           : member->indices[WASM_KIND_FUNCTION][segment.items[i]];
    segment.items = items;
    segment.type = relocated_type(member, segment.type);
    segment.position = relocated_offset(member, segment.position);
    if (segment.mode == WASM_SEGMENT_ACTIVE)
        segment.table = member->indices[WASM_KIND_TABLE][segment.table];
    return segment;
}

static struct wasm_data_segment relocated_data(const struct wasm_member *member, struct wasm_data_segment segment)
{
    segment.position = relocated_offset(member, segment.position);
    if (segment.mode == WASM_SEGMENT_ACTIVE)
        segment.memory = member->indices[WASM_KIND_MEMORY][segment.memory];
    return segment;
}

void linker_add_segments(struct linker *linker, const struct wasm_member *member)
{
    const struct wasm_module *own = member->module;
    for (uint32_t i = 0; i < own->element_count; i++)
        linker->linked->elements[member->first_element + i] = relocated_elements(linker, member, own->elements[i]);
    for (uint32_t i = 0; i < own->data_count; i++)
        linker->linked->data[member->first_data + i] = relocated_data(member, own->data[i]);
}

static struct wasm_origin relocated_origin(const struct wasm_member *member, struct wasm_origin origin)
{
    if (origin.kind == WASM_ORIGIN_GLOBAL)
        origin.index = member->indices[WASM_KIND_GLOBAL][origin.index];
    else if (origin.kind == WASM_ORIGIN_FUNCTION)
        origin.index = member->indices[WASM_KIND_FUNCTION][origin.index];
    return origin;
}

void linker_add_allocations(struct linker *linker, const struct wasm_member *member)
{
    for (uint32_t i = 0; i < member->module->allocation_count; i++) {
        struct wasm_allocation allocation = member->module->allocations[i];
        allocation.offset += member->first_offset;
        allocation.type_index += member->first_type;
        for (uint32_t field = 0; field < WASM_TRACKED_FIELDS; field++)
            allocation.fields[field] = relocated_origin(member, allocation.fields[field]);
        linker->linked->allocations[linker->linked->allocation_count++] = allocation;
    }
}
