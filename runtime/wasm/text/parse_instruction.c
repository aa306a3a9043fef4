/* One instruction and its immediates. */
#include "runtime/wasm/text/parser.h"

#include <pthread.h>

static struct symbols opcodes;

static void index_opcodes(void)
{
    static char names[WASM_OPCODE_COUNT][WASM_OPCODE_NAME_SIZE];
    static struct symbol slots[1024];
    static_assert(WASM_OPCODE_COUNT < COUNT_OF(slots) / 4 * 3, "the map has no arena to grow in");
    opcodes = (struct symbols){.slots = slots, .capacity = COUNT_OF(slots)};
    for (enum wasm_opcode opcode = OP_ILLEGAL + 1; opcode < WASM_OPCODE_COUNT; opcode++) {
        struct bytes name = bytes_of_string(wasm_opcode_name(opcode, names[opcode]));
        /* Of two that share a name, the first stands for both until the immediates are known. */
        if (!symbols_find(&opcodes, name))
            symbols_add(&opcodes, NULL, name, opcode);
    }
}

enum wasm_opcode parser_take_opcode(struct parser *parser)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_opcodes);
    struct lexer *lexer = &parser->lexer;
    if (!lexer_at_token(lexer, TOKEN_WORD))
        lexer_expected(lexer, "an instruction");
    const struct symbol *symbol = symbols_find(&opcodes, lexer->token.text);
    if (!symbol)
        lexer_reject(lexer, "unknown operator");
    lexer_advance(lexer);
    return symbol->value;
}

void parser_put_opcode(struct output *output, enum wasm_opcode opcode)
{
    uint32_t encoding = wasm_opcodes[opcode].encoding, prefix = encoding >> ENCODING_PREFIX_SHIFT;
    output_byte(output, (uint8_t)(prefix ? prefix : encoding));
    if (prefix)
        output_unsigned(output, encoding - (prefix << ENCODING_PREFIX_SHIFT));
}

static uint32_t take_label(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    if (literal_at_unsigned(lexer))
        return (uint32_t)literal_take_unsigned(lexer, 32);
    if (!lexer_at_token(lexer, TOKEN_ID))
        lexer_expected(lexer, "a label");
    struct text_place place = lexer->token.place;
    struct bytes name = lexer_accept_id(lexer);
    const struct symbol *label = symbols_find(&parser->labels, name);
    if (!label || label->value == 0)
        lexer_fail_at(lexer, place, "unknown label $%s", wasm_printable(name).text);
    return parser->label_count - label->value;
}

static void parse_labels(struct parser *parser, struct output *output)
{
    uint32_t gap = output_gap(output), count = 0;
    for (output_unsigned(output, take_label(parser)); parser_at_index(&parser->lexer); count++)
        output_unsigned(output, take_label(parser));
    output_fill_gap(output, gap, count);
}

static bool parse_catch_clause(struct parser *parser, struct output *output)
{
    static const char *const keywords[] = {[WASM_CATCH] = "catch",
                                           [WASM_CATCH_REF] = "catch_ref",
                                           [WASM_CATCH_ALL] = "catch_all",
                                           [WASM_CATCH_ALL_REF] = "catch_all_ref"};
    for (enum wasm_catch_kind kind = WASM_CATCH; kind <= WASM_CATCH_ALL_REF; kind++) {
        if (!lexer_accept_list(&parser->lexer, keywords[kind]))
            continue;
        output_byte(output, kind);
        if (kind == WASM_CATCH || kind == WASM_CATCH_REF)
            output_unsigned(output, parser_take_index(parser, SPACE_TAG));
        output_unsigned(output, take_label(parser));
        lexer_expect_close(&parser->lexer);
        return true;
    }
    return false;
}

static void parse_catch_clauses(struct parser *parser, struct output *output)
{
    uint32_t gap = output_gap(output), count = 0;
    while (parse_catch_clause(parser, output))
        count++;
    output_fill_gap(output, gap, count);
}

static void parse_index(struct parser *parser, struct output *output, enum space space)
{
    output_unsigned(output, parser_take_index(parser, space));
}

static void parse_type_and_index(struct parser *parser, struct output *output, enum space space)
{
    parse_index(parser, output, SPACE_TYPE);
    parse_index(parser, output, space);
}

