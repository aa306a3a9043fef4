/* Sequences of instructions, flat or folded. What is open is kept on a stack of its own, so nesting has no limit. */
#include "runtime/wasm/text/parser.h"

enum construct_kind {
    CONSTRUCT_FLAT_BLOCK,   /* block ... end */
    CONSTRUCT_FOLDED_BLOCK, /* (block ...) */
    CONSTRUCT_OPERANDS,     /* (i32.add ...) */
    CONSTRUCT_CONDITION,    /* (if ... up to its (then */
    CONSTRUCT_CLAUSE,       /* Within (then ...), (else ...), (do ...), (catch ...) and the like. */
    CONSTRUCT_CLAUSES,      /* After one of those. */
};

struct construct {
    enum construct_kind kind;
    enum wasm_opcode part; /* What began it, or its latest part. */
    struct text_place place;
    uint32_t postponed; /* Where its instruction waits. */
    uint32_t shadowed;  /* What its label's name stood for before. */
    struct bytes label;
};

static void bind_label(struct parser *parser, struct construct *block)
{
    parser->label_count++;
    if (block->label.size == 0)
        return;
    struct symbol *symbol = symbols_find(&parser->labels, block->label);
    if (!symbol)
        symbol = symbols_add(&parser->labels, parser->arena, block->label, 0);
    block->shadowed = symbol->value;
    symbol->value = parser->label_count;
}

static void unbind_label(struct parser *parser, const struct construct *block)
{
    parser->label_count--;
    if (block->label.size)
        symbols_find(&parser->labels, block->label)->value = block->shadowed;
}

static void check_repeated_label(struct parser *parser, const struct construct *block)
{
    struct text_place place = parser->lexer.token.place;
    struct bytes name = lexer_accept_id(&parser->lexer);
    if (name.size && !bytes_equal(name, block->label))
        lexer_fail_at(&parser->lexer, place, "mismatching label $%s", wasm_printable(name).text);
}

static bool opens_block(enum wasm_opcode opcode)
{
    return wasm_opcodes[opcode].immediates == IMM_BLOCK || opcode == OP_TRY_TABLE;
}

static bool ends_part(enum wasm_opcode opcode)
{
    return opcode == OP_END || opcode == OP_ELSE || opcode == OP_CATCH || opcode == OP_CATCH_ALL ||
           opcode == OP_DELEGATE;
}

static bool may_follow(enum wasm_opcode part, enum wasm_opcode next)
{
    switch (next) {
    case OP_ELSE: return part == OP_IF;
    case OP_CATCH:
    case OP_CATCH_ALL: return part == OP_TRY || part == OP_CATCH;
    case OP_DELEGATE: return part == OP_TRY;
    default: return false;
    }
}

static _Noreturn void fail_misplaced(const struct parser *parser, enum wasm_opcode opcode, struct text_place place)
{
    char name[WASM_OPCODE_NAME_SIZE];
    lexer_fail_at(&parser->lexer, place, "unexpected token '%s'", wasm_opcode_name(opcode, name));
}

static void write_instruction(struct parser *parser, struct output *output, enum wasm_opcode opcode,
                              struct text_place place)
{
    output_mark(output, place);
    parse_instruction(parser, output, opcode);
}

static void write_postponed(struct parser *parser, struct output *output, const struct construct *construct)
{
    struct bytes instruction = output_since(&parser->postponed, construct->postponed);
    output_mark(output, construct->place);
    output_bytes(output, instruction.data, instruction.size);
    parser->postponed.bytes.count = construct->postponed;
}

/* `ending` is OP_END or OP_DELEGATE, whose label counts from outside the block. */
static void close_block(struct parser *parser, struct output *output, enum wasm_opcode ending, struct text_place place)
{
    unbind_label(parser, &VECTOR_POP(&parser->constructs));
    write_instruction(parser, output, ending, place);
}

/* The flat form. */

static void parse_flat_ending(struct parser *parser, struct output *output, enum wasm_opcode opcode,
                              struct text_place place)
{
    struct construct *block = parser->constructs.count ? &VECTOR_LAST(&parser->constructs) : NULL;
    if (!block || block->kind != CONSTRUCT_FLAT_BLOCK || (opcode != OP_END && !may_follow(block->part, opcode)))
        fail_misplaced(parser, opcode, place);
    if (wasm_opcodes[opcode].immediates == IMM_NONE)
        check_repeated_label(parser, block);
    block->part = opcode;
    if (opcode == OP_END || opcode == OP_DELEGATE)
        close_block(parser, output, opcode, place);
    else
        write_instruction(parser, output, opcode, place);
}

static void open_block(struct parser *parser, struct output *output, struct construct block)
{
    block.label = lexer_accept_id(&parser->lexer);
    write_instruction(parser, output, block.part, block.place);
    bind_label(parser, &block);
    VECTOR_PUSH(parser->arena, &parser->constructs, block);
}

