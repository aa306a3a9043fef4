/* Core modules, instances and types within a component. */
#include "runtime/component/decode/core_types.h"
#include "runtime/component/decode/decoder.h"
#include "runtime/component/decode/subtyping.h"
#include "runtime/wasm/decode.h"

enum { CODE_MODULE_TYPE = 0x50, CODE_PREFIX_OF_SUBTYPE = 0x00 };

/* An import's two names as one, with a byte between them that UTF-8 never has. `offset` is where that lies. */
static void add_import(struct decoder *decoder, struct bytes module, struct bytes name,
                       const struct component_type *type)
{
    uint8_t *both = arena_alloc(decoder->arena, module.size + 1 + name.size);
    memcpy(both, module.data, module.size);
    both[module.size] = 0xff;
    memcpy(both + module.size + 1, name.data, name.size);
    struct type_member import = {{both, module.size + 1 + name.size}, type, module.size, type->core->kind};
    externs_add(decoder, &decoder->scope->imports, import, "core import");
}

static void add_export(struct decoder *decoder, struct externs *exports, struct bytes name,
                       const struct component_type *type)
{
    externs_add(decoder, exports, (struct type_member){.name = name, .type = type, .sort = type->core->kind},
                "core export");
}

/* Modules. */

static struct core_type type_of_item(const struct wasm_module *module, enum wasm_kind kind, uint32_t index)
{
    struct core_type type = {.kind = kind};
    switch (kind) {
    case WASM_KIND_FUNCTION: type.type = WASM_REF(module->functions[index].type_index, false); break;
    case WASM_KIND_TAG: type.type = WASM_REF(module->tags[index].type_index, false); break;
    case WASM_KIND_MEMORY: type.limits = module->memories[index].limits; break;
    case WASM_KIND_TABLE:
        type.type = module->tables[index].type;
        type.limits = module->tables[index].limits;
        break;
    case WASM_KIND_GLOBAL:
        type.type = module->globals[index].type;
        type.is_mutable = module->globals[index].is_mutable;
        break;
    }
    return type;
}

static const struct component_type *type_of_module(struct decoder *decoder, const struct wasm_module *module)
{
    struct typing *typing = decoder->typing;
    uint32_t *ids = ARENA_ARRAY(decoder->arena, uint32_t, module->type_count);
    for (uint32_t start = 0; start < module->type_count; start += module->types[start].group_size)
        core_types_register(typing, module, start, ids);
    scope_open(decoder, SCOPE_MODULE_TYPE);
    for (uint32_t i = 0; i < module->import_count; i++) {
        const struct wasm_import *import = &module->imports[i];
        add_import(decoder, import->module, import->name,
                   core_item_type(typing, type_of_item(module, import->kind, import->index), ids));
    }
    for (uint32_t i = 0; i < module->export_count; i++) {
        const struct wasm_export *export = &module->exports[i];
        add_export(decoder, &decoder->scope->exports, export->name,
                   core_item_type(typing, type_of_item(module, export->kind, export->index), ids));
    }
    return scope_close(decoder);
}

void decode_core_module(struct decoder *decoder)
{
    struct decode_options *options = &decoder->options;
    struct wasm_module *module = ARENA_NEW(options->module_arena, struct wasm_module);
    module->bytes = reader_bytes(&decoder->reader, reader_left(&decoder->reader));
    *options->current_module = module;
    wasm_decode(module, options->module_arena, options->module_scratch, options->summary, decoder->typing->watchdog);
    *options->current_module = NULL;
    arena_close(options->module_scratch);
    scope_define(decoder, (struct definition){DEFINE_CORE_MODULE, SORT_CORE_MODULE, type_of_module(decoder, module),
                                              .module = module});
}

/* Instances. */

static void check_argument(struct decoder *decoder, const struct component_type *arguments,
                           const struct type_member *import)
{
    struct bytes module = {import->name.data, import->offset};
    struct bytes name = {module.data + module.size + 1, import->name.size - module.size - 1};
    typing_spend(decoder->typing, import->name.size / 64);
    const struct type_member *instance = type_find_member(arguments, module);
    const struct type_member *item = instance ? type_find_member(instance->type, name) : NULL;
    if (!item || item->sort != import->sort)
        fault_set(&decoder->why, FAULT_INVALID, "no such %s is given", sort_name(import->sort));
    else if (type_matches(decoder->typing, item->sort, item->type, import->type, &decoder->why))
        return;
    DECODER_INVALID(decoder, "cannot instantiate a core module: in the import \"%s\" \"%s\": %s",
                    wasm_printable(module).text, wasm_printable(name).text, decoder->why.message);
}

