#include "tests/component/values.h"

#include "base/vector.h"
#include "runtime/wasm/text/literals.h"

#include <inttypes.h>
#include <math.h>

static bool is_signed(enum type_kind kind)
{
    return kind == TYPE_S8 || kind == TYPE_S16 || kind == TYPE_S32 || kind == TYPE_S64;
}

static uint64_t extend(const struct component_type *type, uint64_t bits)
{
    uint64_t sign = is_signed(type->kind) ? (uint64_t)1 << (8 * type->size - 1) : 0;
    return (bits ^ sign) - sign;
}

static uint32_t take_member(struct lexer *lexer, const struct component_type *type)
{
    struct bytes name = lexer_take_string(lexer);
    for (uint32_t i = 0; i < type->count; i++)
        if (bytes_equal(name, type->members[i].name))
            return i;
    lexer_reject(lexer, "the type has no such member");
}

static uint32_t character_of(struct bytes text)
{
    uint32_t character = text.size == 1 ? text.data[0] : text.data[0] & 0x7fU >> text.size;
    for (size_t i = 1; i < text.size; i++)
        character = character << 6 | (text.data[i] & 0x3f);
    return character;
}

static struct component_value parse_list(struct lexer *lexer, const struct component_type *element)
{
    VECTOR(struct component_value) items = {0};
    while (!lexer_at_token(lexer, TOKEN_CLOSE))
        VECTOR_PUSH(lexer->arena, &items, value_parse(lexer, element));
    if (!type_is_number(element))
        return (struct component_value){.items = items.items, .count = items.count};
    uint8_t *packed = arena_alloc(lexer->arena, (size_t)items.count * element->size);
    for (uint32_t i = 0; i < items.count; i++)
        memcpy(packed + (size_t)i * element->size, &items.items[i].number, element->size);
    return (struct component_value){.data = packed, .count = items.count};
}

static struct component_value parse_bare(struct lexer *lexer, const struct component_type *type);

static struct component_value parse_fields(struct lexer *lexer, const struct component_type *type)
{
    struct component_value *items = ARENA_ARRAY(lexer->arena, struct component_value, type->count);
    for (uint32_t i = 0; i < type->count; i++) {
        lexer_expect_open(lexer);
        uint32_t field = lexer_accept_word(lexer, "field") ? take_member(lexer, type) : i;
        items[field] = parse_bare(lexer, type->members[field].type);
        lexer_expect_close(lexer);
    }
    return (struct component_value){.items = items};
}

static struct component_value parse_case(struct lexer *lexer, const struct component_type *type, uint32_t tag)
{
    if (!type->members[tag].type)
        return value_of_tag(tag);
    struct component_value payload = value_parse(lexer, type->members[tag].type);
    return (struct component_value){.items = arena_copy(lexer->arena, &payload, sizeof payload), .tag = tag};
}

static bool accept_constructor(struct lexer *lexer, const char *kind, struct bytes name)
{
    return lexer_accept_word(lexer, arena_format(lexer->arena, "%s.%.*s", kind, (int)name.size, name.data));
}

/* Without its parentheses. */
static struct component_value parse_bare(struct lexer *lexer, const struct component_type *type)
{
    const char *kind = type->kind == TYPE_STRING ? "str" : type->kind == TYPE_MAP ? "list" : type_kind_name(type->kind);
    for (uint32_t tag = 0; (type->kind == TYPE_OPTION || type->kind == TYPE_RESULT) && tag < type->count; tag++)
        if (accept_constructor(lexer, kind, type->members[tag].name))
            return parse_case(lexer, type, tag);
    if (!accept_constructor(lexer, kind, bytes_of_string("const")))
        lexer_expected(lexer, kind);
    struct component_value value = NO_VALUE;
    switch (type->kind) {
    case TYPE_BOOL: return value_of_number(!lexer_accept_word(lexer, "false") && lexer_accept_word(lexer, "true"));
    case TYPE_CHAR: return value_of_number(character_of(lexer_take_name(lexer)));
    case TYPE_STRING: return value_of_bytes(lexer_take_name(lexer));
    case TYPE_LIST:
    case TYPE_MAP: return parse_list(lexer, type->element);
    case TYPE_RECORD:
    case TYPE_TUPLE: return parse_fields(lexer, type);
    case TYPE_VARIANT:
    case TYPE_ENUM: return parse_case(lexer, type, take_member(lexer, type));
    case TYPE_FLAGS:
        while (lexer_at_token(lexer, TOKEN_STRING))
            value.number |= 1U << take_member(lexer, type);
        return value;
    default: {
        struct number_type number = {8 * type->size, type->kind == TYPE_F32 || type->kind == TYPE_F64};
        return value_of_number(extend(type, literal_take_number(lexer, number)));
    }
    }
}

struct component_value value_parse(struct lexer *lexer, const struct component_type *type)
{
    lexer_expect_open(lexer);
    struct component_value value = parse_bare(lexer, type);
    lexer_expect_close(lexer);
    return value;
}

static struct component_value item_of(const struct component_type *element, struct component_value list, uint32_t index)
{
    if (!type_is_number(element))
        return list.items[index];
    uint64_t bits = 0;
    memcpy(&bits, list.data + (size_t)index * element->size, element->size);
    return value_of_number(extend(element, bits));
}

static void print_float(struct buffer *text, double number)
{
    buffer_printf(text, "%a", isnan(number) ? NAN : number);
}

void value_print(struct buffer *text, const struct component_type *type, struct component_value value)
{
    if (!type) {
        buffer_printf(text, "nothing");
    } else if (type->kind == TYPE_STRING) {
        buffer_printf(text, "%u:", value.count);
        buffer_append(text, value.data, value.count);
    } else if (type_has_cases(type)) {
        const struct type_member *member = &type->members[value.tag];
        buffer_printf(text, "%.*s ", (int)member->name.size, member->name.data);
        value_print(text, member->type, member->type ? value.items[0] : NO_VALUE);
    } else if (type->kind == TYPE_RECORD || type->kind == TYPE_TUPLE || type->kind == TYPE_LIST ||
               type->kind == TYPE_MAP) {
        buffer_printf(text, "[");
        for (uint32_t i = 0; i < (type->element ? value.count : type->count); i++) {
            buffer_printf(text, "%s", i ? ", " : "");
            value_print(text, type->element ? type->element : type->members[i].type,
                        type->element ? item_of(type->element, value, i) : value.items[i]);
        }
        buffer_printf(text, "]");
    } else if (type->kind == TYPE_F32 || type->kind == TYPE_F64) {
        print_float(text, type->kind == TYPE_F32 ? value.f32 : value.f64);
    } else {
        buffer_printf(text, is_signed(type->kind) ? "%" PRId64 : "%" PRIu64, value.signed_number);
    }
}

static void print_result(struct component_caller *caller, struct host_call *call, struct component_value result)
{
    (void)call;
    const struct printer *printer = CONTAINER_OF(caller, struct printer, caller);
    value_print(printer->text, printer->type, result);
}

struct printer printer_of(const struct component_export *export, struct buffer *text)
{
    return (struct printer){{print_result}, export->type->element, text};
}
