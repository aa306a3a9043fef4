/* Element and data segments. */
#include "runtime/wasm/text/parser.h"

/* (keyword instruction...), or a single folded instruction. */
static void parse_wrapped_expression(struct parser *parser, struct output *output, const char *keyword)
{
    if (lexer_accept_list(&parser->lexer, keyword)) {
        parse_expression(parser, output);
        lexer_expect_close(&parser->lexer);
    } else {
        parse_folded_expression(parser, output);
    }
}

/* Writes the table or memory, and the position in it. */
static void parse_target(struct parser *parser, struct output *output, enum space space)
{
    bool is_wrapped = lexer_accept_list(&parser->lexer, parser_space_keyword(space));
    output_unsigned(output, is_wrapped ? parser_take_index(parser, space) : parser_take_optional_index(parser, space));
    if (is_wrapped)
        lexer_expect_close(&parser->lexer);
    parse_wrapped_expression(parser, output, "offset");
}

static void put_start_of(struct output *output, uint32_t target, bool is_64)
{
    output_unsigned(output, target);
    parser_put_opcode(output, is_64 ? OP_I64_CONST : OP_I32_CONST);
    output_signed(output, 0);
    parser_put_opcode(output, OP_END);
}

static void parse_function_index(struct parser *parser, struct output *output)
{
    output_mark(output, parser->lexer.token.place);
    output_unsigned(output, parser_take_index(parser, SPACE_FUNCTION));
}

static void parse_function_reference(struct parser *parser, struct output *output)
{
    output_mark(output, parser->lexer.token.place);
    parse_instruction(parser, output, OP_REF_FUNC);
    parser_put_opcode(output, OP_END);
}

static void parse_item(struct parser *parser, struct output *output)
{
    parse_wrapped_expression(parser, output, "item");
}

static uint32_t parse_items(struct parser *parser, struct output *output,
                            void (*parse)(struct parser *, struct output *))
{
    uint32_t gap = output_gap(output), count = 0;
    for (; !lexer_at_token(&parser->lexer, TOKEN_CLOSE); count++)
        parse(parser, output);
    output_fill_gap(output, gap, count);
    return count;
}

void parse_element_segment(struct parser *parser, struct text_place place)
{
    struct lexer *lexer = &parser->lexer;
    struct output *output = parser_begin_item(parser, SECTION_ELEMENT, place);
    uint32_t gap = output_gap(output), flags = SEGMENT_IS_INACTIVE;
    lexer_accept_id(lexer);
    if (lexer_accept_word(lexer, "declare")) {
        flags |= SEGMENT_IS_DECLARED;
    } else if (literal_at_unsigned(lexer) || (lexer_at_token(lexer, TOKEN_OPEN) && !parser_at_reference_type(lexer))) {
        flags = SEGMENT_HAS_TARGET;
        parse_target(parser, output, SPACE_TABLE);
    }
    if (parser_at_reference_type(lexer)) {
        flags |= SEGMENT_HAS_EXPRESSIONS;
        parser_put_type(output, parser_take_reference_type(parser));
        parse_items(parser, output, parse_item);
    } else {
        lexer_accept_word(lexer, "func");
        output_byte(output, WASM_KIND_FUNCTION);
        parse_items(parser, output, parse_function_index);
    }
    output_fill_gap(output, gap, flags);
}

uint32_t parse_inline_elements(struct parser *parser, uint32_t table, bool is_64, struct spelt_type type)
{
    struct lexer *lexer = &parser->lexer;
    struct output *output = parser_begin_item(parser, SECTION_ELEMENT, lexer->token.place);
    lexer_expect_list(lexer, "elem");
    output_unsigned(output, SEGMENT_HAS_TARGET | SEGMENT_HAS_EXPRESSIONS);
    put_start_of(output, table, is_64);
    parser_put_type(output, type);
    uint32_t count = parse_items(parser, output, parser_at_index(lexer) ? parse_function_reference : parse_item);
    lexer_expect_close(lexer);
    return count;
}

static uint32_t parse_strings(struct parser *parser, struct output *output)
{
    uint32_t gap = output_gap(output), start = output->bytes.count;
    while (!lexer_at_token(&parser->lexer, TOKEN_CLOSE)) {
        struct bytes string = lexer_take_string(&parser->lexer);
        output_bytes(output, string.data, string.size);
    }
    output_fill_gap_with_size(output, gap);
    return output->bytes.count - start;
}

void parse_data_segment(struct parser *parser, struct text_place place)
{
    struct lexer *lexer = &parser->lexer;
    struct output *output = parser_begin_item(parser, SECTION_DATA, place);
    lexer_accept_id(lexer);
    bool is_active = literal_at_unsigned(lexer) || lexer_at_token(lexer, TOKEN_OPEN);
    output_unsigned(output, is_active ? SEGMENT_HAS_TARGET : SEGMENT_IS_INACTIVE);
    if (is_active)
        parse_target(parser, output, SPACE_MEMORY);
    parse_strings(parser, output);
}

uint32_t parse_inline_data(struct parser *parser, uint32_t memory, bool is_64)
{
    struct output *output = parser_begin_item(parser, SECTION_DATA, parser->lexer.token.place);
    lexer_expect_list(&parser->lexer, "data");
    output_unsigned(output, SEGMENT_HAS_TARGET);
    put_start_of(output, memory, is_64);
    uint32_t size = parse_strings(parser, output);
    lexer_expect_close(&parser->lexer);
    return size;
}