static void parse_flat(struct parser *parser, struct output *output)
{
    struct text_place place = parser->lexer.token.place;
    enum wasm_opcode opcode = parser_take_opcode(parser);
    if (opens_block(opcode))
        open_block(parser, output, (struct construct){.kind = CONSTRUCT_FLAT_BLOCK, .part = opcode, .place = place});
    else if (ends_part(opcode))
        parse_flat_ending(parser, output, opcode, place);
    else
        write_instruction(parser, output, opcode, place);
}

/* The folded form. */

static void postpone(struct parser *parser, struct construct construct)
{
    construct.postponed = parser->postponed.bytes.count;
    parse_instruction(parser, &parser->postponed, construct.part);
    VECTOR_PUSH(parser->arena, &parser->constructs, construct);
}

static void open_folded(struct parser *parser, struct output *output)
{
    lexer_expect_open(&parser->lexer);
    struct construct construct = {.kind = CONSTRUCT_OPERANDS, .place = parser->lexer.token.place};
    construct.part = parser_take_opcode(parser);
    if (ends_part(construct.part))
        fail_misplaced(parser, construct.part, construct.place);
    if (construct.part == OP_IF) {
        construct.kind = CONSTRUCT_CONDITION;
        construct.label = lexer_accept_id(&parser->lexer);
        postpone(parser, construct);
    } else if (construct.part == OP_TRY) {
        construct.kind = CONSTRUCT_CLAUSE;
        open_block(parser, output, construct);
        lexer_expect_list(&parser->lexer, "do");
    } else if (opens_block(construct.part)) {
        construct.kind = CONSTRUCT_FOLDED_BLOCK;
        open_block(parser, output, construct);
    } else {
        postpone(parser, construct);
    }
}

static void continue_condition(struct parser *parser, struct output *output, struct construct *construct)
{
    if (lexer_accept_list(&parser->lexer, "then")) {
        write_postponed(parser, output, construct);
        bind_label(parser, construct);
        construct->kind = CONSTRUCT_CLAUSE;
    } else if (lexer_at_token(&parser->lexer, TOKEN_OPEN)) {
        open_folded(parser, output);
    } else {
        lexer_expected(&parser->lexer, "(then ...)");
    }
}

static void open_clause(struct parser *parser, struct output *output, struct construct *construct)
{
    struct lexer *lexer = &parser->lexer;
    lexer_expect_open(lexer);
    struct text_place place = lexer->token.place;
    enum wasm_opcode opcode = parser_take_opcode(parser);
    if (!may_follow(construct->part, opcode))
        fail_misplaced(parser, opcode, place);
    if (opcode == OP_DELEGATE) {
        close_block(parser, output, opcode, place);
        lexer_expect_close(lexer);
        lexer_expect_close(lexer);
    } else {
        write_instruction(parser, output, opcode, place);
        construct->part = opcode;
        construct->kind = CONSTRUCT_CLAUSE;
    }
}

static void parse_any_form(struct parser *parser, struct output *output)
{
    (lexer_at_token(&parser->lexer, TOKEN_OPEN) ? open_folded : parse_flat)(parser, output);
}

static void close_parenthesis(struct parser *parser, struct output *output, struct construct *construct)
{
    switch (construct->kind) {
    case CONSTRUCT_OPERANDS: write_postponed(parser, output, &VECTOR_POP(&parser->constructs)); break;
    case CONSTRUCT_CLAUSE: construct->kind = CONSTRUCT_CLAUSES; break;
    case CONSTRUCT_FLAT_BLOCK: lexer_expected(&parser->lexer, "end");
    default: close_block(parser, output, OP_END, parser->lexer.token.place); break;
    }
    lexer_advance(&parser->lexer);
}

static void finish_constructs(struct parser *parser, struct output *output)
{
    while (parser->constructs.count) {
        struct construct *construct = &VECTOR_LAST(&parser->constructs);
        if (construct->kind == CONSTRUCT_CONDITION)
            continue_condition(parser, output, construct);
        else if (lexer_at_token(&parser->lexer, TOKEN_CLOSE))
            close_parenthesis(parser, output, construct);
        else if (construct->kind == CONSTRUCT_CLAUSES)
            open_clause(parser, output, construct);
        else if (construct->kind == CONSTRUCT_OPERANDS)
            open_folded(parser, output);
        else
            parse_any_form(parser, output);
    }
}

void parse_expression(struct parser *parser, struct output *output)
{
    while (!lexer_at_token(&parser->lexer, TOKEN_CLOSE)) {
        parse_any_form(parser, output);
        finish_constructs(parser, output);
    }
    write_instruction(parser, output, OP_END, parser->lexer.token.place);
}

void parse_folded_expression(struct parser *parser, struct output *output)
{
    open_folded(parser, output);
    finish_constructs(parser, output);
    parser_put_opcode(output, OP_END);
}
