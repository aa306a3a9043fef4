#include "tests/component/script.h"

#include "base/vector.h"
#include "runtime/component/component.h"
#include "runtime/exec/runtime.h"
#include "runtime/jit/jit.h"
#include "runtime/snapshot.h"
#include "tests/component/values.h"
#include "tests/component/world.h"

struct definition {
    struct bytes name;
    struct module *module;
};

struct script {
    const char *name;
    struct bytes text;
    struct tally *tally;
    FILE *report;
    struct arena arena;
    struct lexer lexer;
    struct vm *vm;
    struct thread *thread;
    VECTOR(struct definition) definitions;
    struct instance *instance; /* The latest, which is the only one that these scripts call. */

    /* After the command (durable). */
    bool is_durable;
    struct buffer state;
    enum saved_record saved; /* By the last call. */

    /* What has come of the command. */
    struct fault fault;
    struct printer printer;
    struct buffer result, complaint;
};

static void release_instance(struct script *script)
{
    if (script->instance)
        instance_release(script->thread, script->instance);
    script->instance = NULL;
}

static bool instantiate(struct script *script, struct module *module)
{
    release_instance(script);
    if (!module)
        return fault_set(&script->fault, FAULT_PRECONDITION, "the definition has failed");
    script->instance = vm_instantiate(script->thread, module, test_host_new(), &script->fault);
    return script->instance;
}

static struct module *find_definition(struct script *script, struct bytes name)
{
    for (uint32_t i = script->definitions.count; i-- > 0;)
        if (bytes_equal(script->definitions.items[i].name, name))
            return script->definitions.items[i].module;
    lexer_reject(&script->lexer, "unknown definition");
}

static struct module *load(struct script *script)
{
    struct lexer *lexer = &script->lexer;
    if (!lexer_accept_word(lexer, "binary"))
        lexer_expected(lexer, "a binary component (see tests/component/convert.py)");
    VECTOR(uint8_t) binary = {0};
    while (lexer_at_token(lexer, TOKEN_STRING)) {
        struct bytes piece = lexer_take_string(lexer);
        for (size_t i = 0; i < piece.size; i++)
            VECTOR_PUSH(&script->arena, &binary, piece.data[i]);
    }
    return component_load(script->thread, (struct bytes){binary.items ? binary.items : script->text.data, binary.count},
                          &test_world, COMPONENT_ADMIT_GATED | (script->is_durable ? COMPONENT_DURABLE : 0),
                          &script->fault);
}

/* A definition that is not instantiated needs no imports. */
static bool define(struct script *script)
{
    struct bytes name = lexer_accept_id(&script->lexer);
    VECTOR_PUSH(&script->arena, &script->definitions, {name, load(script)});
    return VECTOR_LAST(&script->definitions).module || script->fault.kind == FAULT_UNLINKABLE;
}

static bool run_component(struct script *script)
{
    struct lexer *lexer = &script->lexer;
    if (lexer_accept_word(lexer, "definition"))
        return define(script);
    bool is_instance = lexer_accept_word(lexer, "instance");
    lexer_accept_id(lexer);
    if (is_instance)
        return instantiate(script, find_definition(script, lexer_accept_id(lexer)));
    release_instance(script);
    struct module *module = load(script);
    if (!module)
        return false;
    bool is_instantiated = instantiate(script, module);
    module_release(module);
    return is_instantiated;
}

static bool save(struct script *script)
{
    struct buffer record = {0};
    bool is_saved = instance_save(script->thread, script->instance, false, &record, &script->saved, &script->fault);
    if (is_saved) {
        script->state.size = script->saved == SAVED_IMAGE ? 0 : script->state.size;
        buffer_append(&script->state, record.data, record.size);
    }
    buffer_free(&record);
    return is_saved;
}

static bool restart(struct script *script)
{
    if (!script->instance)
        return fault_set(&script->fault, FAULT_NOT_FOUND, "there is no instance");
    struct instance *restored = vm_restore(script->thread, instance_module(script->instance), test_host_new(),
                                           buffer_bytes(&script->state), &script->fault);
    release_instance(script);
    script->instance = restored;
    return restored;
}

