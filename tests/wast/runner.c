#include "tests/wast/runner.h"

#include "runtime/exec/instance.h"
#include "runtime/exec/runtime.h"
#include "runtime/exec/value.h"
#include "runtime/jit/jit.h"
#include "runtime/loader/instantiate.h"
#include "tests/wast/expect.h"
#include "tests/wast/linking.h"

struct runner {
    struct vm *vm;
    struct thread *thread;
    const struct script *script;
    struct linking linking;
    struct value arguments[WASM_MAX_PARAMETERS], results[WASM_MAX_RESULTS];
};

/* Its imports are resolved only when it is instantiated. */
static bool define(struct runner *runner, const struct command *command, struct fault *fault)
{
    struct module *module = vm_load(runner->thread, command->source, fault);
    if (module)
        module_release(module);
    return module || fault->kind == FAULT_UNLINKABLE;
}

static bool fail_for_subject(const struct command *command, struct fault *fault)
{
    return fault_set(fault, FAULT_PRECONDITION, "the module on line %u has failed", command->subject->line);
}

static bool initialize_member(struct runner *runner, struct command *command, struct fault *fault)
{
    *fault = command->link_fault;
    if (fault->kind != FAULT_NONE ||
        !instance_initialize_member(runner->thread, runner->linking.instance, command->member, fault))
        return false;
    command->instance = runner->linking.instance;
    return true;
}

static bool instantiate_alone(struct runner *runner, struct command *command, struct fault *fault)
{
    struct module *module = vm_load(runner->thread, command_source(command), fault);
    if (!module)
        return false;
    command->instance = vm_instantiate(runner->thread, module, NULL, fault);
    module_release(module);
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

static bool call(struct runner *runner, const struct command *command, uint32_t function, struct outcome *outcome)
{
    struct instance *instance = command->subject->instance;
    if (command->arguments.count > COUNT_OF(runner->arguments))
        return fault_set(&outcome->fault, FAULT_ARGUMENT, "too many arguments");
    for (uint32_t i = 0; i < command->arguments.count; i++)
        if (!make_argument(runner, &command->arguments.items[i], &runner->arguments[i], &outcome->fault))
            return false;
    outcome->result_count = wasm_function_signature(instance->module->wasm, function)->result_count;
    return vm_call(runner->thread, instance, function, runner->arguments, command->arguments.count, outcome->results,
                   &outcome->fault);
}

static bool get(struct runner *runner, const struct instance *instance, uint32_t global, struct outcome *outcome)
{
    outcome->result_count = 1;
    return value_load(runner->thread, instance->module->wasm->globals[global].type, instance_global(instance, global),
                      outcome->results, &outcome->fault);
}

static bool act(struct runner *runner, const struct command *command, struct outcome *outcome)
{
    const struct command *subject = command->subject;
    if (!subject->instance)
        return fail_for_subject(command, &outcome->fault);
    const struct wasm_member *member = &subject->instance->module->wasm->members[subject->member];
    const struct wasm_export *export = wasm_find_export(member->module, command->name);
    if (!export || export->kind != (command->is_get ? WASM_KIND_GLOBAL : WASM_KIND_FUNCTION))
        return fault_set(&outcome->fault, FAULT_NOT_FOUND, "no such export");
    uint32_t index = subject->is_linked ? member->indices[export->kind][export->index] : export->index;
    return command->is_get ? get(runner, subject->instance, index, outcome) : call(runner, command, index, outcome);
}

static bool perform(struct runner *runner, struct command *command, struct outcome *outcome)
{
    struct fault *fault = &outcome->fault;
    switch (command->kind) {
    case COMMAND_DEFINITION: return define(runner, command, fault);
    case COMMAND_MODULE:
    case COMMAND_INSTANCE: return (command->is_linked ? initialize_member : instantiate_alone)(runner, command, fault);
    case COMMAND_REGISTER: return command->subject->instance || fail_for_subject(command, fault);
    case COMMAND_ACTION: return act(runner, command, outcome);
    }
    UNREACHABLE();
}

static void release_after(struct runner *runner, struct command *owner, const struct command *user)
{
    if (owner && owner->last_user == user && owner->instance && !owner->is_linked)
        instance_release(runner->thread, owner->instance);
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
    VECTOR_EACH(item, &runner->script->commands) {
        struct command *command = *item;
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

static bool open_vm(struct runner *runner, const struct settings *settings, struct arena *arena, struct fault *fault)
{
    runner->vm = vm_open(settings, NULL, NULL, fault);
    struct thread *thread = runner->vm ? vm_begin(runner->vm, NULL, fault) : NULL;
    if (!thread)
        return false;
    bool linked = linking_open(&runner->linking, thread, arena, runner->script, fault);
    vm_end(thread, NULL);
    return linked;
}

void runner_run_script(const char *name, struct bytes text, const struct settings *settings, struct tally *tally,
                       FILE *report)
{
    struct arena arena = arena_open(NULL);
    struct fault fault;
    struct script script;
    struct runner runner = {.script = &script};
    if (script_parse(&script, &arena, text, &fault) && open_vm(&runner, settings, &arena, &fault)) {
        run_commands(&runner, name, tally, report);
    } else {
        tally->failed++;
        fprintf(report, "%s: %s\n", name, fault.message);
    }
    if (runner.vm)
        vm_close(runner.vm);
    arena_close(&arena);
}
