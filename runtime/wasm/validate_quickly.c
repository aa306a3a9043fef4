/* The validator's fast path. Most of a large module is variables, constants, arithmetic, loads and bare blocks, with
 * operands of exactly the right type. This accepts those straight from the bytes, with its state in registers, and
 * stops at anything else. It never refuses: the general rules decide, and word the errors.
 *
 * It looks a few bytes ahead without a check, which DECODE_PADDING makes safe. An instruction that runs past the end of
 * its function is caught by the next read. */
#include "runtime/wasm/validator.h"

/* Otherwise the cursor would live in memory. */
#define ALWAYS_INLINE static inline __attribute__((always_inline))

struct cursor {
    const uint8_t *at;
    struct typed_operand *top; /* Past the last operand. */
    struct typed_operand *floor;
    const struct typed_operand *ceiling; /* The function's high-water mark, which only the general path raises. */
};

/* Reads a number of up to 28 bits, which is valid at any width. Returns what follows it, or NULL if it is longer. */
ALWAYS_INLINE const uint8_t *short_number(const uint8_t *at, uint32_t *number)
{
    *number = *at & 0x7f;
    if (LIKELY(*at < 0x80))
        return at + 1;
    for (unsigned shift = 7; *at++ & 0x80; shift += 7) {
        if (shift == 28)
            return NULL;
        *number |= (uint32_t)(*at & 0x7f) << shift;
    }
    return at;
}

/* Replaces up to two operands by up to one, and moves on to `next`. WASM_BOTTOM stands for none. */
ALWAYS_INLINE bool apply(struct cursor *cursor, const uint8_t *next, wasm_type first, wasm_type second,
                         wasm_type result)
{
    struct typed_operand *top = cursor->top;
    if (second && (top == cursor->floor || (--top)->type != second))
        return false;
    if (first && (top == cursor->floor || (--top)->type != first))
        return false;
    if (!next || (result && top == cursor->ceiling))
        return false;
    if (result)
        *top++ = (struct typed_operand){.type = result};
    cursor->top = top;
    cursor->at = next;
    return true;
}

ALWAYS_INLINE bool accept_local(const struct validator *validator, struct cursor *cursor, bool pops, bool pushes)
{
    uint32_t index;
    const uint8_t *next = short_number(cursor->at + 1, &index);
    if (index >= validator->listed_locals.count)
        return false;
    wasm_type type = validator->listed_locals.items[index];
    return wasm_is_defaultable(type) &&
           apply(cursor, next, pops ? type : WASM_BOTTOM, WASM_BOTTOM, pushes ? type : WASM_BOTTOM);
}

/* Only where there is nothing to note: an immutable global is an origin, and the first write to one is recorded. */
ALWAYS_INLINE bool accept_global(const struct validator *validator, struct cursor *cursor, bool sets)
{
    uint32_t index;
    const uint8_t *next = short_number(cursor->at + 1, &index);
    if (index >= validator->module->global_count)
        return false;
    const struct wasm_global *global = &validator->module->globals[index];
    return global->is_written &&
           apply(cursor, next, sets ? global->type : WASM_BOTTOM, WASM_BOTTOM, sets ? WASM_BOTTOM : global->type);
}

ALWAYS_INLINE bool accept_constant(struct cursor *cursor, wasm_type type)
{
    uint32_t ignored;
    return apply(cursor, short_number(cursor->at + 1, &ignored), WASM_BOTTOM, WASM_BOTTOM, type);
}

ALWAYS_INLINE bool accept_numeric(struct cursor *cursor, enum wasm_opcode opcode)
{
    const struct machine_op_info *info = &machine_ops[wasm_machine_op(opcode)];
    return apply(cursor, cursor->at + 1, info->inputs[0], info->inputs[1], info->result);
}

/* To the first memory. */
ALWAYS_INLINE bool accept_access(const struct validator *validator, struct cursor *cursor, enum wasm_opcode opcode)
{
    const struct wasm_opcode_info *info = &wasm_opcodes[opcode];
    if (validator->module->memory_count == 0 || cursor->at[1] > info->alignment)
        return false;
    uint32_t offset;
    const uint8_t *next = short_number(cursor->at + 2, &offset);
    wasm_type address = wasm_address_type(validator->module->memories[0].limits);
    return info->immediates == IMM_LOAD ? apply(cursor, next, address, WASM_BOTTOM, info->value)
                                        : apply(cursor, next, address, info->value, WASM_BOTTOM);
}

/* Blocks and labels are bare if they have neither parameters nor results. */

ALWAYS_INLINE bool is_bare(const struct open_block *block)
{
    return (block->signature.parameter_count | block->signature.result_count) == 0;
}

