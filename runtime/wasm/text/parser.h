/* What the files of the text parser share. It makes three passes over a module's fields: to number everything that
 * has a name, to write the types, and to write the rest. */
#pragma once

#include "runtime/wasm/format.h"
#include "runtime/wasm/instruction.h"
#include "runtime/wasm/text/literals.h"
#include "runtime/wasm/text/output.h"

/* The first five are those of enum wasm_kind. */
enum space {
    SPACE_FUNCTION,
    SPACE_TABLE,
    SPACE_MEMORY,
    SPACE_GLOBAL,
    SPACE_TAG,
    SPACE_TYPE,
    SPACE_ELEMENT,
    SPACE_DATA,
    SPACE_LOCAL,
    SPACE_COUNT
};

struct scope {
    struct symbols names;
    uint32_t count;
};

struct parsed_type {
    struct bytes signature; /* Of a function type, in binary. */
    uint32_t parameter_count;
    struct scope fields;
};

/* A value or storage type, as the binary format spells it. */
struct spelt_type {
    uint8_t code;
    int64_t heap; /* After CODE_REF and CODE_NULLABLE_REF. */
};

struct parser {
    struct lexer lexer;
    struct arena *arena;
    struct scope scopes[SPACE_COUNT];
    struct output sections[SECTION_COUNT];
    uint32_t written[SPACE_TAG + 1]; /* How many of each kind the last pass has met. */

    VECTOR(struct parsed_type) types;
    struct symbols signatures; /* The types that a signature alone may stand for. */
    struct output signature;   /* The one being parsed. */
    bool has_all_types;
    bool used_later_type; /* One that a signature further on may yet add. */

    struct symbols labels; /* How many labels were in scope once each had been bound, or 0 if it is out of scope. */
    uint32_t label_count;
    VECTOR(struct construct) constructs;
    struct output postponed; /* Folded instructions that wait for their operands. */
};

/* Names and indices. */

/* Gives the scope one more item, named by the next token if that is an identifier. */
uint32_t parser_declare(struct parser *parser, struct scope *scope, const char *kind);
bool parser_at_index(const struct lexer *lexer);
uint32_t parser_take_index_in(struct parser *parser, const struct scope *scope, const char *kind);
uint32_t parser_take_index(struct parser *parser, enum space space);
/* 0 if there is none. */
uint32_t parser_take_optional_index(struct parser *parser, enum space space);
/* The keyword of the fields that declare such things. */
const char *parser_space_keyword(enum space space);

/* Starts an item of a section. */
struct output *parser_begin_item(struct parser *parser, enum wasm_section section, struct text_place place);

/* Types. */

int64_t parser_take_heap_type(struct parser *parser);
bool parser_at_reference_type(const struct lexer *lexer);
struct spelt_type parser_take_reference_type(struct parser *parser);
struct spelt_type parser_take_value_type(struct parser *parser);
void parser_put_type(struct output *output, struct spelt_type type);
/* A type, or (mut type). */
void parse_mutable_type(struct parser *parser, struct output *output, struct spelt_type (*take)(struct parser *));
/* Any number of (local ...), or of (result ...), as one list. */
void parse_locals(struct parser *parser, struct output *output);
void parse_results(struct parser *parser, struct output *output);

/* Returns the index of the type. `parameters` may be NULL. */
uint32_t parser_take_type_use(struct parser *parser, struct scope *parameters);
void parse_block_type(struct parser *parser, struct output *output);
/* What follows "type" or "rec". */
void parse_type_field(struct parser *parser, struct text_place place, bool is_group);

/* Instructions. */

enum wasm_opcode parser_take_opcode(struct parser *parser);
void parser_put_opcode(struct output *output, enum wasm_opcode opcode);
/* Writes an instruction, whose opcode has been taken, with its immediates. */
void parse_instruction(struct parser *parser, struct output *output, enum wasm_opcode opcode);

/* These end what they write with an OP_END. The first stops before a closing parenthesis. */
void parse_expression(struct parser *parser, struct output *output);
void parse_folded_expression(struct parser *parser, struct output *output);

/* Fields. Each starts after its keyword and stops before its closing parenthesis. */

void parse_definition(struct parser *parser, enum space space, struct text_place place);
void parse_import(struct parser *parser, struct text_place place);
void parse_export(struct parser *parser, struct text_place place);
void parse_element_segment(struct parser *parser, struct text_place place);
void parse_data_segment(struct parser *parser, struct text_place place);
/* The (elem ...) of a table and the (data ...) of a memory. They return the length. */
uint32_t parse_inline_elements(struct parser *parser, uint32_t table, bool is_64, struct spelt_type type);
uint32_t parse_inline_data(struct parser *parser, uint32_t memory, bool is_64);
/* "(func", "(table" and so on. */
enum space parser_take_external_kind(struct lexer *lexer);