static bool invoke(struct script *script)
{
    struct lexer *lexer = &script->lexer;
    struct bytes name = lexer_take_name(lexer);
    const struct component_export *export =
        script->instance
            ? component_find_export(module_component(instance_module(script->instance)), (struct bytes){0}, name)
            : NULL;
    if (!export) {
        lexer_skip_to_close(lexer);
        return fault_set(&script->fault, FAULT_NOT_FOUND, "there is no instance, or it has no such export");
    }
    struct component_value *arguments = ARENA_ARRAY(&script->arena, struct component_value, export->type->count);
    for (uint32_t i = 0; i < export->type->count; i++)
        arguments[i] = value_parse(lexer, export->type->members[i].type);
    script->printer = printer_of(export, &script->result);
    return component_call(script->thread, script->instance, export, arguments, &script->printer.caller,
                          &script->fault) &&
           (!script->is_durable || save(script));
}

static bool perform(struct script *script)
{
    struct lexer *lexer = &script->lexer;
    if (lexer_accept_list(lexer, "component"))
        return run_component(script);
    if (lexer_accept_list(lexer, "durable"))
        return script->is_durable = true;
    if (lexer_accept_list(lexer, "restart"))
        return restart(script);
    if (lexer_accept_list(lexer, "assert_unchanged"))
        return script->saved == SAVED_NOTHING || fault_set(&script->fault, FAULT_PRECONDITION, "something was saved");
    lexer_expect_list(lexer, "invoke");
    return invoke(script);
}

/* Leaves FAULT_NONE if it succeeds. */
static void act(struct script *script)
{
    if (perform(script))
        script->fault = (struct fault){0};
    lexer_expect_close(&script->lexer);
}

static void expect_fault(struct script *script, enum fault_kind kind)
{
    if (script->fault.kind != kind)
        buffer_printf(&script->complaint, "expected %s, but got %s: %s", fault_kind_name(kind),
                      fault_kind_name(script->fault.kind), script->fault.message);
}

static void expect_result(struct script *script)
{
    expect_fault(script, FAULT_NONE);
    if (script->complaint.size)
        return;
    struct buffer expected = {0};
    const struct component_type *type = script->printer.type;
    value_print(&expected, type, type ? value_parse(&script->lexer, type) : NO_VALUE);
    if (!bytes_equal(buffer_bytes(&expected), buffer_bytes(&script->result)))
        buffer_printf(&script->complaint, "expected %.*s, but got %.*s", (int)expected.size, expected.data,
                      (int)script->result.size, script->result.data);
    buffer_free(&expected);
}

/* The scripts have one host's messages, of which these are in other words here. */
static const char *our_words_for(const char *message)
{
    static const char *const words[][2] = {
        {"wasm `unreachable` instruction executed", "unreachable"},
        {"realloc return: beyond end of memory", "content out-of-bounds"},
        {"realloc return: result not aligned", "unaligned pointer"},
        {"string pointer/length out of bounds of memory", "string content out-of-bounds"},
    };
    static const char prefix[] = "wasm trap: ";
    message += strncmp(message, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(message, words[i][0]) == 0)
            return words[i][1];
    return message;
}

/* The suite passes these to built-ins where it expects "cannot block". The specification looks at the handle first. */
static bool is_about_dummy_handle(const char *expected, const char *message)
{
    return strstr(expected, "cannot block") && (strcmp(message, "unknown handle index 57005") == 0 ||
                                                strcmp(message, "unknown handle index 3735928559") == 0);
}