static void parse_type_and_field(struct parser *parser, struct output *output)
{
    uint32_t type = parser_take_index(parser, SPACE_TYPE);
    output_unsigned(output, type);
    const struct scope *fields = type < parser->types.count ? &parser->types.items[type].fields : &(struct scope){0};
    output_unsigned(output, parser_take_index_in(parser, fields, "field"));
}

static void parse_indirect_callee(struct parser *parser, struct output *output)
{
    uint32_t table = parser_take_optional_index(parser, SPACE_TABLE);
    output_unsigned(output, parser_take_type_use(parser, NULL));
    output_unsigned(output, table);
}

static void parse_both_or_neither(struct parser *parser, struct output *output, enum space space)
{
    bool are_given = parser_at_index(&parser->lexer);
    for (int i = 0; i < 2; i++)
        output_unsigned(output, are_given ? parser_take_index(parser, space) : 0);
}

/* Whether an optional index is there, given that another index or a memory argument must follow it. */
static bool at_first_of_two(const struct lexer *lexer)
{
    struct lexer ahead = *lexer;
    if (!parser_at_index(&ahead))
        return false;
    lexer_advance(&ahead);
    return parser_at_index(&ahead) ||
           (lexer_at_token(&ahead, TOKEN_WORD) && memchr(ahead.token.text.data, '=', ahead.token.text.size));
}

static void parse_segment_and_target(struct parser *parser, struct output *output, enum space segments,
                                     enum space targets)
{
    uint32_t target = at_first_of_two(&parser->lexer) ? parser_take_index(parser, targets) : 0;
    parse_index(parser, output, segments);
    output_unsigned(output, target);
}

static void parse_lane(struct parser *parser, struct output *output)
{
    output_byte(output, (uint8_t)literal_take_unsigned(&parser->lexer, 8));
}

static void parse_access(struct parser *parser, struct output *output, enum wasm_opcode opcode, bool has_lane)
{
    struct lexer *lexer = &parser->lexer;
    uint32_t memory = !has_lane || at_first_of_two(lexer) ? parser_take_optional_index(parser, SPACE_MEMORY) : 0;
    uint64_t offset = 0, alignment = 1U << wasm_opcodes[opcode].alignment;
    literal_accept_keyed_number(lexer, "offset=", &offset);
    struct text_place place = lexer->token.place;
    literal_accept_keyed_number(lexer, "align=", &alignment);
    if (__builtin_popcountll(alignment) != 1)
        lexer_fail_at(lexer, place, "alignment must be a power of two");

    output_unsigned(output, (unsigned)__builtin_ctzll(alignment) | (memory ? ALIGNMENT_HAS_MEMORY : 0));
    if (memory)
        output_unsigned(output, memory);
    output_unsigned(output, offset);
    if (has_lane)
        parse_lane(parser, output);
}

static void parse_little_endian(struct parser *parser, struct output *output, struct number_type type)
{
    uint64_t bits = literal_take_number(&parser->lexer, type);
    output_bytes(output, &bits, type.bits / 8);
}

static void parse_vector(struct parser *parser, struct output *output)
{
    struct number_type lane = literal_take_vector_shape(&parser->lexer);
    for (unsigned bits = 0; bits < 128; bits += lane.bits)
        parse_little_endian(parser, output, lane);
}

static void parse_shuffle(struct parser *parser, struct output *output)
{
    for (int i = 0; i < 16; i++)
        parse_lane(parser, output);
}

static void parse_branching_cast(struct parser *parser, struct output *output)
{
    uint32_t label = take_label(parser);
    struct spelt_type from = parser_take_reference_type(parser), to = parser_take_reference_type(parser);
    output_byte(output, (from.code == CODE_NULLABLE_REF ? CAST_FROM_NULLABLE : 0) |
                            (to.code == CODE_NULLABLE_REF ? CAST_TO_NULLABLE : 0));
    output_unsigned(output, label);
    output_signed(output, from.heap);
    output_signed(output, to.heap);
}

static void parse_cast(struct parser *parser, struct output *output, enum wasm_opcode opcode)
{
    struct spelt_type type = parser_take_reference_type(parser);
    if (type.code == CODE_NULLABLE_REF)
        opcode = opcode == OP_REF_TEST ? OP_REF_TEST_NULL : OP_REF_CAST_NULL;
    parser_put_opcode(output, opcode);
    output_signed(output, type.heap);
}