void decode_core_instance(struct decoder *decoder)
{
    bool is_bundle = decoder_flag(decoder, "core instance");
    struct reference module = is_bundle ? (struct reference){0} : decoder_reference(decoder, SORT_CORE_MODULE);
    uint32_t count = reader_limited_count(&decoder->reader, 0, COMPONENT_MAX_DEFINITIONS, "arguments or exports");
    struct reference *references = ARENA_ARRAY(decoder->arena, struct reference, count);
    struct externs externs = externs_open(decoder);
    for (uint32_t i = 0; i < count; i++) {
        struct bytes name = decoder_name(decoder);
        enum sort sort = decoder_core_sort(decoder);
        if (is_bundle ? sort > SORT_CORE_TAG : sort != SORT_CORE_INSTANCE)
            decoder_reject_byte(decoder, "sort of a core export or argument");
        references[i] = decoder_reference(decoder, sort);
        references[i].name = name;
        externs_add(decoder, &externs, (struct type_member){.name = name, .type = references[i].type, .sort = sort},
                    is_bundle ? "core export" : "argument");
    }
    const struct component_type *type = externs_type(decoder, &externs, TYPE_CORE_INSTANCE, NULL);
    for (uint32_t i = 0; !is_bundle && i < module.type->count; i++)
        check_argument(decoder, type, &module.type->members[i]);
    scope_define(decoder, (struct definition){is_bundle ? DEFINE_BUNDLE : DEFINE_INSTANTIATE, SORT_CORE_INSTANCE,
                                              is_bundle ? type : module.type->element, module.index,
                                              .references = references, .reference_count = count});
}

/* Types. In their space, only a module type has an entry that is not NULL. */

/* Returns the index of the first. */
static uint32_t add_core_types(struct decoder *decoder, uint32_t count, const struct component_type *module_type)
{
    struct core_type_space *space = &decoder->scope->core_types;
    uint32_t start = space->module.type_count;
    for (uint32_t i = 0; i < count; i++) {
        typing_spend(decoder->typing, sizeof *space->module.types / 8);
        scope_add(decoder, SORT_CORE_TYPE, module_type);
        VECTOR_PUSH(decoder->arena, &space->ids, 0);
    }
    space->module.type_count += count;
    if (space->module.type_count > space->capacity)
        space->module.types = vector_grow(decoder->arena, space->module.types, &space->capacity,
                                          space->module.type_count, sizeof *space->module.types);
    for (uint32_t index = start; index < start + count; index++)
        space->module.types[index] = (struct wasm_defined_type){.is_final = true,
                                                                .supertype = WASM_NO_INDEX,
                                                                .canonical = index,
                                                                .group_start = start,
                                                                .group_size = count};
    return start;
}

static void find_canonical_index(struct decoder *decoder, uint32_t index)
{
    struct core_type_space *space = &decoder->scope->core_types;
    id_map_put(decoder->typing, &space->first_indices, space->ids.items[index],
               arena_copy(decoder->arena, &index, sizeof index));
    space->module.types[index].canonical =
        *(const uint32_t *)id_map_get(&space->first_indices, space->ids.items[index]);
}

/* The defined type that part `position` of a type refers to, or WASM_NO_INDEX. Its parts are its fields, or its
 * parameters and results. */
static uint32_t referent(const struct wasm_defined_type *type, uint32_t position)
{
    const struct wasm_signature *signature = &type->signature;
    wasm_type part = type->field_count ? type->fields[position].type
                     : position < signature->parameter_count
                         ? signature->parameters[position]
                         : signature->results[position - signature->parameter_count];
    return wasm_is_ref(part) && wasm_heap_is_defined(wasm_heap_type(part)) ? wasm_heap_type(part) : WASM_NO_INDEX;
}

static uint32_t part_count(const struct wasm_defined_type *type)
{
    return type->field_count + type->signature.parameter_count + type->signature.result_count;
}

static void check_not_module_type(struct decoder *decoder, uint32_t index)
{
    if (index != WASM_NO_INDEX && decoder->scope->spaces[SORT_CORE_TYPE].items[index])
        DECODER_INVALID(decoder, "core type %u is a module type", index);
}

static void decode_recursion_group(struct decoder *decoder)
{
    struct wasm_reader *reader = &decoder->reader;
    struct core_type_space *space = &decoder->scope->core_types;
    uint32_t count = reader_byte_if(reader, CODE_RECURSION_GROUP) ? reader_count(reader) : 1;
    uint32_t start = add_core_types(decoder, count, NULL), end = start + count;
    for (uint32_t index = start; index < end; index++) {
        decode_subtype(reader, &space->module, decoder->arena, index);
        for (uint32_t i = 0; i < part_count(&space->module.types[index]); i++)
            check_not_module_type(decoder, referent(&space->module.types[index], i));
    }
    if (count > 0)
        core_types_register(decoder->typing, &space->module, start, space->ids.items);
    for (uint32_t index = start; index < end; index++)
        find_canonical_index(decoder, index);
    for (uint32_t index = start; index < end; index++)
        if (space->module.types[index].depth && !wasm_matches_supertype(&space->module, &space->module.types[index]))
            DECODER_INVALID(decoder, "sub type %u does not match its supertype", index);
}