static void expect_failure(struct script *script, enum fault_kind kind)
{
    struct bytes text = lexer_take_string(&script->lexer);
    const char *message = our_words_for(arena_format(&script->arena, "%.*s", (int)text.size, text.data));
    expect_fault(script, kind);
    bool is_compared = kind != FAULT_INVALID && kind != FAULT_MALFORMED;
    if (is_compared && !script->complaint.size && !strstr(script->fault.message, message) &&
        !is_about_dummy_handle(message, script->fault.message))
        buffer_printf(&script->complaint, "expected \"%s\", but got \"%s\"", message, script->fault.message);
}

static void run_command(struct script *script)
{
    static const struct {
        const char *word;
        enum fault_kind kind;
    } assertions[] = {{"assert_return", FAULT_NONE},           {"assert_trap", FAULT_TRAP},
                      {"assert_invalid", FAULT_INVALID},       {"assert_malformed", FAULT_MALFORMED},
                      {"assert_unlinkable", FAULT_UNLINKABLE}, {"assert_unsaved", FAULT_PRECONDITION}};
    for (size_t i = 0; i < COUNT_OF(assertions); i++) {
        if (!lexer_accept_list(&script->lexer, assertions[i].word))
            continue;
        act(script);
        if (assertions[i].kind == FAULT_NONE)
            expect_result(script);
        else
            expect_failure(script, assertions[i].kind);
        lexer_skip_to_close(&script->lexer);
        lexer_expect_close(&script->lexer);
        return;
    }
    act(script);
    expect_fault(script, FAULT_NONE);
}

/* Each command is a call of its own, after which the optimiser catches up. */
static void run_commands(void *context)
{
    struct script *script = context;
    script->lexer = lexer_open(&script->arena, script->text, NULL);
    while (!lexer_at_token(&script->lexer, TOKEN_END)) {
        uint32_t line = script->lexer.token.place.line;
        script->result.size = script->complaint.size = 0;
        script->thread = vm_begin(script->vm, NULL, &script->fault);
        if (!script->thread)
            arena_fail(&script->arena, script->fault.kind, "%s", script->fault.message);
        run_command(script);
        vm_end(script->thread, NULL);
        script->thread = NULL;
        jit_await_optimizer(script->vm->jit);
        if (script->complaint.size)
            fprintf(script->report, "%s:%u: %s\n", script->name, line, script->complaint.data);
        ++*(script->complaint.size ? &script->tally->failed : &script->tally->passed);
    }
}

void component_script_run(const char *name, struct bytes text, const struct settings *settings, struct tally *tally,
                          FILE *report)
{
    struct script script = {name, text, tally, report, arena_open(NULL)};
    struct fault fault;
    struct counters counters = {0};
    script.vm = vm_open(settings, &counters, NULL, &fault);
    if (!script.vm || !arena_run(&script.arena, run_commands, &script, &fault)) {
        tally->failed++;
        fprintf(report, "%s: %s\n", name, fault.message);
    }
    if (script.thread)
        vm_end(script.thread, NULL);
    if (script.vm)
        vm_close(script.vm);
    if (counter_read(&counters.memory_bytes) > 0) {
        tally->failed++;
        fprintf(report, "%s: memory is still charged at the end\n", name);
    }
    buffer_free(&script.state);
    buffer_free(&script.result);
    buffer_free(&script.complaint);
    arena_close(&script.arena);
}

struct sniffer {
    struct arena arena;
    struct bytes text;
    bool is_component;
};

static void sniff(void *context)
{
    struct sniffer *sniffer = context;
    struct lexer lexer = lexer_open(&sniffer->arena, sniffer->text, NULL);
    sniffer->is_component = lexer_at_list(&lexer, "component") || lexer_at_list(&lexer, "durable") ||
                            (lexer_accept_token(&lexer, TOKEN_OPEN) && lexer_accept_token(&lexer, TOKEN_WORD) &&
                             lexer_at_list(&lexer, "component"));
}

bool component_script_is(struct bytes text)
{
    struct sniffer sniffer = {arena_open(NULL), text};
    struct fault fault;
    bool is_component = arena_run(&sniffer.arena, sniff, &sniffer, &fault) && sniffer.is_component;
    arena_close(&sniffer.arena);
    return is_component;
}
