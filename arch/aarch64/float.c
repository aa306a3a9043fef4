/* Scalar floats, and conversions. The instructions agree with WebAssembly on NaN, signed zeros and saturation. */
#include "arch/aarch64/encoder.h"

static opcode opcode_of(enum machine_op op)
{
    switch (op) {
    case MOP_F32_ABS: return ARM_FABS;
    case MOP_F32_NEG: return ARM_FNEG;
    case MOP_F32_CEIL: return ARM_FRINTP;
    case MOP_F32_FLOOR: return ARM_FRINTM;
    case MOP_F32_TRUNC: return ARM_FRINTZ;
    case MOP_F32_NEAREST: return ARM_FRINTN;
    case MOP_F32_SQRT: return ARM_FSQRT;
    case MOP_F32_ADD: return ARM_FADD;
    case MOP_F32_SUB: return ARM_FSUB;
    case MOP_F32_MUL: return ARM_FMUL;
    case MOP_F32_DIV: return ARM_FDIV;
    case MOP_F32_MIN: return ARM_FMIN;
    default: return ARM_FMAX;
    }
}

void backend_float_op(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                      struct operand b)
{
    reg first = operand_in_reg(masm, type, a, VECTOR_SCRATCH0);
    reg second = machine_ops[op].input_count == 2 ? operand_in_reg(masm, type, b, VECTOR_SCRATCH1) : 0;
    if (op != MOP_F32_COPYSIGN) {
        arm_emit(masm, scalar(opcode_of(op), type), dst, first, second);
        return;
    }
    masm_move(masm, type, VECTOR_WORK0, float_constant(type, -0.0));
    arm_emit(masm, NEON_BSL, VECTOR_WORK0, second, first);
    masm_move(masm, type, dst, operand_reg(VECTOR_WORK0));
}

void backend_resize_float(struct masm *masm, const struct conversion *conversion)
{
    reg input = operand_in_reg(masm, conversion->from, conversion->input, VECTOR_SCRATCH0);
    arm_emit(masm, conversion->to == MT_F64 ? ARM_FCVT_TO_DOUBLE : ARM_FCVT_TO_SINGLE, conversion->dst, input, 0);
}

static void trap_if_out_of_range(struct masm *masm, const struct conversion *conversion, reg input)
{
    enum machine_type from = conversion->from;
    double half_range = is_wide(conversion->to) ? 0x1p63 : 0x1p31;
    struct operand least = float_constant(from, conversion->is_signed ? -half_range : 0);
    struct operand limit = float_constant(from, conversion->is_signed ? half_range : 2 * half_range);
    struct operand whole = operand_reg(VECTOR_WORK0);
    arm_emit(masm, scalar(ARM_FRINTZ, from), VECTOR_WORK0, input, 0);
    masm_branch(masm, comparison_of(from, COND_FLOAT_LT, whole, least), conversion->if_overflow);
    arm_branch(masm, CC_VS, conversion->if_nan);
    masm_branch(masm, comparison_of(from, COND_FLOAT_GE, whole, limit), conversion->if_overflow);
}

void backend_truncate(struct masm *masm, const struct conversion *conversion)
{
    reg input = operand_in_reg(masm, conversion->from, conversion->input, VECTOR_SCRATCH0);
    if (conversion->if_nan.id)
        trap_if_out_of_range(masm, conversion, input);
    opcode op = scalar(conversion->is_signed ? ARM_FCVTZS : ARM_FCVTZU, conversion->from);
    arm_emit(masm, sized(op, conversion->to), conversion->dst, input, 0);
}

void backend_integer_to_float(struct masm *masm, const struct conversion *conversion)
{
    reg input = operand_in_reg(masm, conversion->from, conversion->input, SCRATCH0);
    opcode op = scalar(conversion->is_signed ? ARM_SCVTF : ARM_UCVTF, conversion->to);
    arm_emit(masm, sized(op, conversion->from), conversion->dst, input, 0);
}