ALWAYS_INLINE bool accept_block(struct validator *validator, struct cursor *cursor, enum wasm_opcode opcode)
{
    if (cursor->at[1] != CODE_EMPTY_BLOCK || validator->blocks.count == validator->blocks.capacity ||
        !apply(cursor, cursor->at + 2, opcode == OP_IF ? WASM_I32 : WASM_BOTTOM, WASM_BOTTOM, WASM_BOTTOM))
        return false;
    cursor->floor = cursor->top;
    validator->blocks.items[validator->blocks.count++] =
        (struct open_block){.opcode = opcode,
                            .floor = (uint32_t)(cursor->top - validator->operands.items),
                            .assigned_floor = validator->assigned.count};
    validator->max_blocks = MAX(validator->max_blocks, validator->blocks.count);
    return true;
}

ALWAYS_INLINE bool accept_end(struct validator *validator, struct cursor *cursor)
{
    const struct open_block *block = &VECTOR_LAST(&validator->blocks);
    if (validator->blocks.count == 1 || !is_bare(block) || cursor->top != cursor->floor ||
        validator->assigned.count != block->assigned_floor)
        return false;
    validator->blocks.count--;
    cursor->floor = validator->operands.items + block[-1].floor;
    cursor->at++;
    return true;
}

ALWAYS_INLINE bool accept_branch(struct validator *validator, struct cursor *cursor, bool is_conditional)
{
    uint32_t label;
    const uint8_t *next = short_number(cursor->at + 1, &label);
    struct open_block *innermost = &VECTOR_LAST(&validator->blocks);
    if (label >= validator->blocks.count || !is_bare(innermost - label) ||
        !apply(cursor, next, is_conditional ? WASM_I32 : WASM_BOTTOM, WASM_BOTTOM, WASM_BOTTOM))
        return false;
    if (!is_conditional) {
        cursor->top = cursor->floor;
        innermost->is_unreachable = true;
    }
    return true;
}

/* Of a function with few parameters, once the caller is known to make calls. */
ALWAYS_INLINE bool accept_call(const struct validator *validator, struct cursor *cursor)
{
    uint32_t index;
    const uint8_t *next = short_number(cursor->at + 1, &index);
    if (index >= validator->module->function_count || !validator->function->has_calls)
        return false;
    const struct wasm_signature *callee = wasm_function_signature(validator->module, index);
    return callee->parameter_count <= 2 && callee->result_count <= 1 &&
           apply(cursor, next, callee->parameter_count > 0 ? callee->parameters[0] : WASM_BOTTOM,
                 callee->parameter_count > 1 ? callee->parameters[1] : WASM_BOTTOM,
                 callee->result_count ? callee->results[0] : WASM_BOTTOM);
}

ALWAYS_INLINE bool accept_instruction(struct validator *validator, struct cursor *cursor)
{
    enum wasm_opcode opcode = wasm_opcode_by_slot[*cursor->at];
    if (opcode == OP_LOCAL_GET)
        return accept_local(validator, cursor, false, true);
    if (wasm_opcode_is_numeric(opcode))
        return accept_numeric(cursor, opcode);
    if (wasm_opcode_is_access(opcode))
        return accept_access(validator, cursor, opcode);
    switch (opcode) {
    case OP_LOCAL_SET: return accept_local(validator, cursor, true, false);
    case OP_LOCAL_TEE: return accept_local(validator, cursor, true, true);
    case OP_GLOBAL_GET: return accept_global(validator, cursor, false);
    case OP_GLOBAL_SET: return accept_global(validator, cursor, true);
    case OP_I32_CONST: return accept_constant(cursor, WASM_I32);
    case OP_I64_CONST: return accept_constant(cursor, WASM_I64);
    case OP_BLOCK:
    case OP_IF: return accept_block(validator, cursor, opcode);
    case OP_END: return accept_end(validator, cursor);
    case OP_BR: return accept_branch(validator, cursor, false);
    case OP_BR_IF: return accept_branch(validator, cursor, true);
    case OP_CALL: return accept_call(validator, cursor);
    default: return false;
    }
}

void validate_quickly(struct validator *validator)
{
    struct typed_operand *base = validator->operands.items;
    struct cursor cursor = {validator->reader.at, base + validator->operands.count,
                            base + VECTOR_LAST(&validator->blocks).floor, base + validator->max_operands};
    for (const uint8_t *end = validator->reader.end; cursor.at < end && accept_instruction(validator, &cursor);)
        continue;
    validator->reader.at = cursor.at;
    validator->operands.count = (uint32_t)(cursor.top - base);
}
