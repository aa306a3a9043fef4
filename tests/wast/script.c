#include "tests/wast/script.h"

#include "runtime/wasm/module.h"
#include "runtime/wasm/text/output.h"

struct script_parser {
    struct script *script;
    struct arena *arena;
    struct bytes text;
    struct lexer lexer;
    /* Each name's place among the commands. The empty name stands for the latest. */
    struct symbols modules, instances;
};

/* Values. */

static void take_lane(struct lexer *lexer, struct pattern *pattern, unsigned lane)
{
    if (pattern->lane.is_float && lexer_accept_word(lexer, "nan:canonical")) {
        pattern->nans[lane] = NAN_CANONICAL;
    } else if (pattern->lane.is_float && lexer_accept_word(lexer, "nan:arithmetic")) {
        pattern->nans[lane] = NAN_ARITHMETIC;
    } else {
        uint64_t bits = literal_take_number(lexer, pattern->lane);
        memcpy(pattern->bytes + lane * pattern->lane.bits / 8, &bits, pattern->lane.bits / 8);
    }
}

static bool accept_number_pattern(struct lexer *lexer, struct pattern *pattern)
{
    static const struct {
        const char *keyword;
        struct number_type type;
    } scalars[] = {
        [VALUE_I32] = {"i32.const", {32, false}},
        [VALUE_I64] = {"i64.const", {64, false}},
        [VALUE_F32] = {"f32.const", {32, true}},
        [VALUE_F64] = {"f64.const", {64, true}},
    };
    for (pattern->kind = VALUE_I32; pattern->kind < VALUE_V128; pattern->kind++) {
        if (lexer_accept_word(lexer, scalars[pattern->kind].keyword)) {
            pattern->lane = scalars[pattern->kind].type;
            take_lane(lexer, pattern, 0);
            return true;
        }
    }
    if (!lexer_accept_word(lexer, "v128.const"))
        return false;
    pattern->lane = literal_take_vector_shape(lexer);
    for (unsigned lane = 0; lane < 128 / pattern->lane.bits; lane++)
        take_lane(lexer, pattern, lane);
    return true;
}

static void take_reference_pattern(struct lexer *lexer, struct pattern *pattern)
{
    enum {
        EQ = 1 << REFERENCE_I31 | 1 << REFERENCE_STRUCT | 1 << REFERENCE_ARRAY,
        ANY = EQ | 1 << REFERENCE_WEAK | 1 << REFERENCE_HOST,
    };
    static const struct {
        const char *keyword;
        unsigned kinds;
    } references[] = {
        {"ref.null", 1 << REFERENCE_NULL},
        {"ref.i31", 1 << REFERENCE_I31},
        {"ref.struct", 1 << REFERENCE_STRUCT},
        {"ref.array", 1 << REFERENCE_ARRAY},
        {"ref.func", 1 << REFERENCE_FUNCTION},
        {"ref.exn", 1 << REFERENCE_EXCEPTION},
        {"ref.eq", EQ},
        {"ref.any", ANY},
        {"ref.extern", ANY},
        {"ref.host", ANY},
    };
    pattern->kind = VALUE_REF;
    for (size_t i = 0; i < COUNT_OF(references) && !pattern->reference_kinds; i++)
        if (lexer_accept_word(lexer, references[i].keyword))
            pattern->reference_kinds = references[i].kinds;
    if (!pattern->reference_kinds)
        lexer_expected(lexer, "a constant");
    if (pattern->reference_kinds == 1 << REFERENCE_NULL) {
        lexer_skip_to_close(lexer);
    } else if (pattern->reference_kinds == ANY && literal_at_unsigned(lexer)) {
        pattern->reference_kinds = 1 << REFERENCE_HOST;
        pattern->has_number = true;
        pattern->number = literal_take_unsigned(lexer, 32);
    }
}

/* From `start` to the end of the parenthesis that is next, which it moves past. */
static struct bytes close_since(struct lexer *lexer, const uint8_t *start)
{
    struct bytes text = {start, (size_t)(lexer->at - start)};
    lexer_expect_close(lexer);
    return text;
}

