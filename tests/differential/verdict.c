/* tenure-verdict: prints a line for each module or component of the batch on stdin: `valid`, or why it is not. */
#include "runtime/component/component.h"
#include "runtime/vm.h"
#include "tests/differential/batch.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_valid_module(struct bytes source, struct fault *fault)
{
    struct arena arena = arena_open(NULL);
    bool is_valid = wasm_load(&arena, source, NULL, fault);
    arena_close(&arena);
    return is_valid;
}

/* Imports are looked for only once it has been validated. */
static bool is_valid_component(struct thread *thread, struct bytes source, struct fault *fault)
{
    static const struct host_world empty_world;
    struct module *module = component_load(thread, source, &empty_world, 0, fault);
    if (module)
        module_release(module);
    return module || fault->kind == FAULT_UNLINKABLE;
}

int main(void)
{
    struct fault fault;
    struct settings settings = settings_default();
    struct vm *vm = vm_open(&settings, NULL, NULL, &fault);
    struct thread *thread = vm ? vm_begin(vm, NULL, &fault) : NULL;
    if (!thread) {
        fprintf(stderr, "%s\n", fault.message);
        return EXIT_FAILURE;
    }
    struct buffer storage = {0};
    for (struct batch_header header; fread(&header, sizeof header, 1, stdin) == 1;) {
        uint8_t *bytes = buffer_reserve(&storage, header.size);
        struct bytes source = {bytes, bytes ? fread(bytes, 1, header.size, stdin) : 0};
        if (component_is_binary(source) ? is_valid_component(thread, source, &fault) : is_valid_module(source, &fault))
            puts("valid");
        else
            printf("%s: %.*s\n", fault_kind_name(fault.kind), (int)strcspn(fault.message, "\n"), fault.message);
    }
    buffer_free(&storage);
    vm_end(thread, NULL);
    vm_close(vm);
    return EXIT_SUCCESS;
}
