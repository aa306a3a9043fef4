#include "runtime/wasm/types.h"

#include "runtime/wasm/module.h"

#include <stdio.h>

static const struct {
    const char *name, *reference_name;
    uint32_t top;
} abstract_types[WASM_HEAP_END - WASM_HEAP_BOTTOM] = {{"bot", "(ref null bot)", WASM_HEAP_BOTTOM},
#define X(name, byte, text, reference, top) {text, reference, WASM_HEAP_##top},
                                                      ABSTRACT_HEAP_TYPES(X)
#undef X
};

/* The least abstract type above a defined one. */
static uint32_t abstract_type_of(const struct wasm_module *module, uint32_t heap)
{
    static const uint32_t by_form[] = {
        [WASM_FORM_FUNCTION] = WASM_HEAP_FUNC,
        [WASM_FORM_STRUCT] = WASM_HEAP_STRUCT,
        [WASM_FORM_ARRAY] = WASM_HEAP_ARRAY,
    };
    return wasm_heap_is_defined(heap) ? by_form[module->types[heap].form] : heap;
}

uint32_t wasm_heap_top(const struct wasm_module *module, uint32_t heap)
{
    return abstract_types[abstract_type_of(module, heap) - WASM_HEAP_BOTTOM].top;
}

static bool is_declared_below(const struct wasm_module *module, uint32_t index, uint32_t supertype)
{
    const struct wasm_defined_type *type = &module->types[index], *above = &module->types[supertype];
    while (type->depth > above->depth)
        type = &module->types[type->supertype];
    return type->canonical == above->canonical;
}

bool wasm_heap_is_subtype(const struct wasm_module *module, uint32_t heap, uint32_t supertype)
{
    if (heap == supertype || heap == WASM_HEAP_BOTTOM)
        return true;
    if (wasm_heap_is_empty(heap))
        return wasm_heap_top(module, heap) == wasm_heap_top(module, supertype);
    if (wasm_heap_is_defined(supertype))
        return wasm_heap_is_defined(heap) && is_declared_below(module, heap, supertype);
    heap = abstract_type_of(module, heap);
    if (supertype == WASM_HEAP_EQ)
        return heap == WASM_HEAP_I31 || heap == WASM_HEAP_STRUCT || heap == WASM_HEAP_ARRAY;
    return supertype == heap || supertype == wasm_heap_top(module, heap);
}

bool wasm_is_subtype(const struct wasm_module *module, wasm_type type, wasm_type supertype)
{
    if (type == supertype || type == WASM_BOTTOM)
        return true;
    return wasm_is_ref(type) && wasm_is_ref(supertype) && (wasm_is_nullable(supertype) || !wasm_is_nullable(type)) &&
           wasm_heap_is_subtype(module, wasm_heap_type(type), wasm_heap_type(supertype));
}

struct wasm_type_name wasm_type_name(wasm_type type)
{
    static const char *const numbers[] = {
        [WASM_BOTTOM] = "bot", [WASM_I32] = "i32",   [WASM_I64] = "i64", [WASM_F32] = "f32",
        [WASM_F64] = "f64",    [WASM_V128] = "v128", [WASM_I8] = "i8",   [WASM_I16] = "i16",
    };
    struct wasm_type_name name;
    uint32_t heap = wasm_heap_type(type);
    if (!wasm_is_ref(type))
        snprintf(name.text, sizeof name.text, "%s", numbers[type]);
    else if (wasm_heap_is_defined(heap))
        snprintf(name.text, sizeof name.text, "(ref %s%u)", wasm_is_nullable(type) ? "null " : "", heap);
    else if (wasm_is_nullable(type))
        snprintf(name.text, sizeof name.text, "%s", abstract_types[heap - WASM_HEAP_BOTTOM].reference_name);
    else
        snprintf(name.text, sizeof name.text, "(ref %s)", abstract_types[heap - WASM_HEAP_BOTTOM].name);
    return name;
}
