/* Value types, signatures and type definitions. */
#include "runtime/wasm/text/parser.h"

static const struct {
    uint8_t byte;
    const char *name, *reference_name;
} abstract_types[] = {
#define X(name, byte, text, reference, top) {byte, text, reference},
    ABSTRACT_HEAP_TYPES(X)
#undef X
};

static const struct {
    uint8_t byte;
    wasm_type type;
    const char *name;
} plain_types[] = {
#define X(name, byte, text) {byte, WASM_##name, text},
    PLAIN_TYPES(X)
#undef X
};

/* A byte that stands for a type is a negative number in LEB128. */
enum { NEGATIVE_BYTE_BIAS = 0x80 };

int64_t parser_take_heap_type(struct parser *parser)
{
    for (size_t i = 0; i < COUNT_OF(abstract_types); i++)
        if (lexer_accept_word(&parser->lexer, abstract_types[i].name))
            return abstract_types[i].byte - NEGATIVE_BYTE_BIAS;
    return parser_take_index(parser, SPACE_TYPE);
}

/* The byte of a word such as "funcref", or 0. */
static uint8_t short_reference_at(const struct lexer *lexer)
{
    for (size_t i = 0; i < COUNT_OF(abstract_types); i++)
        if (lexer_at_word(lexer, abstract_types[i].reference_name))
            return abstract_types[i].byte;
    return 0;
}

bool parser_at_reference_type(const struct lexer *lexer)
{
    return short_reference_at(lexer) || lexer_at_list(lexer, "ref");
}

struct spelt_type parser_take_reference_type(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    uint8_t byte = short_reference_at(lexer);
    if (byte) {
        lexer_advance(lexer);
        return (struct spelt_type){CODE_NULLABLE_REF, byte - NEGATIVE_BYTE_BIAS};
    }
    if (!lexer_accept_list(lexer, "ref"))
        lexer_expected(lexer, "a type");
    struct spelt_type type = {.code = lexer_accept_word(lexer, "null") ? CODE_NULLABLE_REF : CODE_REF};
    type.heap = parser_take_heap_type(parser);
    lexer_expect_close(lexer);
    return type;
}

static struct spelt_type take_type(struct parser *parser, bool may_be_packed)
{
    for (size_t i = 0; i < COUNT_OF(plain_types); i++)
        if ((may_be_packed || !wasm_is_packed(plain_types[i].type)) &&
            lexer_accept_word(&parser->lexer, plain_types[i].name))
            return (struct spelt_type){.code = plain_types[i].byte};
    return parser_take_reference_type(parser);
}

struct spelt_type parser_take_value_type(struct parser *parser)
{
    return take_type(parser, false);
}

static struct spelt_type take_storage_type(struct parser *parser)
{
    return take_type(parser, true);
}

void parser_put_type(struct output *output, struct spelt_type type)
{
    output_byte(output, type.code);
    if (type.code == CODE_REF || type.code == CODE_NULLABLE_REF)
        output_signed(output, type.heap);
}

void parse_mutable_type(struct parser *parser, struct output *output, struct spelt_type (*take)(struct parser *))
{
    bool is_mutable = lexer_accept_list(&parser->lexer, "mut");
    parser_put_type(output, take(parser));
    output_byte(output, is_mutable);
    if (is_mutable)
        lexer_expect_close(&parser->lexer);
}

/* Lists such as (param $x i32) (param i32 i32): each has one item with a name, or any number without. */
static uint32_t parse_lists(struct parser *parser, struct output *output, const char *keyword, struct scope *scope,
                            void (*parse_item)(struct parser *, struct output *))
{
    struct lexer *lexer = &parser->lexer;
    uint32_t count = 0;
    for (; lexer_accept_list(lexer, keyword); lexer_expect_close(lexer)) {
        if (scope && lexer_at_token(lexer, TOKEN_ID)) {
            parser_declare(parser, scope, keyword);
            parse_item(parser, output);
            count++;
            continue;
        }
        for (; !lexer_at_token(lexer, TOKEN_CLOSE); count++) {
            parse_item(parser, output);
            if (scope)
                scope->count++;
        }
    }
    return count;
}

static void parse_value_type(struct parser *parser, struct output *output)
{
    parser_put_type(output, parser_take_value_type(parser));
}

static uint32_t parse_counted_lists(struct parser *parser, struct output *output, const char *keyword,
                                    struct scope *scope, void (*parse_item)(struct parser *, struct output *))
{
    uint32_t gap = output_gap(output);
    uint32_t count = parse_lists(parser, output, keyword, scope, parse_item);
    output_fill_gap(output, gap, count);
    return count;
}

static void parse_local(struct parser *parser, struct output *output)
{
    output_unsigned(output, 1);
    parse_value_type(parser, output);
}

void parse_locals(struct parser *parser, struct output *output)
{
    parse_counted_lists(parser, output, "local", &parser->scopes[SPACE_LOCAL], parse_local);
}

void parse_results(struct parser *parser, struct output *output)
{
    parse_counted_lists(parser, output, "result", NULL, parse_value_type);
}

/* Signatures. */

struct inline_signature {
    struct bytes binary; /* Stale once another is parsed. */
    uint32_t parameter_count, result_count;
};

static struct inline_signature take_signature(struct parser *parser, struct scope *parameters)
{
    struct inline_signature signature;
    struct output *output = &parser->signature;
    output->bytes.count = 0;
    output_byte(output, CODE_FUNCTION);
    signature.parameter_count = parse_counted_lists(parser, output, "param", parameters, parse_value_type);
    signature.result_count = parse_counted_lists(parser, output, "result", NULL, parse_value_type);
    signature.binary = output_since(output, 0);
    return signature;
}

