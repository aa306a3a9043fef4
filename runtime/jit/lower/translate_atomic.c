/* Atomic instructions. One thread runs in an instance at a time, so they are plain loads and stores behind a check of
 * alignment. */
#include "runtime/jit/lower/steps.h"

static value_id step_low_bits(struct sink *sink, wasm_type type, value_id value, uint64_t mask)
{
    return step_binary(sink, type == WASM_I64 ? MOP_I64_AND : MOP_I32_AND, value, step_constant(sink, type, mask));
}

/* The address must cancel the low bits of the offset. */
static void check_alignment(struct sink *sink, const struct wasm_instruction *instruction, value_id address)
{
    wasm_type type = wasm_address_type(sink->module->wasm->memories[instruction->index].limits);
    uint64_t mask = (1U << instruction->alignment) - 1;
    if (!mask)
        return;
    value_id low_bits = step_low_bits(sink, type, address, mask);
    value_id wanted = step_constant(sink, type, -instruction->memory_offset & mask);
    step_check(sink, wasm_machine_type(type), COND_EQ, low_bits, wanted, TRAP_UNALIGNED_ATOMIC);
}

static value_id combine(struct sink *sink, enum atomic_kind kind, wasm_type type, value_id old, value_id operand)
{
    static const uint16_t operations[][2] = {
        [ATOMIC_ADD] = {MOP_I32_ADD, MOP_I64_ADD}, [ATOMIC_SUB] = {MOP_I32_SUB, MOP_I64_SUB},
        [ATOMIC_AND] = {MOP_I32_AND, MOP_I64_AND}, [ATOMIC_OR] = {MOP_I32_OR, MOP_I64_OR},
        [ATOMIC_XOR] = {MOP_I32_XOR, MOP_I64_XOR},
    };
    return step_binary(sink, operations[kind][type == WASM_I64], old, operand);
}

/* Only as many bits of `expected` count as the memory holds. */
static value_id replace_if_equal(struct sink *sink, const struct wasm_opcode_info *info, value_id old,
                                 value_id expected, value_id replacement)
{
    if (info->access != info->value)
        expected = step_low_bits(sink, info->value, expected, ((uint64_t)1 << (8 << info->alignment)) - 1);
    struct operation select = {.code = DO_SELECT, .type = info->value, .condition = COND_EQ, .result = info->value};
    return APPLY(sink, &select, old, expected, replacement, old);
}

static value_id translate_wait(struct sink *sink, const struct wasm_instruction *instruction, value_id found,
                               const value_id *operands)
{
    value_id memory = step_constant(sink, WASM_I32, instruction->index);
    return STEP_BUILTIN(sink, BUILTIN_MEMORY_WAIT, WASM_I32, found, operands[1], operands[2], memory);
}

value_id translate_atomic(struct sink *sink, const struct wasm_instruction *instruction, const value_id *operands)
{
    const struct wasm_opcode_info *info = &wasm_opcodes[instruction->opcode];
    enum atomic_kind kind = wasm_atomic_kind(instruction->opcode);
    check_alignment(sink, instruction, operands[0]);
    struct place place = step_place_in_memory(sink, instruction, operands[0]);
    value_id old = kind == ATOMIC_STORE ? NO_VALUE : step_load(sink, place, info->value);
    switch (kind) {
    case ATOMIC_LOAD: return old;
    case ATOMIC_NOTIFY: return step_constant(sink, WASM_I32, 0); /* Nothing waits. The load has checked the bounds. */
    case ATOMIC_WAIT: return translate_wait(sink, instruction, old, operands);
    case ATOMIC_STORE:
    case ATOMIC_XCHG: step_store(sink, place, operands[1]); return old;
    case ATOMIC_CMPXCHG:
        step_store(sink, place, replace_if_equal(sink, info, old, operands[1], operands[2]));
        return old;
    default: step_store(sink, place, combine(sink, kind, info->value, old, operands[1])); return old;
    }
}
