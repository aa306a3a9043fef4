/* Integer arithmetic. */
#include "arch/aarch64/encoder.h"

static opcode opcode_of(enum machine_op op)
{
    switch (op) {
    case MOP_I32_ADD: return ARM_ADD;
    case MOP_I32_SUB: return ARM_ADD | ARM_SUBTRACTS;
    case MOP_I32_MUL: return ARM_MUL;
    case MOP_I32_AND: return ARM_AND;
    case MOP_I32_OR: return ARM_ORR;
    case MOP_I32_XOR: return ARM_EOR;
    case MOP_I32_SHL: return ARM_LSLV;
    case MOP_I32_SHR_S: return ARM_ASRV;
    case MOP_I32_SHR_U: return ARM_LSRV;
    default: return ARM_RORV;
    }
}

static void shift_by_constant(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, reg a,
                              unsigned count)
{
    unsigned width = width_of(type);
    switch (op) {
    case MOP_I32_SHL: arm_bit_field(masm, ARM_UBFM, type, dst, a, width - count, width - 1 - count); break;
    case MOP_I32_SHR_S: arm_bit_field(masm, ARM_SBFM, type, dst, a, count, width - 1); break;
    case MOP_I32_SHR_U: arm_bit_field(masm, ARM_UBFM, type, dst, a, count, width - 1); break;
    default: arm_bit_field(masm, ARM_EXTR, type, dst, a, a, op == MOP_I32_ROTR ? count : width - count);
    }
}

static bool try_immediate(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, reg a, int64_t value)
{
    if (op >= MOP_I32_SHL) {
        shift_by_constant(masm, op, type, dst, a, (unsigned)value);
        return true;
    }
    if (op == MOP_I32_ADD)
        return arm_try_add_immediate(masm, 0, type, dst, a, value);
    if (op != MOP_I32_MUL)
        return arm_try_logic_immediate(masm, opcode_of(op), type, dst, a, value);
    if (!is_power_of_two((uint64_t)value - 1))
        return false;
    arm_emit(masm, sized(ARM_ADD, type) | (opcode)__builtin_ctzll((uint64_t)value - 1) << 10, dst, a, a);
    return true;
}

void backend_integer_binary(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                            struct operand b)
{
    assert(dst != REG_SP && !operand_is_reg(a, REG_SP));
    reg first = is_constant(b) ? operand_in_reg(masm, type, a, SCRATCH0) : operand_or_zero(masm, type, a, SCRATCH0);
    if (is_constant(b) && try_immediate(masm, op, type, dst, first, b.immediate))
        return;
    reg second = operand_or_zero(masm, type, b, scratch_beside(first));
    if (op == MOP_I32_ROTL) {
        arm_emit(masm, ARM_ADD | ARM_SUBTRACTS, SCRATCH1, ZERO, second);
        second = SCRATCH1;
    }
    arm_emit(masm, sized(opcode_of(op), type), dst, first, second);
}

void backend_count_bits(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a)
{
    reg input = operand_in_reg(masm, type, a, dst);
    if (op == MOP_I32_POPCNT) {
        backend_reinterpret(masm, type, VECTOR_SCRATCH0, input);
        arm_emit(masm, NEON_CNT & ~NEON_FULL, VECTOR_SCRATCH0, VECTOR_SCRATCH0, 0);
        arm_emit(masm, NEON_ADDV & ~NEON_FULL, VECTOR_SCRATCH0, VECTOR_SCRATCH0, 0);
        backend_reinterpret(masm, MT_I32, dst, VECTOR_SCRATCH0);
        return;
    }
    if (op == MOP_I32_CTZ) {
        arm_emit(masm, sized(ARM_RBIT, type), dst, input, 0);
        input = dst;
    }
    arm_emit(masm, sized(ARM_CLZ, type), dst, input, 0);
}

/* Leaves the new value in SCRATCH1. */
void masm_update(struct masm *masm, enum machine_op op, struct address place, struct operand b)
{
    enum machine_type type = machine_ops[op].result;
    masm_load(masm, type, SCRATCH1, place);
    struct place first_access = masm->latest_access;
    masm_binary(masm, op, SCRATCH1, operand_reg(SCRATCH1), b);
    masm_store(masm, type, place, operand_reg(SCRATCH1));
    masm->latest_access = first_access;
}

void masm_count_down(struct masm *masm, struct address counter, int32_t amount, label target)
{
    masm_update(masm, MOP_I32_SUB, counter, operand_imm(amount));
    masm_branch(masm, comparison_of(MT_I32, COND_LT_S, operand_reg(SCRATCH1), operand_imm(0)), target);
}

void backend_multiply_high(struct masm *masm, bool is_signed, struct operand a, uint64_t factor)
{
    reg first = operand_in_reg(masm, MT_I64, a, SCRATCH0);
    arm_move_immediate(masm, MT_I64, SCRATCH1, (int64_t)factor);
    arm_emit(masm, is_signed ? ARM_SMULH : ARM_UMULH, REG_TMP1, first, SCRATCH1);
}

/* The instructions never fault, and the remainder of the least integer over -1 comes out as 0 by itself. */
void backend_divide(struct masm *masm, const struct division *division)
{
    enum machine_type type = division->type;
    reg dividend = operand_in_reg(masm, type, division->dividend, SCRATCH0);
    reg divisor = operand_in_reg(masm, type, division->divisor, SCRATCH1);
    masm_branch(masm, comparison_of(type, COND_EQ, operand_reg(divisor), operand_imm(0)), division->if_zero);
    if (division->if_overflow.id) {
        /* If the divisor is -1, subtract 1 from the dividend, which overflows only for the least. */
        arm_try_add_immediate(masm, ARM_SETS_FLAGS, type, ZERO, divisor, 1);
        arm_emit(masm, sized(ARM_CCMP_IMMEDIATE, type) | CC_EQ << 12, 0, dividend, 1);
        arm_branch(masm, CC_VS, division->if_overflow);
    }
    reg quotient = division->wants_remainder ? REG_TMP0 : division->dst;
    arm_emit(masm, sized(division->is_signed ? ARM_SDIV : ARM_UDIV, type), quotient, dividend, divisor);
    if (division->wants_remainder)
        arm_emit(masm, sized(ARM_MSUB, type) | (opcode)dividend << 10, division->dst, quotient, divisor);
}