static struct parsed_type function_type(struct parser *parser, struct inline_signature signature)
{
    struct bytes copy = {arena_copy(parser->arena, signature.binary.data, signature.binary.size),
                         signature.binary.size};
    return (struct parsed_type){.signature = copy, .parameter_count = signature.parameter_count};
}

/* Lets later signatures stand for the last type. */
static void offer_last_type(struct parser *parser)
{
    struct bytes signature = VECTOR_LAST(&parser->types).signature;
    if (signature.size && !symbols_find(&parser->signatures, signature))
        symbols_add(&parser->signatures, parser->arena, signature, parser->types.count - 1);
}

static uint32_t type_for(struct parser *parser, struct inline_signature signature, struct text_place place)
{
    const struct symbol *known = symbols_find(&parser->signatures, signature.binary);
    if (known)
        return known->value;
    output_bytes(parser_begin_item(parser, SECTION_TYPE, place), signature.binary.data, signature.binary.size);
    VECTOR_PUSH(parser->arena, &parser->types, function_type(parser, signature));
    offer_last_type(parser);
    return parser->types.count - 1;
}

uint32_t parser_take_type_use(struct parser *parser, struct scope *parameters)
{
    struct lexer *lexer = &parser->lexer;
    struct text_place place = lexer->token.place;
    if (!lexer_accept_list(lexer, "type"))
        return type_for(parser, take_signature(parser, parameters), place);

    uint32_t index = parser_take_index(parser, SPACE_TYPE);
    lexer_expect_close(lexer);
    struct inline_signature signature = take_signature(parser, parameters);
    bool is_repeated = signature.parameter_count || signature.result_count;
    if (index >= parser->types.count) {
        if (is_repeated && parser->has_all_types)
            lexer_fail_at(lexer, place, "unknown type %u", index);
        parser->used_later_type = true;
        return index;
    }
    if (is_repeated && !bytes_equal(signature.binary, parser->types.items[index].signature))
        lexer_fail_at(lexer, place, "inline function type does not match type %u", index);
    if (parameters)
        parameters->count = parser->types.items[index].parameter_count;
    return index;
}

void parse_block_type(struct parser *parser, struct output *output)
{
    struct lexer start = parser->lexer;
    if (lexer_at_list(&start, "type")) {
        output_signed(output, parser_take_type_use(parser, NULL));
        return;
    }
    struct inline_signature signature = take_signature(parser, NULL);
    if (signature.parameter_count || signature.result_count > 1) {
        output_signed(output, type_for(parser, signature, start.token.place));
    } else if (signature.result_count == 0) {
        output_byte(output, CODE_EMPTY_BLOCK);
    } else {
        parser->lexer = start;
        parse_lists(parser, output, "param", NULL, parse_value_type);
        parse_lists(parser, output, "result", NULL, parse_value_type);
    }
}

/* Definitions. */

static void parse_field(struct parser *parser, struct output *output)
{
    parse_mutable_type(parser, output, take_storage_type);
}

static void parse_composite_type(struct parser *parser, struct output *output)
{
    struct lexer *lexer = &parser->lexer;
    struct parsed_type type = {0};
    lexer_expect_open(lexer);
    if (lexer_accept_word(lexer, "func")) {
        type = function_type(parser, take_signature(parser, &(struct scope){0}));
        output_bytes(output, type.signature.data, type.signature.size);
    } else if (lexer_accept_word(lexer, "struct")) {
        output_byte(output, CODE_STRUCT);
        parse_counted_lists(parser, output, "field", &type.fields, parse_field);
    } else if (lexer_accept_word(lexer, "array")) {
        output_byte(output, CODE_ARRAY);
        parse_field(parser, output);
    } else {
        lexer_expected(lexer, "func, struct or array");
    }
    lexer_expect_close(lexer);
    VECTOR_PUSH(parser->arena, &parser->types, type);
}

/* Returns whether it is final and has no supertype, like the type that a signature stands for. */
static bool parse_subtype(struct parser *parser, struct output *output)
{
    struct lexer *lexer = &parser->lexer;
    lexer_accept_id(lexer);
    if (!lexer_accept_list(lexer, "sub")) {
        parse_composite_type(parser, output);
        return true;
    }
    bool is_final = lexer_accept_word(lexer, "final");
    output_byte(output, is_final ? CODE_FINAL_SUBTYPE : CODE_SUBTYPE);
    uint32_t gap = output_gap(output), supertypes = 0;
    for (; parser_at_index(lexer); supertypes++)
        output_unsigned(output, parser_take_index(parser, SPACE_TYPE));
    output_fill_gap(output, gap, supertypes);
    parse_composite_type(parser, output);
    lexer_expect_close(lexer);
    return is_final && supertypes == 0;
}

/* Returns whether it has just one type, which parse_subtype finds plain. */
static bool parse_recursion_group(struct parser *parser, struct output *output)
{
    struct lexer *lexer = &parser->lexer;
    output_byte(output, CODE_RECURSION_GROUP);
    uint32_t gap = output_gap(output), count = 0;
    bool is_plain = false;
    for (; !lexer_at_token(lexer, TOKEN_CLOSE); count++) {
        output_mark(output, lexer->token.place);
        lexer_expect_list(lexer, "type");
        is_plain = parse_subtype(parser, output);
        lexer_expect_close(lexer);
    }
    output_fill_gap(output, gap, count);
    return is_plain && count == 1;
}

void parse_type_field(struct parser *parser, struct text_place place, bool is_group)
{
    struct output *output = parser_begin_item(parser, SECTION_TYPE, place);
    if (is_group ? parse_recursion_group(parser, output) : parse_subtype(parser, output))
        offer_last_type(parser);
}
