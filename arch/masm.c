/* The part of the macro assembler that is the same on every target: it sorts operations into the families of
 * backend.h, and removes those that a constant makes trivial. */
#include "arch/backend.h"

enum machine_op machine_op_narrow_form(enum machine_op op)
{
    static_assert(MOP_I64_ROTR - MOP_I64_CLZ == MOP_I32_ROTR - MOP_I32_CLZ, "both widths list the same operations");
    static_assert(MOP_F64_COPYSIGN - MOP_F64_ABS == MOP_F32_COPYSIGN - MOP_F32_ABS, "and so do the floats");

    if (op >= MOP_I64_CLZ && op <= MOP_I64_ROTR)
        return op - MOP_I64_CLZ + MOP_I32_CLZ;
    if (op >= MOP_F64_ABS && op <= MOP_F64_COPYSIGN)
        return op - MOP_F64_ABS + MOP_F32_ABS;
    return op;
}

static bool is_division(enum machine_op narrow)
{
    return narrow >= MOP_I32_DIV_S && narrow <= MOP_I32_REM_U;
}

unsigned machine_instruction_traps(const struct machine_instruction *instruction)
{
    const struct machine_op_info *info = &machine_ops[instruction->op];
    unsigned traps = info->flags & MOP_TRAPS;
    if (!(traps & MOP_TRAPS_ZERO))
        return traps;
    struct operand dividend = operand_normalized(info->result, instruction->inputs[0]);
    struct operand divisor = operand_normalized(info->result, instruction->inputs[1]);
    if (is_constant(divisor) && divisor.immediate != 0)
        traps &= ~MOP_TRAPS_ZERO;
    if (is_constant(divisor) && divisor.immediate != -1)
        traps &= ~MOP_TRAPS_OVERFLOW;
    if (is_constant(dividend) && dividend.immediate != (is_wide(info->result) ? INT64_MIN : INT32_MIN))
        traps &= ~MOP_TRAPS_OVERFLOW;
    return traps;
}

static void divide(struct masm *masm, const struct machine_instruction *instruction)
{
    enum machine_op op = machine_op_narrow_form(instruction->op);
    enum machine_type type = machine_ops[instruction->op].result;
    struct division division = {
        .type = type,
        .is_signed = op == MOP_I32_DIV_S || op == MOP_I32_REM_S,
        .wants_remainder = op == MOP_I32_REM_S || op == MOP_I32_REM_U,
        .dst = instruction->dst,
        .dividend = operand_normalized(type, instruction->inputs[0]),
        .divisor = operand_normalized(type, instruction->inputs[1]),
        .if_zero = instruction->traps[MACHINE_TRAP_ZERO],
    };
    if (machine_instruction_traps(instruction) & MOP_TRAPS_OVERFLOW)
        division.if_overflow = instruction->traps[MACHINE_TRAP_OVERFLOW];
    if (is_constant(division.divisor))
        masm_divide_by_constant(masm, &division);
    else
        backend_divide(masm, &division);
}

static bool leaves_unchanged(enum machine_op op, int64_t immediate)
{
    return immediate == (op == MOP_I32_MUL ? 1 : op == MOP_I32_AND ? -1 : 0);
}

/* A mask or a shift by a constant can leave fewer bits than the width of its instruction shows. */
static void note_bits_left(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand b)
{
    if (!is_constant(b) || (op != MOP_I32_AND && op != MOP_I32_SHR_U))
        return;
    uint64_t greatest = op == MOP_I32_AND ? (uint64_t)b.immediate : UINT64_MAX >> (64 - width_of(type)) >> b.immediate;
    if (greatest <= UINT32_MAX)
        widths_note_write(&masm->zero_extension.widths, dst, greatest >> 29 ? WROTE_32_BITS : WROTE_29_BITS);
}

