/* Element and data segments. */
#include "runtime/wasm/text/parser.h"

/* (keyword instruction...), or a single folded instruction. */
static void parse_wrapped_expression(struct parser *parser, struct output *output, const char *keyword)
{
    if (accept_list(&parser->lexer, keyword)) {
        parse_expression(parser, output);
        expect_close(&parser->lexer);
    } else {
        parse_folded_expression(parser, output);
    }
}

/* Writes the table or memory, and the position in it. */
static void parse_target(struct parser *parser, struct output *output, enum space space)
{
    bool is_wrapped = accept_list(&parser->lexer, space_keyword(space));
    put_unsigned(output, is_wrapped ? take_index(parser, space) : take_optional_index(parser, space));
    if (is_wrapped)
        expect_close(&parser->lexer);
    parse_wrapped_expression(parser, output, "offset");
}

static void put_start_of(struct output *output, uint32_t target, bool is_64)
{
    put_unsigned(output, target);
    put_opcode(output, is_64 ? OP_I64_CONST : OP_I32_CONST);
    put_signed(output, 0);
    put_opcode(output, OP_END);
}

static void parse_function_index(struct parser *parser, struct output *output)
{
    output_mark(output, parser->lexer.token.place);
    put_unsigned(output, take_index(parser, SPACE_FUNCTION));
}

static void parse_function_reference(struct parser *parser, struct output *output)
{
    output_mark(output, parser->lexer.token.place);
    parse_instruction(parser, output, OP_REF_FUNC);
    put_opcode(output, OP_END);
}

static void parse_item(struct parser *parser, struct output *output)
{
    parse_wrapped_expression(parser, output, "item");
}

static uint32_t parse_items(struct parser *parser, struct output *output,
                            void (*parse)(struct parser *, struct output *))
{
    uint32_t gap = put_gap(output), count = 0;
    for (; !at_token(&parser->lexer, TOKEN_CLOSE); count++)
        parse(parser, output);
    fill_gap(output, gap, count);
    return count;
}

void parse_element_segment(struct parser *parser, struct text_place place)
{
    struct lexer *lexer = &parser->lexer;
    struct output *output = begin_item(parser, SECTION_ELEMENT, place);
    uint32_t gap = put_gap(output), flags = SEGMENT_IS_INACTIVE;
    accept_id(lexer);
    if (accept_word(lexer, "declare")) {
        flags |= SEGMENT_IS_DECLARED;
    } else if (at_unsigned(lexer) || (at_token(lexer, TOKEN_OPEN) && !at_reference_type(lexer))) {
        flags = SEGMENT_HAS_TARGET;
        parse_target(parser, output, SPACE_TABLE);
    }
    if (at_reference_type(lexer)) {
        flags |= SEGMENT_HAS_EXPRESSIONS;
        put_type(output, take_reference_type(parser));
        parse_items(parser, output, parse_item);
    } else {
        accept_word(lexer, "func");
        put_byte(output, WASM_KIND_FUNCTION);
        parse_items(parser, output, parse_function_index);
    }
    fill_gap(output, gap, flags);
}

uint32_t parse_inline_elements(struct parser *parser, uint32_t table, bool is_64, struct spelt_type type)
{
    struct lexer *lexer = &parser->lexer;
    struct output *output = begin_item(parser, SECTION_ELEMENT, lexer->token.place);
    expect_list(lexer, "elem");
    put_unsigned(output, SEGMENT_HAS_TARGET | SEGMENT_HAS_EXPRESSIONS);
    put_start_of(output, table, is_64);
    put_type(output, type);
    uint32_t count = parse_items(parser, output, at_index(lexer) ? parse_function_reference : parse_item);
    expect_close(lexer);
    return count;
}

static uint32_t parse_strings(struct parser *parser, struct output *output)
{
    uint32_t gap = put_gap(output), start = output->bytes.count;
    while (!at_token(&parser->lexer, TOKEN_CLOSE)) {
        struct bytes string = take_string(&parser->lexer);
        put_bytes(output, string.data, string.size);
    }
    fill_gap_with_size(output, gap);
    return output->bytes.count - start;
}

void parse_data_segment(struct parser *parser, struct text_place place)
{
    struct lexer *lexer = &parser->lexer;
    struct output *output = begin_item(parser, SECTION_DATA, place);
    accept_id(lexer);
    bool is_active = at_unsigned(lexer) || at_token(lexer, TOKEN_OPEN);
    put_unsigned(output, is_active ? SEGMENT_HAS_TARGET : SEGMENT_IS_INACTIVE);
    if (is_active)
        parse_target(parser, output, SPACE_MEMORY);
    parse_strings(parser, output);
}

uint32_t parse_inline_data(struct parser *parser, uint32_t memory, bool is_64)
{
    struct output *output = begin_item(parser, SECTION_DATA, parser->lexer.token.place);
    expect_list(&parser->lexer, "data");
    put_unsigned(output, SEGMENT_HAS_TARGET);
    put_start_of(output, memory, is_64);
    uint32_t size = parse_strings(parser, output);
    expect_close(&parser->lexer);
    return size;
}
