/* Definitions of value, function, resource, instance and component types. */
#include "runtime/component/decode/decoder.h"
#include "runtime/component/names.h"

enum { MAX_FLAGS = 32, CODE_ERROR_CONTEXT = 0x64 };

/* NULL if the next byte is no primitive type. */
static const struct component_type *accept_primitive(struct decoder *decoder)
{
#define X(name, byte, ...)                      \
    if (reader_byte_if(&decoder->reader, byte)) \
        return decoder->typing->primitives[TYPE_##name];
    PRIMITIVE_TYPES(X)
#undef X
    if (reader_byte_if(&decoder->reader, CODE_ERROR_CONTEXT))
        decoder_refuse(decoder, "error contexts");
    return NULL;
}

static const struct component_type *read_value_type(struct decoder *decoder)
{
    const struct component_type *type = accept_primitive(decoder);
    if (type)
        return type;
    int64_t index = reader_signed(&decoder->reader, 33);
    if (index < 0)
        decoder_reject_byte(decoder, "value type");
    if (index >= decoder->scope->spaces[SORT_TYPE].count)
        DECODER_INVALID(decoder, "unknown type %u", (uint32_t)index);
    type = decoder->scope->spaces[SORT_TYPE].items[index];
    if (!type_is_value(type))
        DECODER_INVALID(decoder, "type %u is no value type", (uint32_t)index);
    return type;
}

static const struct component_type *read_optional_type(struct decoder *decoder)
{
    return decoder_flag(decoder, "optional type") ? read_value_type(decoder) : NULL;
}

static struct bytes read_label(struct decoder *decoder, struct symbols *labels, const char *role)
{
    struct bytes label = decoder_name(decoder);
    if (!name_is_label(label))
        DECODER_INVALID(decoder, "the %s name \"%s\" is not in kebab case", role, wasm_printable(label).text);
    decoder_claim_name(decoder, labels, label, role);
    return label;
}

/* Gives `model` its count. */
static struct type_member *read_members(struct decoder *decoder, struct component_type *model, const char *role)
{
    enum type_kind kind = model->kind;
    model->count = reader_limited_count(&decoder->reader, 0, kind == TYPE_FLAGS ? MAX_FLAGS : COMPONENT_MAX_MEMBERS,
                                        kind == TYPE_FLAGS ? "flags" : "fields, cases or parameters");
    if (model->count == 0 && kind != TYPE_FUNCTION)
        DECODER_INVALID(decoder, "%s types need at least one %s", type_kind_name(kind), role);
    struct type_member *members = ARENA_ARRAY(decoder->arena, struct type_member, model->count);
    struct symbols labels = {0};
    for (struct type_member *member = members; member < members + model->count; member++) {
        if (kind != TYPE_TUPLE)
            member->name = read_label(decoder, &labels, role);
        if (kind == TYPE_VARIANT) {
            member->type = read_optional_type(decoder);
            decoder_expect_byte(decoder, 0, "end of a case");
        } else if (kind != TYPE_ENUM && kind != TYPE_FLAGS) {
            member->type = read_value_type(decoder);
        }
    }
    return members;
}

static const struct component_type *read_compound(struct decoder *decoder, enum type_kind kind, const char *role)
{
    struct component_type model = {.kind = kind};
    struct type_member *members = read_members(decoder, &model, role);
    return type_make(decoder->typing, model, members);
}

static const struct component_type *read_result(struct decoder *decoder)
{
    const struct component_type *ok = read_optional_type(decoder);
    return type_result(decoder->typing, ok, read_optional_type(decoder));
}

static const struct component_type *read_map(struct decoder *decoder)
{
    const struct component_type *key = read_value_type(decoder);
    if (key->kind > TYPE_STRING || key->kind == TYPE_F32 || key->kind == TYPE_F64)
        DECODER_INVALID(decoder, "%s cannot be the key of a map", type_kind_name(key->kind));
    return type_map(decoder->typing, key, read_value_type(decoder));
}

static const struct component_type *read_conduit(struct decoder *decoder, enum type_kind kind)
{
    const struct component_type *element = read_optional_type(decoder);
    if (element && element->traits & HAS_BORROWS)
        DECODER_INVALID(decoder, "a %s cannot carry a borrow", type_kind_name(kind));
    if (element && kind == TYPE_STREAM && element->kind == TYPE_CHAR)
        DECODER_INVALID(decoder, "a stream of char is not valid at this time");
    return type_of_element(decoder->typing, kind, element);
}

const struct component_type *decode_result_list(struct decoder *decoder)
{
    if (decoder_flag(decoder, "list of results")) {
        decoder_expect_byte(decoder, 0, "number of results");
        return NULL;
    }
    const struct component_type *result = read_value_type(decoder);
    if (result->traits & HAS_BORROWS)
        DECODER_INVALID(decoder, "a result cannot contain a borrow");
    return result;
}

static const struct component_type *read_function(struct decoder *decoder, bool is_async)
{
    struct component_type model = {.kind = TYPE_FUNCTION, .is_async = is_async};
    struct type_member *parameters = read_members(decoder, &model, "parameter");
    model.element = decode_result_list(decoder);
    return type_make(decoder->typing, model, parameters);
}

static void decode_declaration(struct decoder *decoder)
{
    uint8_t code = reader_byte(&decoder->reader);
    if (code == 0)
        decode_core_type(decoder);
    else if (code == 1)
        decode_type(decoder);
    else if (code == 2)
        decode_alias(decoder);
    else if (code == 3 && decoder->scope->kind == SCOPE_COMPONENT_TYPE)
        decode_import(decoder);
    else if (code == 4)
        decode_export_declaration(decoder);
    else
        decoder_reject_byte(decoder, "declaration");
}

static const struct component_type *read_declarations(struct decoder *decoder, enum scope_kind kind)
{
    scope_open(decoder, kind);
    for (uint32_t count = reader_count(&decoder->reader); count > 0; count--)
        decode_declaration(decoder);
    return scope_close(decoder);
}

static const struct component_type *read_type(struct decoder *decoder)
{
    struct typing *typing = decoder->typing;
    const struct component_type *primitive = accept_primitive(decoder);
    if (primitive)
        return primitive;
    switch (reader_byte(&decoder->reader)) {
    case 0x72: return read_compound(decoder, TYPE_RECORD, "field");
    case 0x71: return read_compound(decoder, TYPE_VARIANT, "case");
    case 0x70: return type_of_element(typing, TYPE_LIST, read_value_type(decoder));
    case 0x6f: return read_compound(decoder, TYPE_TUPLE, "field");
    case 0x6e: return read_compound(decoder, TYPE_FLAGS, "flag");
    case 0x6d: return read_compound(decoder, TYPE_ENUM, "case");
    case 0x6b: return type_option(typing, read_value_type(decoder));
    case 0x6a: return read_result(decoder);
    case 0x69: return type_of_element(typing, TYPE_OWN, decoder_type_index(decoder, TYPE_RESOURCE));
    case 0x68: return type_of_element(typing, TYPE_BORROW, decoder_type_index(decoder, TYPE_RESOURCE));
    case 0x67: decoder_refuse(decoder, "fixed-length lists");
    case 0x66: return read_conduit(decoder, TYPE_STREAM);
    case 0x65: return read_conduit(decoder, TYPE_FUTURE);
    case 0x63: return read_map(decoder);
    case 0x40: return read_function(decoder, false);
    case 0x41: return read_declarations(decoder, SCOPE_COMPONENT_TYPE);
    case 0x42: return read_declarations(decoder, SCOPE_INSTANCE_TYPE);
    case 0x43: return read_function(decoder, true);
    default: decoder_reject_byte(decoder, "type");
    }
}

static void decode_resource(struct decoder *decoder)
{
    if (decoder->scope->kind != SCOPE_COMPONENT)
        DECODER_INVALID(decoder, "a resource can be defined in a component, but not in a type");
    wasm_type representation = reader_value_type(&decoder->reader);
    if (representation == WASM_I64)
        decoder_refuse(decoder, "64-bit memories and representations");
    if (representation != WASM_I32)
        DECODER_INVALID(decoder, "a resource is represented by an i32, not %s", wasm_type_name(representation).text);
    bool has_destructor = decoder_flag(decoder, "optional destructor");
    uint32_t destructor = has_destructor ? decode_core_function(decoder, "i:", "destructor") : CANON_NONE;
    struct abstract_resource *resource = resource_make(decoder->typing, decoder->scope->exports.declarations);
    resource->is_defined_here = true;
    const struct component_type *type = type_of_resource(decoder->typing, resource);
    scope_define(decoder, (struct definition){DEFINE_RESOURCE, SORT_TYPE, type, .index = destructor});
}

void decode_type(struct decoder *decoder)
{
    if (reader_byte_if(&decoder->reader, 0x3f))
        decode_resource(decoder);
    else
        scope_add(decoder, SORT_TYPE, read_type(decoder));
}