void decode_core_type_alias(struct decoder *decoder)
{
    uint32_t levels;
    const struct scope *target = scope_outer(decoder, &levels);
    uint32_t index = reader_index(&decoder->reader, target->spaces[SORT_CORE_TYPE].count, "core type");
    const struct component_type *module_type = target->spaces[SORT_CORE_TYPE].items[index];
    if (module_type && decoder->scope->kind == SCOPE_MODULE_TYPE)
        DECODER_INVALID(decoder, "a module type cannot contain a module type");
    uint32_t alias = add_core_types(decoder, 1, module_type);
    if (module_type)
        return;
    /* Its indices would mean nothing here. */
    struct wasm_defined_type type = target->core_types.module.types[index];
    bool has_indices = type.depth > 0;
    typing_spend(decoder->typing, part_count(&type));
    for (uint32_t i = 0; i < part_count(&type); i++)
        has_indices |= referent(&type, i) != WASM_NO_INDEX;
    if (has_indices)
        DECODER_INVALID(decoder, "Tenure does not support an outer alias of a core type that refers to others; found");
    struct core_type_space *space = &decoder->scope->core_types;
    space->module.types[alias] = type;
    space->ids.items[alias] = target->core_types.ids.items[index];
    find_canonical_index(decoder, alias);
}

static wasm_type read_function_type_index(struct decoder *decoder, bool is_tag)
{
    struct reference found = decoder_reference(decoder, SORT_CORE_TYPE);
    const struct wasm_defined_type *type = &decoder->scope->core_types.module.types[found.index];
    if (type->form != WASM_FORM_FUNCTION || (is_tag && type->signature.result_count))
        DECODER_INVALID(decoder, "core type %u is no %s type", found.index, is_tag ? "tag" : "function");
    return WASM_REF(found.index, false);
}

static const struct component_type *read_item_type(struct decoder *decoder)
{
    struct wasm_reader *reader = &decoder->reader;
    struct core_type type = {.kind = reader_byte(reader)};
    switch (type.kind) {
    case WASM_KIND_FUNCTION: type.type = read_function_type_index(decoder, false); break;
    case WASM_KIND_TABLE:
        type.type = reader_reference_type(reader);
        type.limits = decode_limits(reader, type.kind);
        break;
    case WASM_KIND_MEMORY: type.limits = decode_limits(reader, type.kind); break;
    case WASM_KIND_GLOBAL:
        type.type = reader_value_type(reader);
        type.is_mutable = reader_mutability(reader);
        break;
    case WASM_KIND_TAG:
        decoder_expect_byte(decoder, 0, "tag");
        type.type = read_function_type_index(decoder, true);
        break;
    default: decoder_reject_byte(decoder, "kind of a core import or export");
    }
    return core_item_type(decoder->typing, type, decoder->scope->core_types.ids.items);
}

static void decode_module_declaration(struct decoder *decoder)
{
    enum { IMPORT, TYPE, ALIAS, EXPORT };
    uint8_t code = reader_byte(&decoder->reader);
    if (code == IMPORT) {
        struct bytes module = decoder_name(decoder);
        struct bytes name = decoder_name(decoder);
        add_import(decoder, module, name, read_item_type(decoder));
    } else if (code == TYPE) {
        decode_core_type(decoder);
    } else if (code == ALIAS) {
        decoder_expect_byte(decoder, 0x10, "sort of a core alias");
        decoder_expect_byte(decoder, 0x01, "core alias");
        decode_core_type_alias(decoder);
    } else if (code == EXPORT) {
        struct bytes name = decoder_name(decoder);
        add_export(decoder, &decoder->scope->exports, name, read_item_type(decoder));
    } else {
        decoder_reject_byte(decoder, "declaration in a module type");
    }
}

void decode_core_type(struct decoder *decoder)
{
    struct wasm_reader *reader = &decoder->reader;
    if (!reader_byte_if(reader, CODE_MODULE_TYPE)) {
        if (reader_byte_if(reader, CODE_PREFIX_OF_SUBTYPE) && reader_peek(reader) != CODE_SUBTYPE)
            decoder_reject_byte(decoder, "core type");
        decode_recursion_group(decoder);
        return;
    }
    if (decoder->scope->kind == SCOPE_MODULE_TYPE)
        DECODER_INVALID(decoder, "a module type cannot contain a module type");
    scope_open(decoder, SCOPE_MODULE_TYPE);
    for (uint32_t count = reader_count(reader); count > 0; count--)
        decode_module_declaration(decoder);
    add_core_types(decoder, 1, scope_close(decoder));
}
