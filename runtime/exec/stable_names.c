#include "runtime/exec/stable_names.h"

#include "runtime/heap/stamp.h"

/* In the spaces where each member's items lie together. `member` may be one past the last. */
static uint32_t first_index(const struct module *module, unsigned space, uint32_t member)
{
    const struct wasm_module *wasm = module->wasm;
    bool is_end = member == wasm->member_count;
    switch (space) {
    case NAMES_OF_TYPES: return is_end ? wasm->type_count : wasm->members[member].first_type;
    case NAMES_OF_ELEMENTS: return is_end ? wasm->element_count : wasm->members[member].first_element;
    case NAMES_OF_DATA: return is_end ? wasm->data_count : wasm->members[member].first_data;
    default: return module->names->first_constants[member];
    }
}

struct stable_name stable_name_of(const struct module *module, unsigned space, uint32_t index)
{
    if (!wasm_is_group(module->wasm))
        return (struct stable_name){0, index};
    if (space < WASM_KIND_COUNT)
        return module->names->items[space][index];
    uint32_t low = 0, high = module->wasm->member_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(first_index(module, space, middle) <= index ? &low : &high) = middle;
    }
    return (struct stable_name){low, index - first_index(module, space, low)};
}

uint32_t stable_name_find(const struct module *module, unsigned space, struct stable_name name)
{
    if (name.member >= module->wasm->member_count)
        return WASM_NO_INDEX;
    if (module->component && name.member == 0)
        return space == WASM_KIND_FUNCTION && name.index < module->canon_count ? module->canon_functions[name.index]
                                                                               : WASM_NO_INDEX;
    if (space >= WASM_KIND_COUNT) {
        uint32_t first = first_index(module, space, name.member), end = first_index(module, space, name.member + 1);
        return name.index < end - first ? first + name.index : WASM_NO_INDEX;
    }
    const struct wasm_member *member = &module->wasm->members[name.member];
    if (name.index >= wasm_item_count(member->module, space))
        return WASM_NO_INDEX;
    return wasm_is_group(module->wasm) ? member->indices[space][name.index] : name.index;
}

struct stable_name stable_name_of_static(const struct module *module, gc_ref object)
{
    if (object_shape(object)->kind == SHAPE_FUNCTION)
        return stable_name_of(module, WASM_KIND_FUNCTION, ((const struct function *)object_at(object, 0))->index);
    return stable_name_of(module, NAMES_OF_CONSTANTS, stamp_id(object));
}
