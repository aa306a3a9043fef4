#include "tests/wast/runner.h"

#include "runtime/exec/runtime.h"
#include "runtime/jit/jit.h"
#include "runtime/wasm/bounds.h"
#include "tests/wast/expect.h"

static const char spectest_source[] = "(global (export \"global_i32\") i32 (i32.const 666))"
                                      "(global (export \"global_i64\") i64 (i64.const 666))"
                                      "(global (export \"global_f32\") f32 (f32.const 666.6))"
                                      "(global (export \"global_f64\") f64 (f64.const 666.6))"
                                      "(table (export \"table\") 10 20 funcref)"
                                      "(table (export \"table64\") i64 10 20 funcref)"
                                      "(memory (export \"memory\") 1 2)"
                                      "(func (export \"print\"))"
                                      "(func (export \"print_i32\") (param i32))"
                                      "(func (export \"print_i64\") (param i64))"
                                      "(func (export \"print_f32\") (param f32))"
                                      "(func (export \"print_f64\") (param f64))"
                                      "(func (export \"print_i32_f32\") (param i32 f32))"
                                      "(func (export \"print_f64_f64\") (param f64 f64))";

struct runner {
    struct vm *vm;
    struct thread *thread;
    const struct script *script;
    uint32_t done; /* How many commands have run. */
    struct command spectest;
    struct value arguments[WASM_MAX_PARAMETERS], results[WASM_MAX_RESULTS];
};

static struct instance *find_registered(void *context, struct bytes name)
{
    struct runner *runner = context;
    for (uint32_t i = runner->done; i-- > 0;) {
        const struct command *command = runner->script->commands.items[i];
        if (command->kind == COMMAND_REGISTER && bytes_equal(command->name, name))
            return command->subject->instance;
    }
    return bytes_equal(name, bytes_of_string("spectest")) ? runner->spectest.instance : NULL;
}

/* A module that shares nothing is sealed, as those of the service are. */
static bool load(struct runner *runner, struct command *command, struct fault *fault)
{
    if (!command->is_linked) {
        command->module = vm_load(runner->thread, command->source, LINKAGE_SEALED, fault);
        command->is_linked = !command->module && fault->kind == FAULT_UNLINKABLE;
    }
    if (command->is_linked)
        command->module = vm_load(runner->thread, command->source, LINKAGE_LINKED, fault);
    return command->module;
}

static bool fail_for_subject(const struct command *command, struct fault *fault)
{
    return fault_set(fault, FAULT_PRECONDITION, "the module on line %u has failed", command->subject->line);
}

static bool instantiate(struct runner *runner, struct command *command, const struct command *definition,
                        struct fault *fault)
{
    struct resolver resolver = {runner, find_registered};
    if (!definition->module)
        return fail_for_subject(command, fault);
    if (definition->is_linked && definition != &runner->spectest && !runner->spectest.instance &&
        !(load(runner, &runner->spectest, fault) && instantiate(runner, &runner->spectest, &runner->spectest, fault)))
        return false;
    command->is_linked = definition->is_linked;
    command->instance = vm_instantiate(runner->thread, definition->module, &resolver, fault);
    return command->instance;
}

static bool make_argument(struct runner *runner, const struct pattern *pattern, struct value *value,
                          struct fault *fault)
{
    *value = (struct value){.kind = pattern->kind};
    memcpy(value->v128, pattern->bytes, sizeof value->v128);
    if (pattern->has_number)
        return vm_new_host_value(runner->thread, pattern->number, value, fault);
    if (pattern->kind == VALUE_REF && pattern->reference_kinds != 1 << REFERENCE_NULL)
        return fault_set(fault, FAULT_ARGUMENT, "%.*s is no constant", (int)pattern->text.size, pattern->text.data);
    return true;
}

