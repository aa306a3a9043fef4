#include "runtime/wasm/text/parser.h"

static const struct {
    const char *keyword, *noun;
} spaces[SPACE_COUNT] = {
    [SPACE_FUNCTION] = {"func", "function"},
    [SPACE_TABLE] = {"table", "table"},
    [SPACE_MEMORY] = {"memory", "memory"},
    [SPACE_GLOBAL] = {"global", "global"},
    [SPACE_TAG] = {"tag", "tag"},
    [SPACE_TYPE] = {"type", "type"},
    [SPACE_ELEMENT] = {"elem", "elem segment"},
    [SPACE_DATA] = {"data", "data segment"},
    [SPACE_LOCAL] = {"local", "local"},
};

const char *parser_space_keyword(enum space space)
{
    return spaces[space].keyword;
}

uint32_t parser_declare(struct parser *parser, struct scope *scope, const char *kind)
{
    struct text_place place = parser->lexer.token.place;
    struct bytes name = lexer_accept_id(&parser->lexer);
    if (name.size) {
        if (symbols_find(&scope->names, name))
            lexer_fail_at(&parser->lexer, place, "duplicate %s $%s", kind, wasm_printable(name).text);
        symbols_add(&scope->names, parser->arena, name, scope->count);
    }
    return scope->count++;
}

bool parser_at_index(const struct lexer *lexer)
{
    return lexer_at_token(lexer, TOKEN_ID) || literal_at_unsigned(lexer);
}

uint32_t parser_take_index_in(struct parser *parser, const struct scope *scope, const char *kind)
{
    struct lexer *lexer = &parser->lexer;
    if (literal_at_unsigned(lexer))
        return (uint32_t)literal_take_unsigned(lexer, 32);
    struct text_place place = lexer->token.place;
    struct bytes name = lexer_accept_id(lexer);
    if (name.size == 0)
        lexer_expected(lexer, arena_format(parser->arena, "the name or index of the %s", kind));
    const struct symbol *symbol = symbols_find(&scope->names, name);
    if (!symbol)
        lexer_fail_at(lexer, place, "unknown %s $%s", kind, wasm_printable(name).text);
    return symbol->value;
}

uint32_t parser_take_index(struct parser *parser, enum space space)
{
    return parser_take_index_in(parser, &parser->scopes[space], spaces[space].noun);
}

uint32_t parser_take_optional_index(struct parser *parser, enum space space)
{
    return parser_at_index(&parser->lexer) ? parser_take_index(parser, space) : 0;
}

enum space parser_take_external_kind(struct lexer *lexer)
{
    lexer_expect_open(lexer);
    for (enum space space = SPACE_FUNCTION; space <= SPACE_TAG; space++)
        if (lexer_accept_word(lexer, parser_space_keyword(space)))
            return space;
    lexer_expected(lexer, "func, table, memory, global or tag");
}

struct output *parser_begin_item(struct parser *parser, enum wasm_section section, struct text_place place)
{
    struct output *output = &parser->sections[section];
    output->item_count++;
    output_mark(output, place);
    return output;
}