static struct pattern take_single_pattern(struct lexer *lexer)
{
    struct pattern pattern = {0};
    const uint8_t *start = lexer->token.text.data;
    lexer_expect_open(lexer);
    if (!accept_number_pattern(lexer, &pattern))
        take_reference_pattern(lexer, &pattern);
    pattern.text = close_since(lexer, start);
    return pattern;
}

static struct pattern take_pattern(struct lexer *lexer)
{
    const uint8_t *start = lexer->token.text.data;
    if (!lexer_accept_list(lexer, "either"))
        return take_single_pattern(lexer);
    struct pattern first = take_single_pattern(lexer);
    for (struct pattern *last = &first; !lexer_at_token(lexer, TOKEN_CLOSE); last = last->alternative) {
        last->alternative = ARENA_NEW(lexer->arena, struct pattern);
        *last->alternative = take_single_pattern(lexer);
    }
    first.text = close_since(lexer, start);
    return first;
}

/* Names. */

static void set_name(struct script_parser *parser, struct symbols *names, struct bytes name)
{
    struct symbol *symbol = symbols_find(names, name);
    (symbol ? symbol : symbols_add(names, parser->arena, name, 0))->value = parser->script->commands.count;
}

/* Names the command that is being parsed, unless it is meant to fail. */
static void bind(struct script_parser *parser, struct symbols *names, const struct command *command)
{
    if (command->fault == FAULT_NONE) {
        set_name(parser, names, command->name);
        set_name(parser, names, (struct bytes){0});
    }
}

static void take_subject(struct script_parser *parser, const struct symbols *names, struct command *command)
{
    struct text_place place = parser->lexer.token.place;
    struct bytes name = lexer_accept_id(&parser->lexer);
    const struct symbol *symbol = symbols_find(names, name);
    if (!symbol && name.size)
        lexer_fail_at(&parser->lexer, place, "unknown module $%s", wasm_printable(name).text);
    if (!symbol)
        lexer_fail_at(&parser->lexer, place, "no module has been defined");
    command->subject = parser->script->commands.items[symbol->value];
    command->subject->last_user = command;
}

/* Commands. */

static struct bytes take_source(struct script_parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct output source = {.arena = parser->arena};
    bool is_quoted = lexer_accept_word(lexer, "quote");
    if (is_quoted || lexer_accept_word(lexer, "binary")) {
        while (!lexer_at_token(lexer, TOKEN_CLOSE)) {
            struct bytes string = lexer_take_string(lexer);
            output_bytes(&source, string.data, string.size);
        }
        if (is_quoted)
            output_byte(&source, ' ');
    } else {
        const uint8_t *fields = lexer->token.text.data;
        lexer_skip_to_close(lexer);
        output_bytes(&source, "(module ", strlen("(module "));
        output_bytes(&source, fields, (size_t)(lexer->at - fields));
    }
    return (struct bytes){source.bytes.items, source.bytes.count};
}

static void parse_module(struct script_parser *parser, struct command *command)
{
    struct lexer *lexer = &parser->lexer;
    command->kind = lexer_accept_word(lexer, "definition") ? COMMAND_DEFINITION
                    : lexer_accept_word(lexer, "instance") ? COMMAND_INSTANCE
                                                           : COMMAND_MODULE;
    command->name = lexer_accept_id(lexer);
    if (command->kind == COMMAND_INSTANCE) {
        take_subject(parser, &parser->modules, command);
    } else {
        command->source = take_source(parser);
        bind(parser, &parser->modules, command);
    }
    if (command->kind != COMMAND_DEFINITION)
        bind(parser, &parser->instances, command);
}

static void parse_register(struct script_parser *parser, struct command *command)
{
    command->kind = COMMAND_REGISTER;
    command->name = lexer_take_name(&parser->lexer);
    take_subject(parser, &parser->instances, command);
    command->subject->is_registered = true;
}