static void integer_binary(struct masm *masm, enum machine_op op, reg dst, struct operand a, struct operand b)
{
    enum machine_type type = machine_ops[op].result;
    op = machine_op_narrow_form(op);
    if (is_constant(a) && (machine_ops[op].flags & MOP_COMMUTES)) {
        struct operand constant = a;
        a = b;
        b = constant;
    }
    a = operand_normalized(type, a);
    b = operand_normalized(type, b);
    if (is_constant(b)) {
        if (op == MOP_I32_MUL && is_power_of_two((uint64_t)b.immediate)) {
            op = MOP_I32_SHL;
            b.immediate = __builtin_ctzll((uint64_t)b.immediate);
        } else if (op == MOP_I32_SUB) {
            op = MOP_I32_ADD;
            b = operand_normalized(type, operand_imm((int64_t)(0 - (uint64_t)b.immediate)));
        } else if (op >= MOP_I32_SHL) {
            b.immediate &= width_of(type) - 1;
        }
        if (leaves_unchanged(op, b.immediate)) {
            /* A move of a register to itself would be dropped, and leave the upper half. */
            if (!is_wide(type) && operand_is_reg(a, dst))
                backend_extend(masm, MT_I32, dst, dst);
            else
                masm_move(masm, type, dst, a);
            return;
        }
    }
    backend_integer_binary(masm, op, type, dst, a, b);
    note_bits_left(masm, op, type, dst, b);
}

static void extend(struct masm *masm, enum machine_type from, const struct machine_instruction *instruction)
{
    struct operand a = instruction->inputs[0];
    reg dst = instruction->dst;
    if (a.kind == OPERAND_MEMORY)
        masm_load(masm, from, dst, a.address);
    else
        backend_extend(masm, from, dst, operand_in_reg(masm, machine_ops[instruction->op].inputs[0], a, dst));
}

static void wrap(struct masm *masm, const struct machine_instruction *instruction)
{
    reg dst = instruction->dst;
    bool is_cleared = masm->zero_extension.widths.zero_extended & ALLOCATABLE_GENERAL & REG_BIT(dst);
    if (!is_cleared || !operand_is_reg(instruction->inputs[0], dst))
        extend(masm, MT_I32, instruction);
}

static void reinterpret(struct masm *masm, enum machine_type to, reg dst, struct operand a)
{
    if (a.kind == OPERAND_REG)
        backend_reinterpret(masm, to, dst, a.reg);
    else
        masm_move(masm, to, dst, a);
}

static void convert(struct masm *masm, const struct machine_instruction *instruction)
{
    enum machine_op op = instruction->op;
    struct conversion conversion = {
        .to = machine_ops[op].result,
        .from = machine_ops[op].inputs[0],
        .is_signed = (op - MOP_I32_TRUNC_F32_S) % 2 == 0, /* Signed and unsigned forms alternate. */
        .dst = instruction->dst,
        .input = instruction->inputs[0],
    };
    if (machine_ops[op].flags & MOP_TRAPS) {
        conversion.if_nan = instruction->traps[MACHINE_TRAP_NAN];
        conversion.if_overflow = instruction->traps[MACHINE_TRAP_OVERFLOW];
    }
    if (op <= MOP_I64_TRUNC_SAT_F64_U)
        backend_truncate(masm, &conversion);
    else if (op <= MOP_F64_CONVERT_I64_U)
        backend_integer_to_float(masm, &conversion);
    else
        backend_resize_float(masm, &conversion);
}

static void change_type(struct masm *masm, const struct machine_instruction *instruction)
{
    switch (instruction->op) {
    case MOP_I32_WRAP_I64: wrap(masm, instruction); break;
    case MOP_I64_EXTEND_I32_U: masm_move(masm, MT_I32, instruction->dst, instruction->inputs[0]); break;
    case MOP_I32_EXTEND8_S: extend(masm, MT_S8, instruction); break;
    case MOP_I32_EXTEND16_S: extend(masm, MT_S16, instruction); break;
    case MOP_I64_EXTEND8_S: extend(masm, MT_S8_TO_I64, instruction); break;
    case MOP_I64_EXTEND16_S: extend(masm, MT_S16_TO_I64, instruction); break;
    case MOP_I64_EXTEND_I32_S:
    case MOP_I64_EXTEND32_S: extend(masm, MT_S32_TO_I64, instruction); break;
    case MOP_I32_REINTERPRET_F32:
    case MOP_I64_REINTERPRET_F64:
    case MOP_F32_REINTERPRET_I32:
    case MOP_F64_REINTERPRET_I64:
        reinterpret(masm, machine_ops[instruction->op].result, instruction->dst, instruction->inputs[0]);
        break;
    default: convert(masm, instruction);
    }
}

