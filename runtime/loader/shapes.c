/* Laying out objects, and making the shapes of a module's types and tags. */
#include "runtime/exec/runtime.h"
#include "runtime/heap/stamp.h"
#include "runtime/loader/loader.h"

enum { SHORT_MAP_SIZE = 64 * sizeof(gc_ref) };

/* Places fields in order, each in the first gap that alignment has left for it. The place of a field depends only on
 * those before it, so a subtype's layout extends its supertype's. */
struct packer {
    uint32_t gaps[3]; /* The offset of one of 1, 2 and 4 bytes, or 0. */
    uint32_t end;
};

static uint32_t pack(struct packer *packer, uint32_t size)
{
    if (size >= OBJECT_ALIGNMENT) {
        packer->end += size;
        return packer->end - size;
    }
    uint32_t *gap = &packer->gaps[__builtin_ctz(size)];
    uint32_t offset = *gap ? *gap : pack(packer, 2 * size);
    *gap = *gap ? 0 : offset + size;
    return offset;
}

static void lay_out_struct(struct loader *loader, uint32_t index)
{
    const struct wasm_defined_type *type = &loader->wasm->types[index];
    struct type_layout *layout = &loader->module->types[index];
    struct field_layout *places = ARENA_ARRAY(loader->arena, struct field_layout, type->field_count);
    struct packer packer = {.gaps = {0, 0, OBJECT_HEADER_SIZE}, .end = OBJECT_ALIGNMENT};
    if (loader->module->is_durable)
        pack(&packer, STAMP_SIZE);
    for (uint32_t i = 0; i < type->field_count; i++) {
        places[i].folded = field_set_has(loader->folded_fields[index], i);
        places[i].offset = places[i].folded ? offsetof(struct shape, folded) + layout->folded_count++ * sizeof(gc_ref)
                                            : pack(&packer, storage_size(type->fields[i].type));
    }
    layout->fields = places;
    layout->size = packer.end;
}

static void lay_out_type(struct loader *loader, uint32_t index)
{
    const struct wasm_defined_type *type = &loader->wasm->types[index];
    struct type_layout *layout = &loader->module->types[index];
    loader_spend(loader, 1 + type->field_count);
    layout->size = ARRAY_DATA_OFFSET;
    if (type->form == WASM_FORM_STRUCT)
        lay_out_struct(loader, index);
    else if (type->form == WASM_FORM_ARRAY)
        layout->element_shift = __builtin_ctz(storage_size(type->fields[0].type));
}

/* Where the bits of the shape's references go. Its size is set. */
static uint64_t *open_reference_map(struct arena *arena, struct shape *shape)
{
    if (shape->size <= SHORT_MAP_SIZE)
        return &shape->reference_map;
    uint64_t *map = ARENA_ARRAY(arena, uint64_t, align_up(shape->size, SHORT_MAP_SIZE) / SHORT_MAP_SIZE);
    shape->long_reference_map = map;
    return map;
}

static void map_field(struct shape *shape, uint64_t *map, wasm_type type, struct field_layout place)
{
    if (!wasm_is_ref(type) || place.folded)
        return;
    uint32_t word = place.offset / sizeof(gc_ref);
    map[word / 64] |= (uint64_t)1 << word % 64;
    shape->has_references = true;
}

static void describe_type(struct module *module, struct arena *arena, uint32_t index, struct shape *shape)
{
    static const uint8_t kinds[] = {
        [WASM_FORM_FUNCTION] = SHAPE_FUNCTION, [WASM_FORM_STRUCT] = SHAPE_STRUCT, [WASM_FORM_ARRAY] = SHAPE_ARRAY};
    const struct wasm_defined_type *type = &module->wasm->types[index];
    const struct type_layout *layout = &module->types[index];
    *shape = (struct shape){
        .size = layout->size,
        .kind = kinds[type->form],
        .element_shift = layout->element_shift,
        .has_references = type->form == WASM_FORM_ARRAY && wasm_is_ref(type->fields[0].type),
        .type_index = index,
        .owner = module,
    };
    if (module->is_durable && type->form != WASM_FORM_FUNCTION)
        shape->stamp_offset = type->form == WASM_FORM_ARRAY ? ARRAY_DATA_OFFSET : STRUCT_STAMP_OFFSET;
    if (type->form != WASM_FORM_STRUCT)
        return;
    uint64_t *map = open_reference_map(arena, shape);
    for (uint32_t i = 0; i < type->field_count; i++)
        map_field(shape, map, type->fields[i].type, layout->fields[i]);
}

/* The shapes of a type come first, then those of its subtypes, depth first. */

static void measure_spans(struct loader *loader, uint32_t *form_spans)
{
    const struct wasm_module *wasm = loader->wasm;
    struct type_layout *layouts = loader->module->types;
    for (uint32_t i = wasm->type_count; i-- > 0;) {
        if (wasm->types[i].canonical != i)
            continue;
        layouts[i].exact_span = MAX(loader->variant_counts[i], 1) * SHAPE_SIZE;
        layouts[i].cast_span += layouts[i].exact_span;
        uint32_t parent = canonical_supertype(wasm, i);
        *(parent == WASM_NO_INDEX ? &form_spans[wasm->types[i].form] : &layouts[parent].cast_span) +=
            layouts[i].cast_span;
    }
}

