/* tenure-transcript [KEY=VALUE]...: runs the batch on stdin under these settings. For each module it prints a line of
 * words between commas: the seed, and then in turn what came of run(i) and of state(), or else `refused`. A
 * component's line ends at its first failure, after which it takes no calls. */
#include "runtime/component/component.h"
#include "runtime/exec/runtime.h"
#include "runtime/imports/registry.h"
#include "runtime/jit/jit.h"
#include "runtime/vm.h"
#include "tests/differential/batch.h"
#include "tests/support/group.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static _Noreturn void give_up(const struct fault *fault)
{
    fprintf(stderr, "%s: %s\n", fault_kind_name(fault->kind), fault->message);
    exit(EXIT_FAILURE);
}

/* A function that stays in baseline code gives the right results, and would hide the fault. */
static void give_up_at_warning(void *context, const char *text)
{
    (void)context;
    fprintf(stderr, "%s\n", text);
    _Exit(EXIT_FAILURE);
}

static void print_failure(const struct fault *fault)
{
    if (fault->kind == FAULT_EXCEPTION) {
        printf(",exception");
        return;
    }
    printf(",%s:", fault_kind_name(fault->kind));
    for (const char *at = fault->message; *at; at++)
        putchar(*at == ',' ? ';' : *at);
}

struct number_taker {
    struct component_caller caller;
    uint64_t number;
};

static void take_number(struct component_caller *caller, struct host_call *call, struct component_value result)
{
    (void)call;
    CONTAINER_OF(caller, struct number_taker, caller)->number = result.number;
}

static bool call_component(struct thread *thread, struct instance *instance, struct bytes name, int32_t argument,
                           uint64_t *result, struct fault *fault)
{
    const struct component *component = module_component(instance_module(instance));
    struct number_taker taker = {{take_number}};
    bool has_returned = component_call(thread, instance, component_find_export(component, (struct bytes){0}, name),
                                       &(struct component_value){.number = argument}, &taker.caller, fault);
    *result = taker.number;
    return has_returned;
}

static bool call_module(struct thread *thread, struct instance *instance, struct bytes name, int32_t argument,
                        uint64_t *result, struct fault *fault)
{
    struct exported_function function;
    struct value value = {0};
    if (!module_find_function(instance_module(instance), name, &function, fault))
        give_up(fault);
    bool has_returned = vm_call(thread, instance, function.index, &(struct value){VALUE_I32, .i32 = argument},
                                function.parameter_count, &value, fault);
    *result = value.i64;
    return has_returned;
}

/* Returns whether the instance takes further calls. */
static bool print_call(struct thread *thread, struct instance *instance, const char *name, int32_t argument)
{
    struct fault fault;
    uint64_t result;
    bool is_component = module_component(instance_module(instance));
    bool has_returned = (is_component ? call_component : call_module)(thread, instance, bytes_of_string(name), argument,
                                                                      &result, &fault);
    if (has_returned)
        printf(",%" PRIx64, result);
    else
        print_failure(&fault);
    return has_returned || !is_component;
}

/* Lets the guest go on in optimised code at a known point, however busy the machine is. */
static void settle(struct tenure_call *call)
{
    jit_await_optimizer(host_thread(call)->vm->jit);
}

static const struct host_function harness[] = {
    HOST_FUNCTION("harness", "settle", ":", settle, 0),
};

static void print_runs(struct thread *thread, struct instance *instance)
{
    for (int32_t i = 0; i < RUNS && print_call(thread, instance, "run", i); i++) {
        print_call(thread, instance, "state", 0);
        vm_block(thread);
        jit_await_optimizer(thread->vm->jit);
        vm_unblock(thread);
    }
}

static bool is_the_modules_fault(const struct fault *fault)
{
    return fault->kind == FAULT_MALFORMED || fault->kind == FAULT_INVALID || fault->kind == FAULT_TRAP;
}

/* Before a module in a group, this moves every one of its indices. */
static const char neighbour[] =
    "(type $s (struct (field i64))) (memory 0) (table 1 funcref) (tag) (data \"\") (func $f)"
    "(global (mut (ref $s)) (struct.new_default $s)) (elem (i32.const 0) $f)";

/* A module asks to be a member of a group by exporting a function named `linked`. */
static struct module *load(struct thread *thread, struct arena *arena, struct bytes source, struct fault *fault)
{
    static const struct host_world empty_world;
    if (component_is_binary(source))
        return component_load(thread, source, &empty_world, 0, fault);
    struct exported_function marker;
    struct module *module = vm_load(thread, source, fault);
    if (!module || !module_find_function(module, bytes_of_string("linked"), &marker, NULL))
        return module;
    module_release(module);
    struct named_group group = {.arena = arena};
    if (!group_add(&group, thread, bytes_of_string(neighbour), fault) || !group_add(&group, thread, source, fault))
        give_up(fault);
    return group.module;
}

static void print_transcript(struct vm *vm, struct arena *groups, uint32_t seed, struct bytes source)
{
    struct fault fault;
    struct thread *thread = vm_begin(vm, NULL, &fault);
    struct module *module = thread ? load(thread, groups, source, &fault) : NULL;
    struct instance *instance = module ? vm_instantiate(thread, module, NULL, &fault) : NULL;
    if (!instance && !is_the_modules_fault(&fault))
        give_up(&fault);
    printf("%u", seed);
    if (instance) {
        print_runs(thread, instance);
        instance_release(thread, instance);
    } else {
        printf(",refused");
    }
    printf("\n");
    fflush(stdout);
    if (module)
        module_release(module);
    vm_end(thread, NULL);
}

int main(int argc, char **argv)
{
    struct fault fault;
    struct settings settings = settings_default();
    for (int i = 1; i < argc; i++)
        if (!settings_assign(&settings, argv[i], &fault))
            give_up(&fault);
    struct vm *vm = vm_open(&settings, NULL, &(struct vm_listener){.warned = give_up_at_warning}, &fault);
    if (!vm || !registry_add((struct host_library){harness, COUNT_OF(harness)}, &fault))
        give_up(&fault);

    struct arena groups = arena_open(NULL);
    struct buffer source = {0};
    for (struct batch_header header; fread(&header, sizeof header, 1, stdin) == 1;) {
        uint8_t *bytes = buffer_reserve(&source, header.size);
        print_transcript(vm, &groups, header.seed,
                         (struct bytes){bytes, bytes ? fread(bytes, 1, header.size, stdin) : 0});
    }
    buffer_free(&source);
    vm_close(vm);
    arena_close(&groups);
    return EXIT_SUCCESS;
}
