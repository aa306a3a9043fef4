/* 128-bit float operations that x86-64-v3 has no one instruction for. */
#include "arch/x86_64/vector.h"

#include <math.h>

static enum machine_type lane_type(const struct sequence *s)
{
    return s->op.lane_size == 8 ? MT_F64 : MT_F32;
}

static opcode packed(const struct sequence *s, opcode op)
{
    return s->op.lane_size == 8 ? op | PREFIX_66 : op;
}

#define FLOAT_SPLAT(s, value) OPERAND_SPLAT((s)->op.lane_size, (uint64_t)float_constant(lane_type(s), value).immediate)

static void with_constant(const struct sequence *s, opcode op, reg dst, reg a, double value)
{
    x86_vex(s->masm, packed(s, op), dst, a, FLOAT_SPLAT(s, value));
}

static void absolute(const struct sequence *s)
{
    x86_vex(s->masm, X86_ANDPS, s->dst, s->a,
            OPERAND_SPLAT(s->op.lane_size, s->op.lane_size == 8 ? INT64_MAX : INT32_MAX));
}

/* The instructions give their second input on a tie or a NaN. Both orders together settle the sign of a zero. */
static void min_or_max(const struct sequence *s, opcode op, opcode merge)
{
    x86_packed(s->masm, packed(s, op), WORK0, s->a, s->b);
    x86_packed(s->masm, packed(s, op), WORK1, s->b, s->a);
    x86_packed(s->masm, merge, WORK0, WORK0, WORK1);
    x86_vex_imm(s->masm, packed(s, X86_FLOAT_CMP), WORK1, s->a, operand_reg(s->b), CMP_UNORDERED);
    x86_vex_imm(s->masm, X86_BLENDVPS, s->dst, WORK0, FLOAT_SPLAT(s, NAN), mask_selector(WORK1));
}

static void multiply_and_add(const struct sequence *s, opcode op)
{
    reg sum = s->dst == s->c || (s->dst != s->a && s->dst != s->b) ? s->dst : WORK0;
    masm_move(s->masm, MT_V128, sum, operand_reg(s->c));
    x86_packed(s->masm, sized(op, lane_type(s)), sum, s->a, s->b);
    masm_move(s->masm, MT_V128, s->dst, operand_reg(sum));
}

/* Truncates f32 lanes in place. The instruction gives the least i32 for too large a value, which is then inverted. */
static void truncate_saturating_upwards(const struct sequence *s, reg lanes, reg spare)
{
    x86_lanewise(s->masm, VECTOR_FLOAT_GE, 4, spare, lanes, FLOAT_SPLAT(s, 0x1p31));
    x86_packed(s->masm, X86_CVTTPS2DQ, lanes, 0, lanes);
    x86_packed(s->masm, X86_PXOR, lanes, lanes, spare);
}

static void to_signed(const struct sequence *s)
{
    x86_lanewise(s->masm, VECTOR_FLOAT_EQ, s->op.lane_size, WORK0, s->a, operand_reg(s->a));
    x86_packed(s->masm, X86_ANDPS, s->dst, s->a, WORK0);
    if (s->op.lane_size == 4) {
        truncate_saturating_upwards(s, s->dst, WORK0);
    } else {
        with_constant(s, X86_FLOAT_MIN, s->dst, s->dst, INT32_MAX);
        x86_packed(s->masm, X86_CVTTPD2DQ, s->dst, 0, s->dst);
    }
}

static void to_unsigned(const struct sequence *s)
{
    enum { EVEN_WORDS = 0x88 };
    with_constant(s, X86_FLOAT_MAX, s->dst, s->a, 0);
    if (s->op.lane_size == 4) {
        /* From 2^31 up the instruction gives just the top bit, and the excess supplies the others. */
        with_constant(s, X86_FLOAT_SUB, WORK0, s->dst, 0x1p31);
        truncate_saturating_upwards(s, WORK0, WORK1);
        x86_lanewise(s->masm, VECTOR_MAX_S, 4, WORK0, WORK0, OPERAND_SPLAT(4, 0));
        x86_packed(s->masm, X86_CVTTPS2DQ, s->dst, 0, s->dst);
        x86_packed(s->masm, X86_POR, s->dst, s->dst, WORK0);
    } else {
        /* Adding 2^52 leaves an integer in the low bits. */
        with_constant(s, X86_FLOAT_MIN, s->dst, s->dst, UINT32_MAX);
        x86_lanewise(s->masm, VECTOR_FLOAT_TRUNC, 8, s->dst, 0, operand_reg(s->dst));
        with_constant(s, X86_FLOAT_ADD, s->dst, s->dst, 0x1p52);
        x86_vex_imm(s->masm, X86_SHUFPS, s->dst, s->dst, OPERAND_SPLAT(4, 0), EVEN_WORDS);
    }
}

static void from_unsigned(const struct sequence *s)
{
    if (s->op.lane_size == 4) {
        /* Each half converts exactly, so only the sum is rounded. */
        x86_shift_lanes(s->masm, SHIFT_RIGHT, 4, WORK0, s->a, operand_imm(16));
        x86_vex(s->masm, X86_PAND, s->dst, s->a, OPERAND_SPLAT(4, UINT16_MAX));
        x86_packed(s->masm, X86_CVTDQ2PS, WORK0, 0, WORK0);
        x86_packed(s->masm, X86_CVTDQ2PS, s->dst, 0, s->dst);
        with_constant(s, X86_FMADD231, s->dst, WORK0, 0x1p16);
    } else {
        x86_load(s->masm, MT_V128_32X2_U, s->dst, operand_reg(s->a));
        with_constant(s, X86_ORPS, s->dst, s->dst, 0x1p52);
        with_constant(s, X86_FLOAT_SUB, s->dst, s->dst, 0x1p52);
    }
}

bool x86_try_float_sequence(const struct sequence *s)
{
    switch (s->op.family) {
    case VECTOR_FLOAT_ABS: absolute(s); break;
    case VECTOR_FLOAT_NEG: with_constant(s, X86_XORPS, s->dst, s->a, -0.0); break;
    case VECTOR_FLOAT_MIN: min_or_max(s, X86_FLOAT_MIN, X86_ORPS); break;
    case VECTOR_FLOAT_MAX: min_or_max(s, X86_FLOAT_MAX, X86_ANDPS); break;
    case VECTOR_FLOAT_MADD: multiply_and_add(s, X86_FMADD231); break;
    case VECTOR_FLOAT_NMADD: multiply_and_add(s, X86_FNMADD231); break;
    case VECTOR_FLOAT_TO_I32_S: to_signed(s); break;
    case VECTOR_FLOAT_TO_I32_U: to_unsigned(s); break;
    case VECTOR_FLOAT_FROM_I32_U: from_unsigned(s); break;
    default: return false;
    }
    return true;
}