static void make_type_shapes(struct loader *loader)
{
    struct module *module = loader->module;
    const struct wasm_module *wasm = loader->wasm;
    if (((size_t)wasm->type_count + wasm->allocation_count) * SHAPE_SIZE > UINT32_MAX)
        loader_out_of_memory(loader->arena);
    uint32_t spans[3] = {0};
    measure_spans(loader, spans);
    module->struct_span = spans[WASM_FORM_STRUCT];
    module->array_span = spans[WASM_FORM_ARRAY];
    module->shape_span = module->struct_span + module->array_span + spans[WASM_FORM_FUNCTION];
    module->first_shape = low_address(loader_static_alloc(loader, module->shape_span, SHAPE_SIZE));
    uint32_t next_root[] = {
        [WASM_FORM_STRUCT] = module->first_shape,
        [WASM_FORM_ARRAY] = module->first_shape + module->struct_span,
        [WASM_FORM_FUNCTION] = module->first_shape + module->struct_span + module->array_span,
    };
    uint32_t *next_subtype = ARENA_ARRAY(&loader->scratch, uint32_t, wasm->type_count);
    for (uint32_t i = 0; i < wasm->type_count; i++) {
        if (wasm->types[i].canonical != i)
            continue;
        struct type_layout *layout = &module->types[i];
        uint32_t parent = canonical_supertype(wasm, i);
        uint32_t *next = parent == WASM_NO_INDEX ? &next_root[wasm->types[i].form] : &next_subtype[parent];
        layout->shape = *next;
        *next += layout->cast_span;
        next_subtype[i] = layout->shape + layout->exact_span;
        struct shape *shapes = low_pointer(layout->shape);
        describe_type(module, loader->arena, i, shapes);
        for (uint32_t variant = 1; variant < loader->variant_counts[i]; variant++)
            shapes[variant] = shapes[0];
    }
}

static void lay_out_payload(struct loader *loader, uint32_t index, struct shape *shape)
{
    const struct wasm_signature *payload = wasm_tag_signature(loader->wasm, index);
    struct field_layout *places = ARENA_ARRAY(loader->arena, struct field_layout, payload->parameter_count);
    loader_spend(loader, 1 + payload->parameter_count);
    struct packer packer = {.end = EXCEPTION_TAG_OFFSET + sizeof(uint32_t)};
    uint32_t stamp_offset = loader->module->is_durable ? pack(&packer, STAMP_SIZE) : 0;
    for (uint32_t i = 0; i < payload->parameter_count; i++)
        places[i].offset = pack(&packer, storage_size(payload->parameters[i]));
    *shape = (struct shape){
        .size = packer.end,
        .kind = SHAPE_EXCEPTION,
        .stamp_offset = stamp_offset,
        .type_index = loader->wasm->tags[index].type_index,
        .owner = loader->module,
    };
    uint64_t *map = open_reference_map(loader->arena, shape);
    for (uint32_t i = 0; i < payload->parameter_count; i++)
        map_field(shape, map, payload->parameters[i], places[i]);
    loader->module->tags[index] = (struct tag_layout){.size = shape->size, .fields = places};
}

/* Each tag has a shape of its own, in order. Those of one type share the rest, which may be large. */
static void make_tag_shapes(struct loader *loader)
{
    const struct wasm_module *wasm = loader->wasm;
    struct tag_layout *tags = loader->module->tags = ARENA_ARRAY(loader->arena, struct tag_layout, wasm->tag_count);
    struct shape *shapes = loader_static_alloc(loader, (size_t)wasm->tag_count * SHAPE_SIZE, SHAPE_SIZE);
    uint32_t *first_of_type = ARENA_ARRAY(&loader->scratch, uint32_t, wasm->type_count); /* Plus 1. */
    for (uint32_t i = 0; i < wasm->tag_count; i++) {
        uint32_t *first = &first_of_type[wasm->tags[i].type_index];
        if (*first) {
            tags[i] = tags[*first - 1];
            shapes[i] = shapes[*first - 1];
        } else {
            lay_out_payload(loader, i, &shapes[i]);
            *first = i + 1;
        }
        tags[i].id = ++loader->module->vm->last_tag_id;
        tags[i].shape = low_address(&shapes[i]);
    }
}

static const struct shape *find_bytes_shape(const struct module *module)
{
    for (uint32_t i = 0; i < module->wasm->type_count; i++)
        if (wasm_is_byte_array(&module->wasm->types[i]))
            return low_pointer(module->types[i].shape);
    return module->vm->bytes_shape;
}

void loader_make_shapes(struct loader *loader)
{
    struct module *module = loader->module;
    const struct wasm_module *wasm = loader->wasm;
    module->types = ARENA_ARRAY(loader->arena, struct type_layout, wasm->type_count);
    for (uint32_t i = 0; i < wasm->type_count; i++)
        if (wasm->types[i].canonical == i)
            lay_out_type(loader, i);
    make_type_shapes(loader);
    for (uint32_t i = 0; i < wasm->type_count; i++)
        module->types[i] = module->types[wasm->types[i].canonical];
    module->site_shapes = ARENA_ARRAY(loader->arena, uint32_t, wasm->allocation_count);
    for (uint32_t i = 0; i < wasm->allocation_count; i++)
        module->site_shapes[i] =
            module->types[wasm->allocations[i].type_index].shape + loader->site_variants[i] * SHAPE_SIZE;
    module->bytes_shape = find_bytes_shape(module);
    make_tag_shapes(loader);
}
