/* The shapes of a module's objects, and testing a reference's type as compiled casts do. */
#include "runtime/exec/module.h"

uint32_t module_find_allocation(const struct module *module, uint32_t offset)
{
    const struct wasm_module *wasm = module->wasm;
    uint32_t low = 0, high = wasm->allocation_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (module->site_offsets[middle] < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < wasm->allocation_count && module->site_offsets[low] == offset ? low : WASM_NO_INDEX;
}

uint32_t module_shape_at(const struct module *module, uint32_t type_index, uint32_t offset)
{
    const struct type_layout *type = &module->types[type_index];
    uint32_t site = type->folded_count ? module_find_allocation(module, offset) : WASM_NO_INDEX;
    return site == WASM_NO_INDEX ? type->shape : module->site_shapes[site];
}

bool module_shape_has_type(const struct module *module, const struct shape *shape, uint32_t type_index)
{
    const struct type_layout *type = &module->types[type_index];
    return low_address(shape) - type->shape < type->cast_span;
}

static bool object_has_type(const struct module *module, const struct shape *shape, uint32_t heap)
{
    switch (heap) {
    case WASM_HEAP_ANY:
    case WASM_HEAP_EXTERN: return shape->kind != SHAPE_FUNCTION && shape->kind != SHAPE_EXCEPTION;
    case WASM_HEAP_EQ: return shape->kind == SHAPE_STRUCT || shape->kind == SHAPE_ARRAY;
    case WASM_HEAP_STRUCT: return shape->kind == SHAPE_STRUCT;
    case WASM_HEAP_ARRAY: return shape->kind == SHAPE_ARRAY;
    case WASM_HEAP_FUNC: return shape->kind == SHAPE_FUNCTION;
    case WASM_HEAP_EXN: return shape->kind == SHAPE_EXCEPTION;
    default: return wasm_heap_is_defined(heap) && module_shape_has_type(module, shape, heap);
    }
}

bool module_ref_has_type(const struct module *module, gc_ref ref, wasm_type type)
{
    uint32_t heap = wasm_heap_type(type);
    if (ref_is_null(ref))
        return wasm_is_nullable(type);
    if (ref_is_i31(ref))
        return heap == WASM_HEAP_I31 || heap == WASM_HEAP_EQ || heap == WASM_HEAP_ANY || heap == WASM_HEAP_EXTERN;
    return object_has_type(module, object_shape(ref), heap);
}