static bool call(struct runner *runner, const struct command *command, struct outcome *outcome)
{
    struct instance *instance = command->subject->instance;
    struct exported_function function;
    if (!module_find_function(instance_module(instance), command->name, &function, &outcome->fault))
        return false;
    if (command->arguments.count > COUNT_OF(runner->arguments))
        return fault_set(&outcome->fault, FAULT_ARGUMENT, "too many arguments");
    for (uint32_t i = 0; i < command->arguments.count; i++)
        if (!make_argument(runner, &command->arguments.items[i], &runner->arguments[i], &outcome->fault))
            return false;
    outcome->result_count = function.result_count;
    return vm_call(runner->thread, instance, function.index, runner->arguments, command->arguments.count,
                   outcome->results, &outcome->fault);
}

static bool act(struct runner *runner, const struct command *command, struct outcome *outcome)
{
    if (!command->subject->instance)
        return fail_for_subject(command, &outcome->fault);
    if (!command->is_get)
        return call(runner, command, outcome);
    outcome->result_count = 1;
    return vm_get_global(runner->thread, command->subject->instance, command->name, outcome->results, &outcome->fault);
}

static bool perform(struct runner *runner, struct command *command, struct outcome *outcome)
{
    struct fault *fault = &outcome->fault;
    switch (command->kind) {
    case COMMAND_MODULE: return load(runner, command, fault) && instantiate(runner, command, command, fault);
    case COMMAND_DEFINITION: return load(runner, command, fault);
    case COMMAND_INSTANCE: return instantiate(runner, command, command->subject, fault);
    case COMMAND_REGISTER: return command->subject->instance || fail_for_subject(command, fault);
    case COMMAND_ACTION: return act(runner, command, outcome);
    }
    UNREACHABLE();
}

/* What is linked lasts as long as the VM. */
static void release_after(struct runner *runner, struct command *owner, const struct command *user)
{
    if (!owner || owner->last_user != user || owner->is_linked)
        return;
    if (owner->instance)
        instance_release(runner->thread, owner->instance);
    if (owner->module)
        module_release(owner->module);
}

/* A script would otherwise be over before any of its optimised code was ready. */
static void await_optimizer(struct runner *runner)
{
    vm_block(runner->thread);
    jit_await_optimizer(runner->vm->jit);
    vm_unblock(runner->thread);
}

static bool run_command(struct runner *runner, struct command *command, struct buffer *complaint)
{
    struct outcome outcome = {.results = runner->results};
    runner->thread = vm_begin(runner->vm, NULL, &outcome.fault);
    if (!runner->thread) {
        buffer_printf(complaint, "%s", outcome.fault.message);
        return false;
    }
    if (perform(runner, command, &outcome))
        outcome.fault = (struct fault){0};
    else
        outcome.result_count = 0;
    bool passed = expect_outcome(command, &outcome, complaint);
    await_optimizer(runner);
    release_after(runner, command, command);
    release_after(runner, command->subject, command);
    vm_end(runner->thread, NULL);
    return passed;
}

static void run_commands(struct runner *runner, const char *name, struct tally *tally, FILE *report)
{
    for (; runner->done < runner->script->commands.count; runner->done++) {
        struct command *command = runner->script->commands.items[runner->done];
        struct buffer complaint = {0};
        if (run_command(runner, command, &complaint)) {
            tally->passed++;
        } else {
            tally->failed++;
            fprintf(report, "%s:%u: %.*s\n", name, command->line, (int)complaint.size, complaint.data);
            fflush(report);
        }
        buffer_free(&complaint);
    }
}

void runner_run_script(const char *name, struct bytes text, const struct settings *settings, struct tally *tally,
                       FILE *report)
{
    struct arena arena = arena_open(NULL);
    struct fault fault;
    struct script script;
    struct runner runner = {.script = &script,
                            .spectest = {.source = bytes_of_string(spectest_source), .is_linked = true}};
    if (script_parse(&script, &arena, text, &fault) && (runner.vm = vm_open(settings, NULL, NULL, &fault))) {
        run_commands(&runner, name, tally, report);
        vm_close(runner.vm);
    } else {
        tally->failed++;
        fprintf(report, "%s: %s\n", name, fault.message);
    }
    arena_close(&arena);
}
