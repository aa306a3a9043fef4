#include "runtime/component/decode/core_types.h"

#include "runtime/component/canon.h"

void core_types_register(struct typing *typing, const struct wasm_module *module, uint32_t start, uint32_t *ids)
{
    struct wasm_module *known = &typing->core_types;
    wasm_register_group(&typing->registry, typing->arena, module, start, ids);
    if (ids[start] < known->type_count)
        return;
    if (typing->registry.type_count > WASM_MAX_TYPES)
        arena_fail(typing->arena, FAULT_INVALID, "the component has more than the limit of %d core types",
                   WASM_MAX_TYPES);
    if (typing->registry.type_count > typing->core_type_capacity)
        known->types = vector_grow(typing->arena, known->types, &typing->core_type_capacity,
                                   typing->registry.type_count, sizeof *known->types);
    /* Subtyping needs no more than this, and the signature is only for messages. */
    for (uint32_t index = start; known->type_count < typing->registry.type_count; index++) {
        const struct wasm_defined_type *type = &module->types[index];
        known->types[known->type_count++] = (struct wasm_defined_type){
            .form = type->form,
            .depth = type->depth,
            .supertype = type->depth ? ids[type->supertype] : WASM_NO_INDEX,
            .canonical = ids[index],
            .signature = type->signature,
        };
    }
}

const struct component_type *core_item_type(struct typing *typing, struct core_type model, const uint32_t *ids)
{
    if (wasm_is_ref(model.type) && wasm_heap_is_defined(wasm_heap_type(model.type)))
        model.type = WASM_REF(ids[wasm_heap_type(model.type)], wasm_is_nullable(model.type));
    const struct core_type *core = arena_copy(typing->arena, &model, sizeof model);
    return type_make(typing, (struct component_type){.kind = TYPE_CORE_ITEM, .core = core}, NULL);
}

static const wasm_type *types_of_letters(struct arena *arena, const char *letters, uint32_t count)
{
    wasm_type *types = ARENA_ARRAY(arena, wasm_type, count);
    for (uint32_t i = 0; i < count; i++)
        types[i] = letters[i] == 'i'   ? WASM_I32
                   : letters[i] == 'I' ? WASM_I64
                   : letters[i] == 'f' ? WASM_F32
                                       : WASM_F64;
    return types;
}

const struct component_type *core_function_type(struct typing *typing, const char *signature)
{
    const char *results = strchr(signature, ':') + 1;
    uint32_t parameter_count = results - 1 - signature, result_count = strlen(results), id;
    struct wasm_defined_type type = {
        .form = WASM_FORM_FUNCTION,
        .is_final = true,
        .supertype = WASM_NO_INDEX,
        .group_size = 1,
        .signature = {parameter_count, result_count, types_of_letters(typing->arena, signature, parameter_count),
                      types_of_letters(typing->arena, results, result_count)},
    };
    core_types_register(typing, &(struct wasm_module){.type_count = 1, .types = &type}, 0, &id);
    return core_item_type(typing, (struct core_type){.kind = WASM_KIND_FUNCTION, .type = WASM_REF(0, false)}, &id);
}

static void prefix_types(struct fault *why, const wasm_type *types, uint32_t count)
{
    fault_prefix(why, ")");
    for (uint32_t i = MIN(count, MAX_FLAT_PARAMETERS + 1); i-- > 0;)
        fault_prefix(why, "%s%s", i ? ", " : "", wasm_type_name(types[i]).text);
    fault_prefix(why, "(");
}

static void prefix_type(const struct typing *typing, const struct core_type *type, struct fault *why)
{
    if (type->kind != WASM_KIND_FUNCTION && type->kind != WASM_KIND_TAG) {
        fault_prefix(why, "%s%s", type->is_mutable ? "mutable " : "", wasm_type_name(type->type).text);
        return;
    }
    const struct wasm_signature *signature = &typing->core_types.types[wasm_heap_type(type->type)].signature;
    prefix_types(why, signature->results, signature->result_count);
    fault_prefix(why, " -> ");
    prefix_types(why, signature->parameters, signature->parameter_count);
}

static bool limits_match(struct wasm_limits actual, struct wasm_limits expected)
{
    return actual.is_shared == expected.is_shared && actual.minimum >= expected.minimum &&
           (!expected.has_maximum || (actual.has_maximum && actual.maximum <= expected.maximum));
}

bool core_type_matches(const struct typing *typing, const struct core_type *actual, const struct core_type *expected,
                       struct fault *why)
{
    if (actual->limits.is_64 != expected->limits.is_64)
        return fault_set(why, FAULT_INVALID, "the %s has another address type", wasm_kind_name(actual->kind));
    if (!limits_match(actual->limits, expected->limits))
        return fault_set(why, FAULT_INVALID, "the %s has other limits", wasm_kind_name(actual->kind));
    bool is_covariant = actual->kind == WASM_KIND_FUNCTION || (actual->kind == WASM_KIND_GLOBAL && !actual->is_mutable);
    if (actual->is_mutable == expected->is_mutable &&
        (is_covariant ? wasm_is_subtype(&typing->core_types, actual->type, expected->type)
                      : actual->type == expected->type))
        return true;
    fault_set(why, FAULT_INVALID, "%s", "");
    prefix_type(typing, actual, why);
    fault_prefix(why, ", but found ");
    prefix_type(typing, expected, why);
    return fault_prefix(why, "expected a %s of type ", wasm_kind_name(expected->kind));
}