void parse_instruction(struct parser *parser, struct output *output, enum wasm_opcode opcode)
{
    struct lexer *lexer = &parser->lexer;
    if (opcode == OP_SELECT && lexer_at_list(lexer, "result"))
        opcode = OP_SELECT_TYPED;
    enum wasm_immediates immediates = wasm_opcodes[opcode].immediates;
    if (immediates != IMM_CAST)
        parser_put_opcode(output, opcode);

    switch (immediates) {
    case IMM_NONE: break;
    case IMM_LABEL: output_unsigned(output, take_label(parser)); break;
    case IMM_FUNCTION: parse_index(parser, output, SPACE_FUNCTION); break;
    case IMM_LOCAL: parse_index(parser, output, SPACE_LOCAL); break;
    case IMM_GLOBAL: parse_index(parser, output, SPACE_GLOBAL); break;
    case IMM_TABLE: output_unsigned(output, parser_take_optional_index(parser, SPACE_TABLE)); break;
    case IMM_MEMORY: output_unsigned(output, parser_take_optional_index(parser, SPACE_MEMORY)); break;
    case IMM_TAG: parse_index(parser, output, SPACE_TAG); break;
    case IMM_TYPE: parse_index(parser, output, SPACE_TYPE); break;
    case IMM_DATA: parse_index(parser, output, SPACE_DATA); break;
    case IMM_ELEMENT: parse_index(parser, output, SPACE_ELEMENT); break;
    case IMM_TYPE_TABLE: parse_indirect_callee(parser, output); break;
    case IMM_TYPE_FIELD: parse_type_and_field(parser, output); break;
    case IMM_TYPE_COUNT:
        parse_index(parser, output, SPACE_TYPE);
        output_unsigned(output, literal_take_unsigned(lexer, 32));
        break;
    case IMM_TYPE_DATA: parse_type_and_index(parser, output, SPACE_DATA); break;
    case IMM_TYPE_ELEMENT: parse_type_and_index(parser, output, SPACE_ELEMENT); break;
    case IMM_TYPE_TYPE: parse_type_and_index(parser, output, SPACE_TYPE); break;
    case IMM_MEMORY_MEMORY: parse_both_or_neither(parser, output, SPACE_MEMORY); break;
    case IMM_TABLE_TABLE: parse_both_or_neither(parser, output, SPACE_TABLE); break;
    case IMM_DATA_MEMORY: parse_segment_and_target(parser, output, SPACE_DATA, SPACE_MEMORY); break;
    case IMM_ELEMENT_TABLE: parse_segment_and_target(parser, output, SPACE_ELEMENT, SPACE_TABLE); break;
    case IMM_BLOCK: parse_block_type(parser, output); break;
    case IMM_CATCHES:
        parse_block_type(parser, output);
        parse_catch_clauses(parser, output);
        break;
    case IMM_LABELS: parse_labels(parser, output); break;
    case IMM_VALUE_TYPES: parse_results(parser, output); break;
    case IMM_HEAP_TYPE: output_signed(output, parser_take_heap_type(parser)); break;
    case IMM_CAST:
    case IMM_NULLABLE_CAST: parse_cast(parser, output, opcode); break;
    case IMM_LABEL_CAST: parse_branching_cast(parser, output); break;
    case IMM_I32: output_signed(output, (int32_t)literal_take_number(lexer, (struct number_type){32, false})); break;
    case IMM_I64: output_signed(output, (int64_t)literal_take_number(lexer, (struct number_type){64, false})); break;
    case IMM_F32: parse_little_endian(parser, output, (struct number_type){32, true}); break;
    case IMM_F64: parse_little_endian(parser, output, (struct number_type){64, true}); break;
    case IMM_V128: (opcode == OP_V128_CONST ? parse_vector : parse_shuffle)(parser, output); break;
    case IMM_LANE: parse_lane(parser, output); break;
    case IMM_ZERO_BYTE: output_byte(output, 0); break;
    case IMM_ATOMIC:
    case IMM_LOAD:
    case IMM_STORE: parse_access(parser, output, opcode, false); break;
    case IMM_LOAD_LANE:
    case IMM_STORE_LANE: parse_access(parser, output, opcode, true); break;
    }
}
