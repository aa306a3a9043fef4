#include "runtime/wasm/text/assemble.h"

#include "runtime/wasm/decode.h"
#include "runtime/wasm/text/parser.h"

/* A field that declares something of a space has that space's number. */
enum field_kind { FIELD_RECURSION_GROUP = SPACE_COUNT, FIELD_IMPORT, FIELD_EXPORT, FIELD_START };

struct field {
    unsigned kind;
    struct text_place place; /* Of its parenthesis. */
    uint32_t offset;         /* The same, in bytes. */
};

struct outline {
    const uint8_t *text;
    VECTOR(struct field) fields;
    const char *first_definition; /* Its kind. No import may come after it. */
};

/* The first pass. */

static unsigned take_field_kind(struct lexer *lexer)
{
    static const char *const others[] = {"rec", "import", "export", "start"};
    for (enum space space = SPACE_FUNCTION; space <= SPACE_DATA; space++)
        if (lexer_accept_word(lexer, parser_space_keyword(space)))
            return space;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (lexer_accept_word(lexer, others[i]))
            return FIELD_RECURSION_GROUP + i;
    if (lexer_at_word(lexer, "component"))
        lexer_fail_at(lexer, lexer->token.place,
                      "the component model is read only in binary: convert the text with `wasm-tools parse`; found");
    lexer_expected(lexer, "a module field such as func");
}

static void declare_in(struct parser *parser, enum space space)
{
    parser_declare(parser, &parser->scopes[space], parser_space_keyword(space));
}

static void leave_list(struct lexer *lexer)
{
    lexer_skip_to_close(lexer);
    lexer_advance(lexer);
}

static void note_import(const struct parser *parser, const struct outline *outline, struct text_place place)
{
    if (outline->first_definition)
        lexer_fail_at(&parser->lexer, place, "import after %s", outline->first_definition);
}

static void count_inline_segment(struct parser *parser, enum space segments)
{
    struct lexer *lexer = &parser->lexer;
    while (!lexer_at_token(lexer, TOKEN_CLOSE) && !lexer_at_token(lexer, TOKEN_END)) {
        parser->scopes[segments].count += lexer_at_list(lexer, parser_space_keyword(segments));
        if (lexer_accept_token(lexer, TOKEN_OPEN))
            lexer_skip_to_close(lexer);
        lexer_advance(lexer);
    }
}

static void outline_definition(struct parser *parser, struct outline *outline, enum space space,
                               struct text_place place)
{
    declare_in(parser, space);
    while (lexer_accept_list(&parser->lexer, "export"))
        leave_list(&parser->lexer);
    if (lexer_at_list(&parser->lexer, "import"))
        note_import(parser, outline, place);
    else if (!outline->first_definition)
        outline->first_definition = wasm_kind_name((enum wasm_kind)space);
    if (space == SPACE_TABLE || space == SPACE_MEMORY)
        count_inline_segment(parser, space == SPACE_TABLE ? SPACE_ELEMENT : SPACE_DATA);
}

static void outline_field(struct parser *parser, struct outline *outline)
{
    struct lexer *lexer = &parser->lexer;
    struct field field = {.place = lexer->token.place, .offset = (uint32_t)(lexer->token.text.data - outline->text)};
    lexer_expect_open(lexer);
    field.kind = take_field_kind(lexer);
    VECTOR_PUSH(parser->arena, &outline->fields, field);
    if (field.kind <= SPACE_TAG) {
        outline_definition(parser, outline, field.kind, field.place);
    } else if (field.kind <= SPACE_DATA) {
        declare_in(parser, field.kind);
    } else if (field.kind == FIELD_RECURSION_GROUP) {
        for (; lexer_accept_list(lexer, "type"); leave_list(lexer))
            declare_in(parser, SPACE_TYPE);
    } else if (field.kind == FIELD_IMPORT) {
        note_import(parser, outline, field.place);
        lexer_take_string(lexer);
        lexer_take_string(lexer);
        declare_in(parser, parser_take_external_kind(lexer));
        leave_list(lexer);
    }
    leave_list(lexer);
}

static void outline_module(struct parser *parser, struct outline *outline)
{
    struct lexer *lexer = &parser->lexer;
    bool is_wrapped = lexer_accept_list(lexer, "module");
    if (is_wrapped)
        lexer_accept_id(lexer);
    while (lexer_at_token(lexer, TOKEN_OPEN))
        outline_field(parser, outline);
    if (is_wrapped)
        lexer_expect_close(lexer);
    if (!lexer_at_token(lexer, TOKEN_END))
        lexer_expected(lexer, is_wrapped ? "the end of the text" : "(module ...)");
}

/* The later passes. */

static void parse_start(struct parser *parser, struct text_place place)
{
    struct output *output = parser_begin_item(parser, SECTION_START, place);
    if (output->item_count > 1)
        lexer_fail_at(&parser->lexer, place, "multiple start sections");
    output_unsigned(output, parser_take_index(parser, SPACE_FUNCTION));
}

