#include "runtime/exec/rope.h"

#include "runtime/exec/module.h"

struct rope_layout {
    const struct field_layout *left, *characters, *length;
};

static bool is_text_array(const struct wasm_defined_type *type)
{
    return type->form == WASM_FORM_ARRAY && type->fields[0].type == WASM_I16;
}

/* The part of the layout that a field would be, or NULL. */
static const struct field_layout **role_of(const struct wasm_module *wasm, const struct wasm_defined_type *type,
                                           wasm_type field, struct rope_layout *layout)
{
    if (!wasm_is_ref(field) || !wasm_heap_is_defined(wasm_heap_type(field)))
        return NULL;
    const struct wasm_defined_type *target = &wasm->types[wasm_heap_type(field)];
    if (target->canonical == type->canonical)
        return &layout->left;
    return is_text_array(target) ? &layout->characters : NULL;
}

/* Finds all but the length, which only the values can tell from a hash. */
static bool match_type(const struct module *module, uint32_t type_index, struct rope_layout *layout)
{
    const struct wasm_defined_type *type = &module->wasm->types[type_index];
    for (uint32_t i = 0; i < type->field_count; i++) {
        struct wasm_field field = type->fields[i];
        if (field.type == WASM_I32 || (wasm_is_ref(field.type) && !field.is_mutable))
            continue;
        const struct field_layout **role = role_of(module->wasm, type, field.type, layout);
        if (!role || *role)
            return false;
        *role = &module->types[type_index].fields[i];
    }
    return layout->left && layout->characters;
}

static gc_ref reference_at(gc_ref node, const struct field_layout *field)
{
    return *(const gc_ref *)field_at(node, *field);
}

static uint32_t length_of(gc_ref node, const struct rope_layout *layout)
{
    return *(const uint32_t *)field_at(node, *layout->length);
}

/* Goes from the last piece to the first. False if the lengths do not add up. */
static bool flatten(gc_ref node, const struct rope_layout *layout, uint16_t *units, size_t capacity, uint32_t *fuel)
{
    uint32_t end = length_of(node, layout);
    for (; !ref_is_null(node); node = reference_at(node, layout->left)) {
        gc_ref piece = reference_at(node, layout->characters);
        if (*fuel == 0 || length_of(node, layout) != end || ref_is_null(piece) || array_length(piece) > end)
            return false;
        --*fuel;
        uint32_t start = end - array_length(piece);
        if (start < capacity)
            memcpy(units + start, array_data(piece), (MIN(end, capacity) - start) * sizeof *units);
        end = start;
    }
    return end == 0;
}

bool rope_read(gc_ref object, uint16_t *units, size_t capacity, size_t *count, uint32_t *fuel)
{
    const struct shape *shape = object_shape(object);
    const struct module *module = shape->owner;
    const struct wasm_defined_type *type = &module->wasm->types[shape->type_index];
    struct rope_layout layout = {0};
    if (!match_type(module, shape->type_index, &layout))
        return false;
    for (uint32_t i = 0; i < type->field_count; i++) {
        layout.length = &module->types[shape->type_index].fields[i];
        if (type->fields[i].type == WASM_I32 && flatten(object, &layout, units, capacity, fuel)) {
            *count = MIN(length_of(object, &layout), capacity);
            return true;
        }
    }
    return false;
}
