#include "runtime/component/decode/visibility.h"

/* The handle type that ties the function to its resource, or NULL. */
static const struct component_type *subject_of(const struct component_type *function, enum name_kind kind)
{
    if (kind == NAME_METHOD) {
        bool has_self = function->count > 0 && bytes_equal(function->members[0].name, bytes_of_string("self"));
        return has_self && function->members[0].type->kind == TYPE_BORROW ? function->members[0].type : NULL;
    }
    const struct component_type *result = function->element;
    if (result && result->kind == TYPE_RESULT)
        result = result->members[0].type;
    return result && result->kind == TYPE_OWN ? result : NULL;
}

static const char *find_defect(const struct externs *externs, struct extern_name name, struct type_member item)
{
    if (item.sort != SORT_FUNCTION)
        return "is not a function";
    const struct symbol *position = symbols_find(&externs->declarations->positions, name.resource);
    const struct component_type *resource = position ? externs->members.items[position->value].type : NULL;
    if (resource && !id_map_get(&externs->resource_names, resource->id))
        resource = NULL;
    if (name.kind == NAME_STATIC)
        return resource ? NULL : "names no resource that is known here";
    const struct component_type *subject = subject_of(item.type, name.kind);
    if (!subject)
        return name.kind == NAME_METHOD ? "must have a first parameter \"self\" that is a borrow"
                                        : "must return an own, or a result of one";
    return resource == subject->element ? NULL : "does not use the resource of that name";
}

void check_annotated_name(struct decoder *decoder, const struct externs *externs, struct extern_name name,
                          struct type_member item)
{
    const char *defect = name.resource.data ? find_defect(externs, name, item) : NULL;
    if (defect)
        DECODER_INVALID(decoder, "\"%s\" %s", wasm_printable(item.name).text, defect);
}

static bool parts_are_visible(struct typing *typing, const struct id_map *visible, const struct component_type *type);

static bool is_visible(struct typing *typing, const struct id_map *visible, const struct component_type *type)
{
    if (!type || !(type->traits & HAS_NOMINAL_TYPES))
        return true;
    return type_is_nominal(type) ? id_map_get(visible, type->id) != NULL : parts_are_visible(typing, visible, type);
}

static bool parts_are_visible(struct typing *typing, const struct id_map *visible, const struct component_type *type)
{
    /* A component type has been checked against its own imports and exports. */
    if (type->kind == TYPE_COMPONENT || !(type->traits & HAS_NOMINAL_TYPES))
        return true;
    typing_spend(typing, 1 + type->count);
    for (uint32_t i = 0; i < type->count; i++)
        if (!(type->kind == TYPE_INSTANCE ? parts_are_visible : is_visible)(typing, visible, type->members[i].type))
            return false;
    return is_visible(typing, visible, type->element);
}

static bool introduce(struct decoder *decoder, struct externs *externs, struct type_member item)
{
    typing_spend(decoder->typing, 1);
    if (item.sort == SORT_INSTANCE) {
        for (uint32_t i = 0; i < item.type->count; i++)
            if (!introduce(decoder, externs, item.type->members[i]))
                return false;
        return true;
    }
    if (!parts_are_visible(decoder->typing, &externs->visible_types, item.type))
        return false;
    if (item.sort == SORT_TYPE) {
        id_map_put(decoder->typing, &externs->visible_types, item.type->id, item.type);
        id_map_put(decoder->typing, &decoder->scope->exports.visible_types, item.type->id, item.type);
    }
    return true;
}

void check_visibility(struct decoder *decoder, struct externs *externs, struct type_member item)
{
    if (item.type->kind == TYPE_RESOURCE)
        id_map_put(decoder->typing, &externs->resource_names, item.type->id, item.type);
    /* An instance type is checked where it is used. */
    if (decoder->scope->kind == SCOPE_INSTANCE_TYPE || introduce(decoder, externs, item))
        return;
    bool is_import = externs == &decoder->scope->imports;
    DECODER_INVALID(decoder, "the %s \"%s\" uses a resource, record, variant, enum or flags type that is not %s",
                    is_import ? "import" : "export", wasm_printable(item.name).text,
                    is_import ? "imported" : "imported or exported");
}