static void parse_fields(struct parser *parser, const struct outline *outline, bool types)
{
    VECTOR_EACH(field, &outline->fields) {
        if (types != (field->kind == SPACE_TYPE || field->kind == FIELD_RECURSION_GROUP))
            continue;
        lexer_go_to(&parser->lexer, outline->text + field->offset, field->place);
        lexer_expect_open(&parser->lexer);
        lexer_advance(&parser->lexer); /* Past its keyword. */
        switch (field->kind) {
        case SPACE_TYPE: parse_type_field(parser, field->place, false); break;
        case FIELD_RECURSION_GROUP: parse_type_field(parser, field->place, true); break;
        case SPACE_ELEMENT: parse_element_segment(parser, field->place); break;
        case SPACE_DATA: parse_data_segment(parser, field->place); break;
        case FIELD_IMPORT: parse_import(parser, field->place); break;
        case FIELD_EXPORT: parse_export(parser, field->place); break;
        case FIELD_START: parse_start(parser, field->place); break;
        default: parse_definition(parser, field->kind, field->place); break;
        }
        lexer_expect_close(&parser->lexer);
    }
}

static void parse_all_but_types(struct parser *parser, const struct outline *outline)
{
    for (enum wasm_section section = SECTION_TYPE + 1; section < SECTION_COUNT; section++)
        parser->sections[section] = (struct output){.arena = parser->arena};
    memset(parser->written, 0, sizeof parser->written);
    parse_fields(parser, outline, false);
    parser->has_all_types = true;
}

/* The binary. */

static void put_name_map(struct output *output, const struct symbols *names)
{
    output_unsigned(output, names->count);
    for (uint32_t i = 0; i < names->capacity; i++) {
        const struct symbol *name = &names->slots[i];
        if (name->data) {
            output_unsigned(output, name->value);
            output_name(output, (struct bytes){name->data, name->size});
        }
    }
}

static uint32_t begin_sized(struct output *output, uint8_t id)
{
    output_byte(output, id);
    return output_gap(output);
}

static void put_names_of(struct output *output, enum wasm_name_subsection id, const struct scope *scope)
{
    uint32_t gap = begin_sized(output, id);
    put_name_map(output, &scope->names);
    output_fill_gap_with_size(output, gap);
}

static void put_field_names(struct output *output, const struct parser *parser)
{
    uint32_t gap = begin_sized(output, NAMES_OF_FIELDS), count_gap = output_gap(output), count = 0;
    for (uint32_t i = 0; i < parser->types.count; i++) {
        const struct symbols *names = &parser->types.items[i].fields.names;
        if (names->count) {
            output_unsigned(output, i);
            put_name_map(output, names);
            count++;
        }
    }
    output_fill_gap(output, count_gap, count);
    output_fill_gap_with_size(output, gap);
}

static void put_name_section(struct output *output, const struct parser *parser)
{
    uint32_t gap = begin_sized(output, SECTION_CUSTOM);
    output_name(output, bytes_of_string("name"));
    put_names_of(output, NAMES_OF_FUNCTIONS, &parser->scopes[SPACE_FUNCTION]);
    put_names_of(output, NAMES_OF_TYPES, &parser->scopes[SPACE_TYPE]);
    put_field_names(output, parser);
    put_names_of(output, NAMES_OF_TAGS, &parser->scopes[SPACE_TAG]);
    output_fill_gap_with_size(output, gap);
}

static void put_section(struct output *output, struct parser *parser, enum wasm_section id)
{
    struct output *section = &parser->sections[id];
    uint32_t count = id == SECTION_DATA_COUNT ? parser->sections[SECTION_DATA].item_count : section->item_count;
    if (count == 0 && id != SECTION_DATA_COUNT)
        return;
    if (section->positions.run_count) {
        struct wasm_position first = wasm_positions_first(&section->positions);
        output_mark(output, (struct text_place){first.line, first.column});
    }
    uint32_t gap = begin_sized(output, id);
    if (id != SECTION_START)
        output_unsigned(output, count);
    output_append(output, section);
    output_fill_gap_with_size(output, gap);
}

static void write_binary(struct parser *parser, struct wasm_module *module, struct arena *arena)
{
    enum { MOST_SECTION_HEADER = 16 };
    static const enum wasm_section order[] = {WASM_SECTION_ORDER};
    struct output names = {.arena = parser->arena}, output = {.arena = arena};
    put_name_section(&names, parser);
    size_t size = names.bytes.count;
    for (enum wasm_section id = 0; id < SECTION_COUNT; id++)
        size += MOST_SECTION_HEADER + parser->sections[id].bytes.count;
    VECTOR_RESERVE(arena, &output.bytes, size);

    output_mark(&output, (struct text_place){1, 1});
    output_bytes(&output, WASM_MAGIC WASM_VERSION, sizeof WASM_MAGIC WASM_VERSION - 1);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        put_section(&output, parser, order[i]);
    output_append(&output, &names);
    module->bytes = output_since(&output, 0);
    module->position_runs = wasm_positions_copy(&output.positions, arena);
    module->position_run_count = output.positions.run_count;
}

void wasm_assemble(struct wasm_module *module, struct bytes text, struct arena *arena, struct arena *scratch,
                   const struct wasm_watchdog *watchdog)
{
    struct parser parser = {.lexer = lexer_open(scratch, text, watchdog), .arena = scratch};
    parser.sections[SECTION_TYPE].arena = parser.signature.arena = parser.postponed.arena = scratch;
    struct outline outline = {.text = text.data};
    outline_module(&parser, &outline);
    parse_fields(&parser, &outline, true);
    parse_all_but_types(&parser, &outline);
    if (parser.used_later_type)
        parse_all_but_types(&parser, &outline);
    write_binary(&parser, module, arena);
}
