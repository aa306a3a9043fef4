/* Testing the type of a reference, as compiled casts do. */
#include "runtime/exec/module.h"

bool module_shape_has_type(const struct module *module, const struct shape *shape, uint32_t type_index)
{
    const struct type_layout *type = &module->types[type_index];
    if (!module->linked)
        return low_address(shape) - type->shape < type->cast_span;
    const uint32_t *supertypes = low_pointer(shape->supertypes);
    return supertypes && shape->depth >= type->depth && supertypes[type->depth] == type->shape;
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
