/* Folding fields into shapes. An immutable reference field whose operand is known at every allocation, such as a
 * class's vtable, takes no room in objects: its type has a shape for each combination of such values instead.
 * A field is folded in the type that introduces it and in all subtypes, or in none. */
#include "runtime/loader/loader.h"

/* About the allocations of a type and its subtypes. */
struct usage_of_type {
    field_set varying;
    bool in_code; /* If none is, there are few objects, and folding would only add a load to each read. */
};

static field_set known_fields(const struct loader *loader, uint32_t site)
{
    field_set known = loader->known_operands[site];
    for (uint32_t i = 0; i < WASM_TRACKED_FIELDS; i++) {
        struct wasm_origin origin = loader->wasm->allocations[site].fields[i];
        if (origin.kind == WASM_ORIGIN_GLOBAL ? loader->known_globals[origin.index]
                                              : origin.kind != WASM_ORIGIN_UNKNOWN)
            known |= 1 << i;
    }
    return known;
}

static bool is_in_code(const struct wasm_module *wasm, uint32_t offset)
{
    const struct wasm_member *member = wasm_member_at(wasm, offset);
    const struct wasm_module *own = member->module;
    return own->function_count > own->imported_functions &&
           offset - member->first_offset >= own->functions[own->imported_functions].code_offset;
}

static struct usage_of_type *survey_allocations(struct loader *loader)
{
    const struct wasm_module *wasm = loader->wasm;
    struct usage_of_type *usages = ARENA_ARRAY(&loader->scratch, struct usage_of_type, wasm->type_count);
    for (uint32_t site = 0; site < wasm->allocation_count; site++) {
        struct usage_of_type *usage = &usages[wasm->types[wasm->allocations[site].type_index].canonical];
        usage->varying |= ~known_fields(loader, site);
        usage->in_code |= is_in_code(wasm, wasm->allocations[site].offset);
    }
    for (uint32_t i = wasm->type_count; i-- > 0;) {
        uint32_t parent = canonical_supertype(wasm, i);
        if (parent != WASM_NO_INDEX) {
            usages[parent].varying |= usages[i].varying;
            usages[parent].in_code |= usages[i].in_code;
        }
    }
    return usages;
}

static field_set choose_fields(const struct loader *loader, uint32_t index, struct usage_of_type usage)
{
    const struct wasm_defined_type *type = &loader->wasm->types[index];
    uint32_t parent = canonical_supertype(loader->wasm, index);
    field_set folded = parent == WASM_NO_INDEX ? 0 : loader->folded_fields[parent];
    uint32_t inherited = parent == WASM_NO_INDEX ? 0 : loader->wasm->types[parent].field_count;
    for (uint32_t i = inherited; usage.in_code && i < MIN(type->field_count, WASM_TRACKED_FIELDS); i++)
        if (wasm_is_ref(type->fields[i].type) && !type->fields[i].is_mutable && !field_set_has(usage.varying, i) &&
            __builtin_popcount(folded) < SHAPE_FOLDED_FIELDS)
            folded |= 1 << i;
    return folded;
}

/* Sites with equal keys make objects of one shape. */
struct variant_key {
    uint32_t type;
    uint32_t unique_site; /* Plus 1, if an operand is a nested constant, which no other site can have. */
    struct wasm_origin fields[WASM_TRACKED_FIELDS];
};

static uint32_t variant_of(struct loader *loader, struct symbols *variants, uint32_t site)
{
    const struct wasm_allocation *allocation = &loader->wasm->allocations[site];
    struct variant_key key = {.type = loader->wasm->types[allocation->type_index].canonical};
    loader_spend(loader, 1);
    if (!loader->folded_fields[key.type])
        return 0;
    for (uint32_t i = 0; i < WASM_TRACKED_FIELDS; i++) {
        if (!field_set_has(loader->folded_fields[key.type], i))
            continue;
        key.fields[i] = allocation->fields[i];
        if (key.fields[i].kind == WASM_ORIGIN_UNKNOWN)
            key.unique_site = site + 1;
    }
    const struct symbol *found = symbols_find(variants, (struct bytes){(const uint8_t *)&key, sizeof key});
    if (found)
        return found->value;
    struct bytes kept = {arena_copy(&loader->scratch, &key, sizeof key), sizeof key};
    return symbols_add(variants, &loader->scratch, kept, loader->variant_counts[key.type]++)->value;
}

void loader_choose_folding(struct loader *loader)
{
    const struct wasm_module *wasm = loader->wasm;
    loader->folded_fields = ARENA_ARRAY(&loader->scratch, field_set, wasm->type_count);
    loader->variant_counts = ARENA_ARRAY(&loader->scratch, uint32_t, wasm->type_count);
    loader->site_variants = ARENA_ARRAY(&loader->scratch, uint32_t, wasm->allocation_count);
    const struct usage_of_type *usages = survey_allocations(loader);
    for (uint32_t i = 0; i < wasm->type_count; i++)
        if (wasm->types[i].canonical == i && wasm->types[i].form == WASM_FORM_STRUCT)
            loader->folded_fields[i] = choose_fields(loader, i, usages[i]);
    struct symbols variants = {0};
    for (uint32_t site = 0; site < wasm->allocation_count; site++)
        loader->site_variants[site] = variant_of(loader, &variants, site);
}

/* The evaluator has filled in those that come from nested constants, and null is there from the start. */
static void fill_shape(const struct module *module, const struct wasm_allocation *allocation, uint32_t shape)
{
    const struct field_layout *places = module->types[allocation->type_index].fields;
    uint32_t count = MIN(module->wasm->types[allocation->type_index].field_count, WASM_TRACKED_FIELDS);
    for (uint32_t i = 0; i < count; i++) {
        struct wasm_origin origin = allocation->fields[i];
        uint32_t *slot = low_pointer(shape + places[i].offset);
        if (places[i].folded && origin.kind == WASM_ORIGIN_GLOBAL)
            *slot = module->globals[origin.index].constant[0];
        else if (places[i].folded && origin.kind == WASM_ORIGIN_FUNCTION)
            *slot = low_address(&module->functions[origin.index]);
    }
}

void loader_fill_folded_values(struct loader *loader)
{
    struct module *module = loader->module;
    for (uint32_t site = 0; site < loader->wasm->allocation_count; site++)
        fill_shape(module, &loader->wasm->allocations[site], module->site_shapes[site]);
}
