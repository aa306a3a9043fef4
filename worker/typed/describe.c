#include "worker/typed/describe.h"

#include "runtime/wasm/names.h"
#include "runtime/wasm/symbols.h"
#include "worker/typed/exports.h"
#include "worker/typed/wit.h"

struct description {
    struct inspection *inspection;
    VECTOR(Tenure__V1__External *) externals;
    struct symbols seen; /* The addresses of the types that have been searched, and the text of those listed. */
};

static void add_external(struct description *description, const char *kind, char *name, const char *type)
{
    struct arena *arena = &description->inspection->arena;
    inspection_poll(description->inspection);
    Tenure__V1__External *external = message_new(arena, &tenure__v1__external__descriptor);
    external->kind = (char *)kind;
    external->name = name;
    external->type = arena_format(arena, "%s", type);
    VECTOR_PUSH(arena, &description->externals, external);
}

static bool is_new(struct description *description, struct bytes key)
{
    struct arena *arena = &description->inspection->arena;
    if (symbols_find(&description->seen, key))
        return false;
    symbols_add(&description->seen, arena, (struct bytes){arena_copy(arena, key.data, key.size), key.size}, 0);
    return true;
}

static void add_named_types(struct description *description, const struct component_type *type)
{
    if (!type || !(type->traits & HAS_NOMINAL_TYPES))
        return;
    uintptr_t address = (uintptr_t)type;
    if (!is_new(description, (struct bytes){(const uint8_t *)&address, sizeof address}))
        return;
    add_named_types(description, type->element);
    for (uint32_t i = 0; i < type->count; i++)
        add_named_types(description, type->members[i].type);
    if (!type_is_nominal(type) || type->name.size == 0)
        return;
    /* A type that is passed on through several interfaces has a copy in each. */
    struct arena *arena = &description->inspection->arena;
    char *name = names_copy(arena, type->name);
    struct wit_text definition = wit_definition(type);
    if (is_new(description, bytes_of_string(arena_format(arena, "%s = %s", name, definition.text))))
        add_external(description, "type", name, definition.text);
}

void describe_component(struct inspection *inspection, const struct component *component,
                        Tenure__V1__ModuleDetails *details)
{
    struct description imports = {inspection}, exports = {inspection};
    uint32_t count;
    const struct bytes *names = component_imports(component, &count);
    for (uint32_t i = 0; i < count; i++)
        add_external(&imports, "interface", names_copy(&inspection->arena, names[i]), "");
    const struct component_export *functions = component_exports(component, &count);
    for (uint32_t i = 0; i < count; i++)
        add_external(&exports, "func", export_full_name(&inspection->arena, &functions[i]),
                     wit_type(functions[i].type).text);
    for (uint32_t i = 0; i < count; i++)
        add_named_types(&exports, functions[i].type);
    details->imports = imports.externals.items;
    details->n_imports = imports.externals.count;
    details->exports = exports.externals.items;
    details->n_exports = exports.externals.count;
}