static void parse_action(struct script_parser *parser, struct command *command, bool is_get)
{
    command->kind = COMMAND_ACTION;
    command->is_get = is_get;
    take_subject(parser, &parser->instances, command);
    command->name = lexer_take_name(&parser->lexer);
    while (!is_get && lexer_at_token(&parser->lexer, TOKEN_OPEN))
        VECTOR_PUSH(parser->arena, &command->arguments, take_single_pattern(&parser->lexer));
}

static void parse_plain_command(struct script_parser *parser, struct command *command)
{
    struct lexer *lexer = &parser->lexer;
    if (lexer_accept_word(lexer, "module"))
        parse_module(parser, command);
    else if (lexer_accept_word(lexer, "register"))
        parse_register(parser, command);
    else if (lexer_accept_word(lexer, "invoke"))
        parse_action(parser, command, false);
    else if (lexer_accept_word(lexer, "get"))
        parse_action(parser, command, true);
    else
        lexer_expected(lexer, "a command");
}

static bool accept_assertion(struct lexer *lexer, struct command *command)
{
    static const struct {
        const char *keyword;
        enum fault_kind fault;
    } assertions[] = {
        {"assert_return", FAULT_NONE},
        {"assert_trap", FAULT_TRAP},
        {"assert_exhaustion", FAULT_STACK_OVERFLOW},
        {"assert_exception", FAULT_EXCEPTION},
        {"assert_malformed", FAULT_MALFORMED},
        {"assert_invalid", FAULT_INVALID},
        {"assert_unlinkable", FAULT_UNLINKABLE},
    };
    for (size_t i = 0; i < COUNT_OF(assertions); i++) {
        if (lexer_accept_word(lexer, assertions[i].keyword)) {
            command->fault = assertions[i].fault;
            command->checks_results = command->fault == FAULT_NONE;
            return true;
        }
    }
    return false;
}

static void parse_command(struct script_parser *parser, struct command *command)
{
    struct lexer *lexer = &parser->lexer;
    lexer_expect_open(lexer);
    if (accept_assertion(lexer, command)) {
        lexer_expect_open(lexer);
        parse_plain_command(parser, command);
        lexer_expect_close(lexer);
        while (command->checks_results && !lexer_at_token(lexer, TOKEN_CLOSE))
            VECTOR_PUSH(parser->arena, &command->results, take_pattern(lexer));
        if (command->fault != FAULT_NONE && command->fault != FAULT_EXCEPTION)
            command->message = lexer_take_string(lexer);
    } else {
        parse_plain_command(parser, command);
    }
    lexer_expect_close(lexer);
}

/* A script may be nothing but the fields of one module. */
static bool at_module_field(const struct lexer *lexer)
{
    static const char *const fields[] = {"type",   "rec", "import", "func",  "table", "memory",
                                         "global", "tag", "export", "start", "elem",  "data"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (lexer_at_list(lexer, fields[i]))
            return true;
    return false;
}

static void parse_script(void *context)
{
    struct script_parser *parser = context;
    parser->lexer = lexer_open(parser->arena, parser->text, NULL);
    bool is_one_module = at_module_field(&parser->lexer);
    while (!lexer_at_token(&parser->lexer, TOKEN_END)) {
        struct command *command = ARENA_NEW(parser->arena, struct command);
        *command =
            (struct command){.kind = COMMAND_MODULE, .line = parser->lexer.token.place.line, .last_user = command};
        if (is_one_module) {
            command->source = parser->text;
            parser->lexer.token.kind = TOKEN_END;
        } else {
            parse_command(parser, command);
        }
        VECTOR_PUSH(parser->arena, &parser->script->commands, command);
    }
}

bool script_parse(struct script *script, struct arena *arena, struct bytes text, struct fault *fault)
{
    *script = (struct script){0};
    struct script_parser parser = {.script = script, .arena = arena, .text = text};
    return arena_run(arena, parse_script, &parser, fault);
}
