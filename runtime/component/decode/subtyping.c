#include "runtime/component/decode/subtyping.h"

#include "runtime/component/decode/core_types.h"
#include "runtime/component/decode/substitution.h"

bool members_match(struct typing *typing, const struct component_type *actual, const struct component_type *expected,
                   const char *role, struct fault *why)
{
    for (uint32_t i = 0; i < expected->count; i++) {
        const struct type_member *wanted = &expected->members[i], *given = type_find_member(actual, wanted->name);
        typing_spend(typing, wanted->name.size / 64);
        if (!given)
            return fault_set(why, FAULT_INVALID, "the %s \"%s\" is missing", role, wasm_printable(wanted->name).text);
        if (given->sort != wanted->sort)
            fault_set(why, FAULT_INVALID, "expected %s, but found %s", sort_name(wanted->sort), sort_name(given->sort));
        else if (type_matches(typing, wanted->sort, given->type, wanted->type, why))
            continue;
        return fault_prefix(why, "in the %s \"%s\": ", role, wasm_printable(wanted->name).text);
    }
    return true;
}

/* The resources that `expected` binds stand for whatever `actual` has in their place. */
static bool instance_type_matches(struct typing *typing, const struct component_type *actual,
                                  const struct component_type *expected, struct fault *why)
{
    struct substitution exports = {.typing = typing};
    substitution_infer(&exports, expected->declarations, expected, actual);
    return members_match(typing, actual, substitute(&exports, expected), "export", why);
}

static bool component_matches(struct typing *typing, const struct component_type *actual,
                              const struct component_type *expected, struct fault *why)
{
    struct substitution imports = {.typing = typing};
    substitution_infer(&imports, actual->declarations, actual, expected);
    actual = substitute(&imports, actual);
    return members_match(typing, expected, actual, "import", why) &&
           instance_type_matches(typing, actual->element, expected->element, why);
}

static bool parts_are_equal(struct typing *typing, const struct component_type *actual,
                            const struct component_type *expected, struct fault *why)
{
    if (actual && expected)
        return type_matches(typing, SORT_TYPE, actual, expected, why);
    return actual == expected || fault_set(why, FAULT_INVALID, "expected %s, but found %s",
                                           expected ? type_kind_name(expected->kind) : "nothing",
                                           actual ? type_kind_name(actual->kind) : "nothing");
}

static bool structures_are_equal(struct typing *typing, const struct component_type *actual,
                                 const struct component_type *expected, struct fault *why)
{
    const char *kind = type_kind_name(expected->kind);
    const char *role = expected->kind == TYPE_FUNCTION ? "parameter" : type_has_cases(expected) ? "case" : "field";
    if (actual->is_async != expected->is_async)
        return fault_set(why, FAULT_INVALID, "expected a function that is %sasync", expected->is_async ? "" : "not ");
    if (actual->count != expected->count)
        return fault_set(why, FAULT_INVALID, "expected %s with %u %ss, but found %u", kind, expected->count, role,
                         actual->count);
    for (uint32_t i = 0; i < expected->count; i++) {
        const struct type_member *given = &actual->members[i], *wanted = &expected->members[i];
        typing_spend(typing, 1 + wanted->name.size / 64);
        if (!bytes_equal(given->name, wanted->name))
            return fault_set(why, FAULT_INVALID, "expected the %s \"%s\", but found \"%s\"", role,
                             wasm_printable(wanted->name).text, wasm_printable(given->name).text);
        if (!parts_are_equal(typing, given->type, wanted->type, why))
            return wanted->name.size ? fault_prefix(why, "in the %s \"%s\": ", role, wasm_printable(wanted->name).text)
                                     : fault_prefix(why, "in %s %u: ", role, i);
    }
    return parts_are_equal(typing, actual->element, expected->element, why) ||
           fault_prefix(why, "in the %s: ", expected->kind == TYPE_FUNCTION ? "result" : kind);
}

bool type_matches(struct typing *typing, enum sort sort, const struct component_type *actual,
                  const struct component_type *expected, struct fault *why)
{
    typing_spend(typing, 1);
    if (actual == expected)
        return true;
    if (actual->kind != expected->kind)
        return fault_set(why, FAULT_INVALID, "expected %s, but found %s", type_kind_name(expected->kind),
                         type_kind_name(actual->kind));
    switch (expected->kind) {
    case TYPE_RESOURCE:
        return actual->abstract == expected->abstract ||
               fault_set(why, FAULT_INVALID, "the resource types are not the same");
    case TYPE_INSTANCE:
        if (sort == SORT_INSTANCE)
            return members_match(typing, actual, expected, "export", why);
        return instance_type_matches(typing, actual, expected, why) &&
               instance_type_matches(typing, expected, actual, why);
    case TYPE_COMPONENT:
        return component_matches(typing, actual, expected, why) &&
               (sort == SORT_COMPONENT || component_matches(typing, expected, actual, why));
    case TYPE_CORE_MODULE:
        return members_match(typing, expected, actual, "import", why) &&
               members_match(typing, actual->element, expected->element, "export", why);
    case TYPE_CORE_ITEM: return core_type_matches(typing, actual->core, expected->core, why);
    default: return structures_are_equal(typing, actual, expected, why);
    }
}
