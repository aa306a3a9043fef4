#include "tests/fuzz/modules.h"

#include "runtime/wasm/instruction.h"

#include <stdlib.h>

static void check_function(const struct wasm_module *module, uint32_t index)
{
    const struct wasm_function *function = &module->functions[index];
    wasm_type *locals = calloc(function->local_count + 1, sizeof *locals);
    wasm_local_types(module, index, locals);
    assert(locals[function->local_count] == WASM_BOTTOM);
    free(locals);

    struct wasm_reader reader = wasm_reader_at(module, function->code_offset);
    struct wasm_instruction instruction;
    for (uint32_t blocks = 1; blocks > 0;) {
        assert(blocks <= function->max_blocks);
        wasm_read_instruction(&reader, &instruction);
        enum wasm_immediates immediates = wasm_opcodes[instruction.opcode].immediates;
        blocks += immediates == IMM_BLOCK || immediates == IMM_CATCHES;
        blocks -= instruction.opcode == OP_END || instruction.opcode == OP_DELEGATE;
    }
    assert(wasm_reader_offset(&reader) == function->end_offset);
}

void check_module(struct bytes source)
{
    struct budget budget = {.limit = 64 * MIB};
    struct arena arena = arena_open(&budget);
    struct fault fault;
    const struct wasm_module *module = wasm_load(&arena, source, NULL, &fault);
    if (module) {
        for (uint32_t i = module->imported_functions; i < module->function_count; i++)
            check_function(module, i);
    } else {
        check_refusal(&fault);
        assert(fault.kind == FAULT_OUT_OF_MEMORY || strstr(fault.message, " at line ") ||
               strstr(fault.message, " at offset "));
        for (const char *at = fault.message; *at; at++)
            assert(*at >= ' ' && *at <= '~');
    }
    arena_close(&arena);
    assert(budget.used == 0);
}
