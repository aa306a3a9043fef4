/* Functions, tables, memories, globals and tags, with their imports and exports. */
#include "runtime/wasm/text/parser.h"

/* Returns whether it is i64. */
static bool take_address_type(struct lexer *lexer)
{
    return !lexer_accept_word(lexer, "i32") && lexer_accept_word(lexer, "i64");
}

static void put_limits(struct output *output, struct wasm_limits limits)
{
    output_byte(output, (limits.has_maximum ? LIMITS_HAVE_MAXIMUM : 0) | (limits.is_64 ? LIMITS_ARE_64 : 0) |
                            (limits.is_shared ? LIMITS_ARE_SHARED : 0));
    output_unsigned(output, limits.minimum);
    if (limits.has_maximum)
        output_unsigned(output, limits.maximum);
}

static struct wasm_limits take_limits(struct lexer *lexer, bool is_64)
{
    struct wasm_limits limits = {.minimum = literal_take_unsigned(lexer, 64), .is_64 = is_64};
    limits.has_maximum = literal_at_unsigned(lexer);
    if (limits.has_maximum)
        limits.maximum = literal_take_unsigned(lexer, 64);
    return limits;
}

static struct wasm_limits exactly(uint64_t size, bool is_64)
{
    return (struct wasm_limits){size, size, true, is_64};
}

static void parse_table(struct parser *parser, struct output *output, uint32_t index, bool is_import)
{
    struct lexer *lexer = &parser->lexer;
    bool is_64 = take_address_type(lexer);
    if (!is_import && parser_at_reference_type(lexer)) {
        struct spelt_type type = parser_take_reference_type(parser);
        parser_put_type(output, type);
        put_limits(output, exactly(parse_inline_elements(parser, index, is_64, type), is_64));
        return;
    }
    struct wasm_limits limits = take_limits(lexer, is_64);
    struct spelt_type type = parser_take_reference_type(parser);
    bool has_initializer = !is_import && !lexer_at_token(lexer, TOKEN_CLOSE);
    if (has_initializer)
        output_bytes(output, (uint8_t[]){CODE_TABLE_WITH_INITIALIZER, 0}, 2);
    parser_put_type(output, type);
    put_limits(output, limits);
    if (has_initializer)
        parse_expression(parser, output);
}

static void parse_memory(struct parser *parser, struct output *output, uint32_t index, bool is_import)
{
    struct lexer *lexer = &parser->lexer;
    bool is_64 = take_address_type(lexer);
    if (!is_import && lexer_at_list(lexer, "data")) {
        uint64_t size = align_up(parse_inline_data(parser, index, is_64), WASM_PAGE_SIZE);
        put_limits(output, exactly(size / WASM_PAGE_SIZE, is_64));
        return;
    }
    struct wasm_limits limits = take_limits(lexer, is_64);
    limits.is_shared = lexer_accept_word(lexer, "shared");
    put_limits(output, limits);
}

static void parse_body(struct parser *parser, struct text_place place)
{
    struct output *output = parser_begin_item(parser, SECTION_CODE, place);
    uint32_t gap = output_gap(output);
    parse_locals(parser, output);
    parse_expression(parser, output);
    output_fill_gap_with_size(output, gap);
}

/* What follows the name, the exports and the import. */
static void parse_description(struct parser *parser, struct output *output, enum space space, bool is_import,
                              struct text_place place)
{
    uint32_t index = parser->written[space]++;
    parser->scopes[SPACE_LOCAL] = (struct scope){0};
    switch (space) {
    case SPACE_FUNCTION:
        output_unsigned(output, parser_take_type_use(parser, &parser->scopes[SPACE_LOCAL]));
        if (!is_import)
            parse_body(parser, place);
        break;
    case SPACE_TABLE: parse_table(parser, output, index, is_import); break;
    case SPACE_MEMORY: parse_memory(parser, output, index, is_import); break;
    case SPACE_GLOBAL:
        parse_mutable_type(parser, output, parser_take_value_type);
        if (!is_import)
            parse_expression(parser, output);
        break;
    case SPACE_TAG:
        output_byte(output, 0);
        output_unsigned(output, parser_take_type_use(parser, &(struct scope){0}));
        break;
    default: UNREACHABLE();
    }
}

static struct output *begin_import(struct parser *parser, struct text_place place)
{
    struct output *output = parser_begin_item(parser, SECTION_IMPORT, place);
    output_name(output, lexer_take_name(&parser->lexer));
    output_name(output, lexer_take_name(&parser->lexer));
    return output;
}

static struct output *begin_export(struct parser *parser, struct text_place place)
{
    struct output *output = parser_begin_item(parser, SECTION_EXPORT, place);
    output_name(output, lexer_take_name(&parser->lexer));
    return output;
}

void parse_definition(struct parser *parser, enum space space, struct text_place place)
{
    static const enum wasm_section sections[] = {
        [SPACE_FUNCTION] = SECTION_FUNCTION, [SPACE_TABLE] = SECTION_TABLE, [SPACE_MEMORY] = SECTION_MEMORY,
        [SPACE_GLOBAL] = SECTION_GLOBAL,     [SPACE_TAG] = SECTION_TAG,
    };
    struct lexer *lexer = &parser->lexer;
    lexer_accept_id(lexer);
    for (; lexer_accept_list(lexer, "export"); lexer_expect_close(lexer)) {
        struct output *output = begin_export(parser, lexer->token.place);
        output_byte(output, space);
        output_unsigned(output, parser->written[space]);
    }
    bool is_import = lexer_accept_list(lexer, "import");
    struct output *output = is_import ? begin_import(parser, place) : parser_begin_item(parser, sections[space], place);
    if (is_import) {
        output_byte(output, space);
        lexer_expect_close(lexer);
    }
    parse_description(parser, output, space, is_import, place);
}

void parse_import(struct parser *parser, struct text_place place)
{
    struct output *output = begin_import(parser, place);
    enum space space = parser_take_external_kind(&parser->lexer);
    output_byte(output, space);
    lexer_accept_id(&parser->lexer);
    parse_description(parser, output, space, true, place);
    lexer_expect_close(&parser->lexer);
}

void parse_export(struct parser *parser, struct text_place place)
{
    struct output *output = begin_export(parser, place);
    enum space space = parser_take_external_kind(&parser->lexer);
    output_byte(output, space);
    output_unsigned(output, parser_take_index(parser, space));
    lexer_expect_close(&parser->lexer);
}
