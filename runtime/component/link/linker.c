#include "runtime/component/link/linker.h"

void bundle_add(struct linker *linker, struct bundle *bundle, struct bytes name, struct item item)
{
    typing_spend(linker->typing, 8 + name.size / 64);
    symbols_add(&bundle->positions, linker->arena, name, bundle->items.count);
    VECTOR_PUSH(linker->arena, &bundle->items, item);
}

/* Validation has seen to it that there is one. */
struct item bundle_get(struct linker *linker, const struct bundle *bundle, struct bytes name)
{
    typing_spend(linker->typing, 1 + name.size / 64);
    return bundle->items.items[symbols_find(&bundle->positions, name)->value];
}

void relocation_add(struct linker *linker, uint32_t *index, enum wasm_kind kind, struct wasm_item item)
{
    *index = linker->relocations.count;
    VECTOR_PUSH(linker->arena, &linker->relocations, {index, kind, item});
}

struct builtin *builtin_add(struct linker *linker, struct canon canon)
{
    /* Each becomes a function of the adapter module. */
    typing_spend(linker->typing, 64);
    struct builtin *builtin = ARENA_NEW(linker->lasting, struct builtin);
    builtin->canon = canon;
    builtin->host.module = "canon";
    builtin->host.name = canon_forms[canon.opcode].name;
    builtin->host.signature = arena_format(linker->lasting, "%s", canon_signature(&canon).text);
    VECTOR_PUSH(linker->arena, &linker->builtins, builtin);
    return builtin;
}

struct resource_definition *define_resource(struct linker *linker, struct type_bindings *bindings,
                                            const struct component_type *type, uint32_t instance)
{
    struct resource_definition *definition = ARENA_NEW(linker->lasting, struct resource_definition);
    definition->instance = instance;
    struct component_type *concrete = arena_copy(linker->lasting, type, sizeof *type);
    concrete->resource = definition;
    concrete->canonical = concrete;
    id_map_put(linker->typing, &bindings->resources, type->abstract->id, concrete);
    return definition;
}

void number_resource(struct linker *linker, const struct resource_definition *resource)
{
    if (resource->number)
        return;
    VECTOR_PUSH(linker->arena, &linker->resources, resource);
    ((struct resource_definition *)resource)->number = linker->resources.count;
}

/* Hash consing: types are equal when they are spelt alike, with each part written as its canonical type. */

static uint8_t *spell_part(uint8_t *at, const struct component_type *part, struct bytes name)
{
    const struct component_type *canonical = part ? part->canonical : NULL;
    at = mempcpy(at, &canonical, sizeof canonical);
    at = name.size ? mempcpy(at, name.data, name.size) : at;
    *at = 0;
    return at + 1;
}

static const struct component_type *find_canonical(struct linker *linker, const struct component_type *type)
{
    size_t size = 2 + (type->count + 1) * (sizeof type + 1);
    for (uint32_t i = 0; i < type->count; i++)
        size += type->members[i].name.size;
    typing_spend(linker->typing, size / 8);
    uint8_t *spelling = arena_alloc(linker->arena, size);
    spelling[0] = type->kind;
    spelling[1] = type->is_async;
    uint8_t *at = spell_part(spelling + 2, type->element, (struct bytes){0});
    for (uint32_t i = 0; i < type->count; i++)
        at = spell_part(at, type->members[i].type, type->members[i].name);

    const struct symbol *known = symbols_find(&linker->spellings, (struct bytes){spelling, size});
    if (known)
        return linker->canonical_types.items[known->value];
    symbols_add(&linker->spellings, linker->arena, (struct bytes){spelling, size}, linker->canonical_types.count);
    VECTOR_PUSH(linker->arena, &linker->canonical_types, type);
    return type;
}

static const struct component_type *make_concrete(struct linker *linker, struct type_bindings *bindings,
                                                  const struct component_type *type)
{
    struct component_type *concrete = arena_copy(linker->lasting, type, sizeof *type);
    if (type->kind == TYPE_RESOURCE) {
        const struct component_type *bound = id_map_get(&bindings->resources, type->abstract->id);
        concrete->resource = bound->resource;
        concrete->canonical = bound->canonical;
        return concrete;
    }
    typing_spend(linker->typing, 2 * type->count);
    struct type_member *members = arena_copy(linker->lasting, type->members, type->count * sizeof *members);
    for (uint32_t i = 0; i < type->count; i++)
        members[i].type = concrete_type(linker, bindings, members[i].type);
    concrete->members = members;
    concrete->element = concrete_type(linker, bindings, type->element);
    concrete->canonical = find_canonical(linker, concrete);
    return concrete;
}

const struct component_type *concrete_type(struct linker *linker, struct type_bindings *bindings,
                                           const struct component_type *type)
{
    if (!type)
        return NULL;
    struct id_map *known = type->traits & HAS_RESOURCES ? &bindings->types : &linker->closed_types;
    const struct component_type *concrete = id_map_get(known, type->id);
    if (!concrete) {
        concrete = make_concrete(linker, bindings, type);
        id_map_put(linker->typing, known, type->id, concrete);
    }
    return concrete;
}
