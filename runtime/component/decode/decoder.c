#include "runtime/component/decode/decoder.h"

#include <ctype.h>

void decoder_reject_byte(const struct decoder *decoder, const char *meaning)
{
    reader_fail(&decoder->reader, FAULT_MALFORMED, "malformed %s 0x%02x", meaning, decoder->reader.at[-1]);
}

void decoder_refuse(const struct decoder *decoder, const char *feature)
{
    DECODER_INVALID(decoder, "the component needs the gated feature of %s, which Tenure does not support; found",
                    feature);
}

void decoder_expect_byte(struct decoder *decoder, uint8_t byte, const char *meaning)
{
    if (reader_byte(&decoder->reader) != byte)
        decoder_reject_byte(decoder, meaning);
}

bool decoder_flag(struct decoder *decoder, const char *meaning)
{
    uint8_t byte = reader_byte(&decoder->reader);
    if (byte > 1)
        decoder_reject_byte(decoder, meaning);
    return byte;
}

struct bytes decoder_name(struct decoder *decoder)
{
    struct bytes name = reader_name(&decoder->reader);
    reader_check_limit(&decoder->reader, name.size, COMPONENT_MAX_NAME_SIZE, "bytes in a name");
    return name;
}

enum sort decoder_core_sort(struct decoder *decoder)
{
    uint8_t byte = reader_byte(&decoder->reader);
    switch (byte) {
    case 0x10: return SORT_CORE_TYPE;
    case 0x11: return SORT_CORE_MODULE;
    case 0x12: return SORT_CORE_INSTANCE;
    default:
        if (byte > WASM_KIND_TAG)
            decoder_reject_byte(decoder, "core sort");
        return byte;
    }
}

enum sort decoder_sort(struct decoder *decoder)
{
    switch (reader_byte(&decoder->reader)) {
    case 0: return decoder_core_sort(decoder);
    case 1: return SORT_FUNCTION;
    case 2: decoder_refuse(decoder, "value imports and exports");
    case 3: return SORT_TYPE;
    case 4: return SORT_COMPONENT;
    case 5: return SORT_INSTANCE;
    default: decoder_reject_byte(decoder, "sort");
    }
}

struct reference decoder_reference(struct decoder *decoder, enum sort sort)
{
    uint32_t index = reader_index(&decoder->reader, decoder->scope->spaces[sort].count, sort_name(sort));
    return (struct reference){.sort = sort, .index = index, .type = decoder->scope->spaces[sort].items[index]};
}

const struct component_type *decoder_type_index(struct decoder *decoder, enum type_kind kind)
{
    struct reference found = decoder_reference(decoder, kind == TYPE_CORE_MODULE ? SORT_CORE_TYPE : SORT_TYPE);
    if (!found.type || found.type->kind != kind)
        DECODER_INVALID(decoder, "%s %u is no %s type", sort_name(found.sort), found.index, type_kind_name(kind));
    return found.type;
}

void decoder_claim_name(struct decoder *decoder, struct symbols *names, struct bytes name, const char *role)
{
    uint8_t *folded = arena_alloc(decoder->arena, name.size);
    for (size_t i = 0; i < name.size; i++)
        folded[i] = tolower(name.data[i]);
    struct bytes key = {folded, name.size};
    if (symbols_find(names, key))
        DECODER_INVALID(decoder, "the %s name \"%s\" conflicts with an earlier one", role, wasm_printable(name).text);
    symbols_add(names, decoder->arena, key, 0);
}

struct externs externs_open(struct decoder *decoder)
{
    return (struct externs){.declarations = ARENA_NEW(decoder->arena, struct declarations)};
}

void externs_add(struct decoder *decoder, struct externs *externs, struct type_member member, const char *role)
{
    struct symbols *positions = &externs->declarations->positions;
    typing_spend(decoder->typing, 4);
    if (symbols_find(positions, member.name))
        DECODER_INVALID(decoder, "duplicate %s \"%s\"", role, wasm_printable(member.name).text);
    symbols_add(positions, decoder->arena, member.name, externs->members.count);
    VECTOR_PUSH(decoder->arena, &externs->members, member);
}

const struct component_type *externs_type(struct decoder *decoder, const struct externs *externs, enum type_kind kind,
                                          const struct component_type *element)
{
    struct component_type model = {
        .kind = kind, .count = externs->members.count, .element = element, .declarations = externs->declarations};
    return type_make(decoder->typing, model, externs->members.items);
}

void scope_open(struct decoder *decoder, enum scope_kind kind)
{
    typing_spend(decoder->typing, sizeof(struct scope) / 16);
    struct scope *scope = ARENA_NEW(decoder->arena, struct scope);
    scope->kind = kind;
    scope->outer = decoder->scope;
    scope->depth = scope->outer ? scope->outer->depth + 1 : 0;
    reader_check_limit(&decoder->reader, scope->depth, COMPONENT_MAX_NESTING, "levels of nesting");
    scope->imports = externs_open(decoder);
    scope->exports = externs_open(decoder);
    scope->core_types.module.bytes = decoder->reader.module->bytes;
    decoder->reader.module = &scope->core_types.module;
    decoder->scope = scope;
}

const struct component_type *scope_close(struct decoder *decoder)
{
    struct scope *scope = decoder->scope;
    decoder->scope = scope->outer;
    if (scope->outer)
        decoder->reader.module = &scope->outer->core_types.module;
    bool is_core = scope->kind == SCOPE_MODULE_TYPE;
    const struct component_type *exports =
        externs_type(decoder, &scope->exports, is_core ? TYPE_CORE_INSTANCE : TYPE_INSTANCE, NULL);
    if (scope->kind == SCOPE_INSTANCE_TYPE)
        return exports;
    return externs_type(decoder, &scope->imports, is_core ? TYPE_CORE_MODULE : TYPE_COMPONENT, exports);
}

struct scope *scope_outer(struct decoder *decoder, uint32_t *levels)
{
    struct scope *scope = decoder->scope;
    *levels = reader_u32(&decoder->reader);
    if (*levels > scope->depth)
        DECODER_INVALID(decoder, "an outer alias goes out %u levels, but there are only %u", *levels, scope->depth);
    for (uint32_t i = 0; i < *levels; i++)
        scope = scope->outer;
    return scope;
}

void scope_add(struct decoder *decoder, enum sort sort, const struct component_type *type)
{
    struct scope *scope = decoder->scope;
    typing_spend(decoder->typing, 4);
    reader_check_limit(&decoder->reader, scope->spaces[sort].count + 1, COMPONENT_MAX_DEFINITIONS, "definitions");
    VECTOR_PUSH(decoder->arena, &scope->spaces[sort], type);
}

void scope_define(struct decoder *decoder, struct definition definition)
{
    scope_add(decoder, definition.sort, definition.type);
    bool is_type_alias = definition.sort == SORT_TYPE &&
                         (definition.kind == DEFINE_EXPORT_ALIAS || definition.kind == DEFINE_OUTER_ALIAS);
    if (decoder->scope->kind == SCOPE_COMPONENT && !is_type_alias)
        VECTOR_PUSH(decoder->arena, &decoder->scope->body.definitions, definition);
}