static bool is_integer_binary(enum machine_op narrow)
{
    return narrow >= MOP_I32_ADD && narrow <= MOP_I32_ROTR && !is_division(narrow);
}

void masm_op(struct masm *masm, const struct machine_instruction *instruction)
{
    enum machine_op op = machine_op_narrow_form(instruction->op);
    const struct machine_op_info *info = &machine_ops[instruction->op];
    struct operand a = instruction->inputs[0], b = instruction->inputs[1];
    reg dst = instruction->dst;
    enum condition condition;

    if (is_integer_binary(op))
        integer_binary(masm, instruction->op, dst, a, b);
    else if (machine_op_condition(op, &condition))
        masm_set(masm, dst, comparison_of(info->inputs[0], condition, a, info->input_count == 1 ? operand_imm(0) : b));
    else if (op <= MOP_I32_POPCNT)
        backend_count_bits(masm, op, info->result, dst, a);
    else if (is_division(op))
        divide(masm, instruction);
    else if (op <= MOP_F32_COPYSIGN)
        backend_float_op(masm, op, info->result, dst, a, b);
    else if (op < MOP_FIRST_VECTOR)
        change_type(masm, instruction);
    else
        backend_vector_op(masm, instruction);
}

void masm_unary(struct masm *masm, enum machine_op op, reg dst, struct operand a)
{
    masm_op(masm, &(struct machine_instruction){.op = op, .dst = dst, .inputs = {a}});
}

void masm_binary(struct masm *masm, enum machine_op op, reg dst, struct operand a, struct operand b)
{
    if (is_integer_binary(machine_op_narrow_form(op)))
        integer_binary(masm, op, dst, a, b);
    else
        masm_op(masm, &(struct machine_instruction){.op = op, .dst = dst, .inputs = {a, b}});
}

struct comparison comparison_normalized(struct comparison comparison)
{
    struct operand a = operand_normalized(comparison.type, comparison.a);
    struct operand b = operand_normalized(comparison.type, comparison.b);
    if (is_constant(a))
        return comparison_of(comparison.type, condition_swap(comparison.condition), b, a);
    return comparison_of(comparison.type, comparison.condition, a, b);
}

bool comparison_is_decided(struct comparison comparison, bool *holds)
{
    if (!is_constant(comparison.a) || machine_type_is_vector_class(comparison.type))
        return false;
    /* Extending the sign keeps the unsigned order of 32-bit values as well. */
    int64_t a = comparison.a.immediate, b = comparison.b.immediate;
    switch (comparison.condition & ~1) {
    case COND_EQ: *holds = a == b; break;
    case COND_LT_S: *holds = a < b; break;
    case COND_GT_S: *holds = a > b; break;
    case COND_LT_U: *holds = (uint64_t)a < (uint64_t)b; break;
    case COND_GT_U: *holds = (uint64_t)a > (uint64_t)b; break;
    default: *holds = (a & b) == 0;
    }
    *holds ^= comparison.condition & 1;
    return true;
}

void masm_select_by_branch(struct masm *masm, enum machine_type type, reg dst, struct comparison comparison,
                           struct operand if_true, struct operand if_false)
{
    if (operand_is_reg(if_false, dst) && !operand_is_reg(if_true, dst)) {
        masm_select_by_branch(masm, type, dst, comparison_negate(comparison), operand_reg(dst), if_true);
        return;
    }
    label holds = masm_label(masm), done = masm_label(masm);
    masm_branch(masm, comparison, holds);
    masm_move(masm, type, dst, if_false);
    masm_jump(masm, done);
    masm_bind(masm, holds);
    masm_move(masm, type, dst, if_true);
    masm_bind(masm, done);
}

static enum machine_type whole_register_type(reg r)
{
    return reg_is_vector(r) ? MT_V128 : MT_I64;
}

void masm_save_registers(struct masm *masm, reg_set regs, struct address table)
{
    while (regs) {
        reg r = reg_set_pop(&regs);
        masm_store(masm, whole_register_type(r), address_plus(table, saved_reg_offset(r)), operand_reg(r));
    }
}

void masm_restore_registers(struct masm *masm, reg_set regs, struct address table)
{
    while (regs) {
        reg r = reg_set_pop(&regs);
        masm_load(masm, whole_register_type(r), r, address_plus(table, saved_reg_offset(r)));
    }
}
