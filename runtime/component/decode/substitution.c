#include "runtime/component/decode/substitution.h"

void substitution_infer(struct substitution *substitution, const struct declarations *binder,
                        const struct component_type *expected, const struct component_type *actual)
{
    struct typing *typing = substitution->typing;
    for (uint32_t i = 0; i < expected->count; i++) {
        const struct type_member *wanted = &expected->members[i], *given = type_find_member(actual, wanted->name);
        typing_spend(typing, 1 + wanted->name.size / 64);
        if (!given || given->sort != wanted->sort || given->type->kind != wanted->type->kind)
            continue;
        if (wanted->sort == SORT_INSTANCE)
            substitution_infer(substitution, binder, wanted->type, given->type);
        if (wanted->sort == SORT_TYPE && substitution->replaces_names && type_is_nominal(wanted->type))
            id_map_put(typing, &substitution->types, wanted->type->id, given->type);
        if (wanted->type->kind == TYPE_RESOURCE && wanted->type->abstract->binder == binder)
            id_map_put(typing, &substitution->resources, wanted->type->abstract->id, given->type->abstract);
    }
}

static const struct component_type *substitute_resource(struct substitution *substitution,
                                                        const struct component_type *type)
{
    struct typing *typing = substitution->typing;
    struct component_type model = *type;
    model.abstract = id_map_get(&substitution->resources, type->abstract->id);
    if (!model.abstract && type->abstract->binder == substitution->generalized) {
        model.abstract = resource_make(typing, substitution->binder);
        id_map_put(typing, &substitution->resources, type->abstract->id, model.abstract);
    }
    return model.abstract ? type_make(typing, model, NULL) : type;
}

static const struct component_type *substitute_parts(struct substitution *substitution,
                                                     const struct component_type *type)
{
    struct typing *typing = substitution->typing;
    struct component_type model = *type;
    typing_spend(typing, type->count);
    struct type_member *members = arena_copy(typing->arena, type->members, type->count * sizeof *members);
    bool has_changed = false;
    for (uint32_t i = 0; i < type->count; i++) {
        members[i].type = substitute(substitution, members[i].type);
        has_changed |= members[i].type != type->members[i].type;
    }
    model.element = substitute(substitution, type->element);
    return has_changed || model.element != type->element ? type_make(typing, model, members) : type;
}

const struct component_type *substitute(struct substitution *substitution, const struct component_type *type)
{
    if (!type || !(type->traits & (substitution->replaces_names ? HAS_NOMINAL_TYPES : HAS_RESOURCES)))
        return type;
    const struct component_type *result = id_map_get(&substitution->types, type->id);
    if (result)
        return result;
    result =
        type->kind == TYPE_RESOURCE ? substitute_resource(substitution, type) : substitute_parts(substitution, type);
    id_map_put(substitution->typing, &substitution->types, type->id, result);
    return result;
}

const struct component_type *type_with_fresh_resources(struct typing *typing, const struct component_type *instance,
                                                       const struct declarations *binder)
{
    struct substitution fresh = {.typing = typing, .generalized = instance->declarations, .binder = binder};
    return substitute(&fresh, instance);
}

struct binders {
    const struct declarations *innermost;
    const struct binders *outer;
};

static bool has_free_resources(struct typing *typing, const struct component_type *type, const struct binders *binders)
{
    typing_spend(typing, 1);
    if (!type || !(type->traits & HAS_RESOURCES))
        return false;
    if (type->kind == TYPE_RESOURCE) {
        while (binders && binders->innermost != type->abstract->binder)
            binders = binders->outer;
        return !binders;
    }
    struct binders inner = {type->declarations, binders};
    for (uint32_t i = 0; i < type->count; i++)
        if (has_free_resources(typing, type->members[i].type, &inner))
            return true;
    return has_free_resources(typing, type->element, &inner);
}

bool type_has_free_resources(struct typing *typing, const struct component_type *type)
{
    return has_free_resources(typing, type, NULL);
}

bool type_has_resources_of(struct typing *typing, const struct component_type *type, const struct declarations *binder)
{
    if (!type || !(type->traits & HAS_RESOURCES))
        return false;
    if (type->kind == TYPE_RESOURCE)
        return type->abstract->binder == binder;
    typing_spend(typing, 1 + type->count);
    for (uint32_t i = 0; i < type->count; i++)
        if (type_has_resources_of(typing, type->members[i].type, binder))
            return true;
    return type_has_resources_of(typing, type->element, binder);
}
