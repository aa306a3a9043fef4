#include "tests/fuzz/modules.h"

#include "runtime/wasm/instruction.h"
#include "runtime/wasm/summary.h"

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

static const struct wasm_module *load_again(struct arena *arena, const struct wasm_module *module,
                                            struct wasm_summary summary, struct fault *fault)
{
    void *copy = arena_copy(arena, module->bytes.data, module->bytes.size);
    return copy ? wasm_load_in_place(arena, (struct bytes){copy, module->bytes.size}, &summary, NULL, fault) : NULL;
}

/* Returns whether they all bear out the summary. */
static bool validate_deferred(const struct wasm_module *module, struct fault *fault)
{
    for (uint32_t i = module->imported_functions; i < module->function_count; i++) {
        if (module->functions[i].is_deferred && !wasm_validate_deferred(module, i, NULL, fault))
            return false;
        check_function(module, i);
    }
    return true;
}

/* Lazy validation must find what the first load did. With a damaged summary it does so too, or else it fails. */
static void check_summary(const struct wasm_module *module)
{
    struct fault fault;
    struct arena arena = arena_open(NULL);
    struct buffer summary = {0};
    require(load_again(&arena, module, (struct wasm_summary){.made = &summary}, &fault), &fault);
    uint64_t random = hash_combine(module->bytes.size, module->bytes.data[module->bytes.size - 2]);
    for (int is_damaged = 0; is_damaged <= (summary.size > 0); is_damaged++) {
        if (is_damaged)
            summary.data[random % summary.size] ^= 1 << (random >> 61);
        const struct wasm_module *lazy =
            load_again(&arena, module, (struct wasm_summary){buffer_bytes(&summary)}, &fault);
        if (!lazy || !validate_deferred(lazy, &fault)) {
            require(is_damaged, &fault);
            continue;
        }
        assert(lazy->allocation_count == module->allocation_count);
        for (uint32_t i = 0; i < module->global_count; i++)
            assert(lazy->globals[i].is_written == module->globals[i].is_written);
        for (uint32_t i = 0; i < module->table_count; i++)
            assert(lazy->tables[i].is_written == module->tables[i].is_written);
    }
    buffer_free(&summary);
    arena_close(&arena);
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
        check_summary(module);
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
