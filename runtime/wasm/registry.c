/* Two recursion groups are equivalent when they are spelt alike, with each reference written as a position within
 * the group or as the id of a type outside it. */
#include "runtime/wasm/registry.h"

struct speller {
    struct wasm_registry *registry;
    struct arena *arena;
    const uint32_t *ids;
    uint32_t group_start;
};

static void spell(struct speller *speller, uint32_t word)
{
    VECTOR_PUSH(speller->arena, &speller->registry->spelling, word);
}

static void spell_index(struct speller *speller, uint32_t index)
{
    if (index == WASM_NO_INDEX)
        spell(speller, index);
    else if (index >= speller->group_start)
        spell(speller, (index - speller->group_start) << 1 | 1);
    else
        spell(speller, speller->ids[index] << 1);
}

static void spell_type(struct speller *speller, wasm_type type)
{
    if (wasm_is_ref(type) && wasm_heap_is_defined(wasm_heap_type(type))) {
        spell(speller, WASM_REF(0, wasm_is_nullable(type)));
        spell_index(speller, wasm_heap_type(type));
    } else {
        spell(speller, type);
    }
}

static void spell_types(struct speller *speller, const wasm_type *types, uint32_t count)
{
    spell(speller, count);
    for (uint32_t i = 0; i < count; i++)
        spell_type(speller, types[i]);
}

static void spell_definition(struct speller *speller, const struct wasm_defined_type *type)
{
    spell(speller, type->field_count << 3 | type->form << 1 | type->is_final);
    spell_index(speller, type->supertype);
    for (uint32_t i = 0; i < type->field_count; i++) {
        spell(speller, type->fields[i].is_mutable);
        spell_type(speller, type->fields[i].type);
    }
    if (type->form == WASM_FORM_FUNCTION) {
        spell_types(speller, type->signature.parameters, type->signature.parameter_count);
        spell_types(speller, type->signature.results, type->signature.result_count);
    }
}

/* Returns the id of the group's first type. */
static uint32_t register_group(struct speller *speller, const struct wasm_defined_type *group)
{
    struct wasm_registry *registry = speller->registry;
    registry->spelling.count = 0;
    for (uint32_t i = 0; i < group->group_size; i++)
        spell_definition(speller, &group[i]);

    struct bytes key = {(const uint8_t *)registry->spelling.items, registry->spelling.count * sizeof(uint32_t)};
    const struct symbol *known = symbols_find(&registry->groups, key);
    if (known)
        return known->value;
    key.data = arena_copy(speller->arena, key.data, key.size);
    uint32_t id = symbols_add(&registry->groups, speller->arena, key, registry->type_count)->value;
    registry->type_count += group->group_size;
    return id;
}

void wasm_register_group(struct wasm_registry *registry, struct arena *arena, const struct wasm_module *module,
                         uint32_t start, uint32_t *ids)
{
    struct speller speller = {registry, arena, ids, start};
    uint32_t id = register_group(&speller, &module->types[start]);
    for (uint32_t i = 0; i < module->types[start].group_size; i++)
        ids[start + i] = id + i;
}

void wasm_register_types(struct wasm_registry *registry, struct arena *arena, const struct wasm_module *module,
                         uint32_t *ids)
{
    for (uint32_t start = 0; start < module->type_count; start += module->types[start].group_size)
        wasm_register_group(registry, arena, module, start, ids);
}

void wasm_find_canonical_types(struct wasm_module *module, struct arena *scratch)
{
    struct wasm_registry registry = {0};
    uint32_t *ids = ARENA_ARRAY(scratch, uint32_t, module->type_count);
    wasm_register_types(&registry, scratch, module, ids);
    uint32_t *first_with_id = ARENA_ARRAY(scratch, uint32_t, registry.type_count);
    for (uint32_t i = module->type_count; i-- > 0;)
        first_with_id[ids[i]] = i;
    for (uint32_t i = 0; i < module->type_count; i++)
        module->types[i].canonical = first_with_id[ids[i]];
}
