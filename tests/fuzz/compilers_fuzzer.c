/* Modules in either format, laid out and put through both compilers. Their code is not run. */
#include "runtime/exec/module.h"
#include "runtime/jit/jit.h"
#include "runtime/jit/optimizer/optimizer.h"
#include "runtime/vm.h"
#include "tests/fuzz/fuzzer.h"

static struct vm *open_vm(void)
{
    struct settings settings = settings_default();
    /* That has the optimiser check its graph after each pass. */
    settings.gc_verify = true;
    struct fault fault;
    struct vm *vm = vm_open(&settings, NULL, NULL, &fault);
    assert(vm);
    return vm;
}

/* The optimiser goes first: it would leave out all that an empty profile says has never run. */
static void compile(struct function *function)
{
    static const _Atomic uint32_t uninterrupted = FAULT_NONE;
    struct fault fault;
    if (!optimizer_compile(function, 0, &uninterrupted, &fault))
        assert(fault.kind == FAULT_LIMIT || fault.kind == FAULT_OUT_OF_MEMORY);
    if (!jit_compile(function, &fault))
        assert(fault.kind == FAULT_OUT_OF_MEMORY);
}

static bool is_valid(struct bytes source)
{
    struct budget budget = {.limit = 64 * MIB};
    struct arena arena = arena_open(&budget);
    struct fault fault;
    bool loaded = wasm_load(&arena, source, NULL, &fault);
    arena_close(&arena);
    return loaded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes source = {data, size};
    /* Other fuzzers look after those that are not, and opening a VM takes far longer. */
    if (!is_valid(source))
        return 0;
    struct fault fault;
    struct vm *vm = open_vm();
    struct thread *thread = vm_begin(vm, NULL, &fault);
    assert(thread);
    struct module *module = vm_load(thread, source, &fault);
    vm_end(thread, NULL);
    if (module) {
        for (uint32_t i = module->wasm->imported_functions; i < module->wasm->function_count; i++)
            compile(&module->functions[i]);
        module_release(module);
    } else {
        check_refusal(&fault);
    }
    vm_close(vm);
    return 0;
}
