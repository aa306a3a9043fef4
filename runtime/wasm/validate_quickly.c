/* The validator's fast path. Most of a large module is locals, constants, arithmetic and loads with operands of
 * exactly the right type. This accepts those straight from the bytes, with its state in registers, and stops at
 * anything else. It never refuses: the general rules decide, and word the errors.
 *
 * It looks a few bytes ahead without a check, which DECODE_PADDING makes safe. An instruction that runs past the end of
 * its function is caught by the next read. */
#include "runtime/wasm/validator.h"

struct cursor {
    const uint8_t *at;
    struct typed_operand *top; /* Past the last operand. */
    const struct typed_operand *floor;
    const struct typed_operand *ceiling; /* The function's high-water mark, which only the general path raises. */
};

/* Reads a number of up to 28 bits, which is valid at any width. Returns what follows it, or NULL if it is longer. */
static inline const uint8_t *short_number(const uint8_t *at, uint32_t *number)
{
    *number = *at & 0x7f;
    for (unsigned shift = 7; *at++ & 0x80; shift += 7) {
        if (shift == 28)
            return NULL;
        *number |= (uint32_t)(*at & 0x7f) << shift;
    }
    return at;
}

/* Replaces up to two operands by up to one, and moves on to `next`. WASM_BOTTOM stands for none. */
static inline bool apply(struct cursor *cursor, const uint8_t *next, wasm_type first, wasm_type second,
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

static inline bool accept_local(const struct validator *validator, struct cursor *cursor, bool pops, bool pushes)
{
    uint32_t index;
    const uint8_t *next = short_number(cursor->at + 1, &index);
    if (index >= validator->listed_locals.count)
        return false;
    wasm_type type = validator->listed_locals.items[index];
    return wasm_is_defaultable(type) &&
           apply(cursor, next, pops ? type : WASM_BOTTOM, WASM_BOTTOM, pushes ? type : WASM_BOTTOM);
}

static inline bool accept_constant(struct cursor *cursor, wasm_type type)
{
    uint32_t ignored;
    return apply(cursor, short_number(cursor->at + 1, &ignored), WASM_BOTTOM, WASM_BOTTOM, type);
}

static inline bool accept_step(const struct validator *validator, struct cursor *cursor)
{
    enum wasm_opcode opcode = wasm_opcode_by_slot[*cursor->at];
    switch (opcode) {
    case OP_LOCAL_GET: return accept_local(validator, cursor, false, true);
    case OP_LOCAL_SET: return accept_local(validator, cursor, true, false);
    case OP_LOCAL_TEE: return accept_local(validator, cursor, true, true);
    case OP_I32_CONST: return accept_constant(cursor, WASM_I32);
    case OP_I64_CONST: return accept_constant(cursor, WASM_I64);
    default: break;
    }
    if (!wasm_opcode_is_numeric(opcode))
        return false;
    const struct machine_op_info *info = &machine_ops[wasm_machine_op(opcode)];
    return apply(cursor, cursor->at + 1, info->inputs[0], info->inputs[1], info->result);
}

void validate_quickly(struct validator *validator)
{
    struct typed_operand *base = validator->operands.items;
    struct cursor cursor = {validator->reader.at, base + validator->operands.count,
                            base + VECTOR_LAST(&validator->blocks).floor, base + validator->max_operands};
    while (cursor.at < validator->reader.end && accept_step(validator, &cursor))
        continue;
    validator->reader.at = cursor.at;
    validator->operands.count = (uint32_t)(cursor.top - base);
}
