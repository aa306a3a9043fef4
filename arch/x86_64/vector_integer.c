/* 128-bit integer operations that x86-64-v3 has no one instruction for. */
#include "arch/x86_64/vector.h"

static void lanewise(const struct sequence *s, enum vector_family family, reg dst, reg a, reg b)
{
    x86_lanewise(s->masm, family, s->op.lane_size, dst, a, operand_reg(b));
}

static void invert(const struct sequence *s, reg a)
{
    masm_move(s->masm, MT_V128, WORK0, OPERAND_SPLAT(1, 0xff));
    x86_packed(s->masm, X86_PXOR, s->dst, a, WORK0);
}

static void select_bits(const struct sequence *s)
{
    x86_packed(s->masm, X86_PXOR, WORK0, s->a, s->b);
    x86_packed(s->masm, X86_PAND, WORK0, WORK0, s->c);
    x86_packed(s->masm, X86_PXOR, s->dst, s->b, WORK0);
}

static void compare_and_invert(const struct sequence *s, enum vector_family family, reg a, reg b)
{
    lanewise(s, family, s->dst, a, b);
    invert(s, s->dst);
}

/* a <= b just when a is their minimum, and a >= b when it is their maximum. */
static void compare_unsigned(const struct sequence *s, enum vector_family extreme, bool is_inverted)
{
    lanewise(s, extreme, WORK0, s->a, s->b);
    lanewise(s, VECTOR_EQ, s->dst, s->a, WORK0);
    if (is_inverted)
        invert(s, s->dst);
}

static void negate(const struct sequence *s, reg dst)
{
    masm_move(s->masm, MT_V128, WORK0, OPERAND_SPLAT(1, 0));
    lanewise(s, VECTOR_SUB, dst, WORK0, s->a);
}

static void absolute_64(const struct sequence *s)
{
    negate(s, WORK0);
    x86_vex_imm(s->masm, X86_BLENDVPD, s->dst, s->a, operand_reg(WORK0), mask_selector(s->a));
}

void x86_shift_lanes(struct masm *masm, enum shift_op shift, unsigned lane_size, reg dst, reg a, struct operand count)
{
    enum { LEFT = 0xf0, RIGHT = 0xd0, RIGHT_SIGNED = 0xe0 };
    unsigned order = lane_order(lane_size);
    if (is_constant(count)) {
        unsigned field = shift == SHIFT_LEFT ? 6 : shift == SHIFT_RIGHT ? 2 : 4;
        x86_vex_imm(masm, X86_VECTOR_SHIFT_IMM | order, field, dst, operand_reg(a), (int32_t)count.immediate);
    } else {
        opcode op = shift == SHIFT_LEFT ? LEFT : shift == SHIFT_RIGHT ? RIGHT : RIGHT_SIGNED;
        x86_vex(masm, op | SSE_66 | order, dst, a, count);
    }
}

/* Looks up each half of each byte in a table. */
static void count_bits(const struct sequence *s)
{
    static const uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    struct operand low_half = OPERAND_SPLAT(1, 0x0f);
    masm_move(s->masm, MT_V128, WORK1, operand_v128(counts));
    x86_vex(s->masm, X86_PAND, WORK0, s->a, low_half);
    x86_shift_lanes(s->masm, SHIFT_RIGHT, 2, s->dst, s->a, operand_imm(4));
    x86_vex(s->masm, X86_PAND, s->dst, s->dst, low_half);
    x86_packed(s->masm, X86_PSHUFB, WORK0, WORK1, WORK0);
    x86_packed(s->masm, X86_PSHUFB, s->dst, WORK1, s->dst);
    lanewise(s, VECTOR_ADD, s->dst, s->dst, WORK0);
}

/* The count modulo the lane's width: a constant, or else WORK0. */
static struct operand shift_count(const struct sequence *s)
{
    struct operand count = s->instruction->inputs[1];
    int64_t mask = 8 * s->op.lane_size - 1;
    if (is_constant(count))
        return operand_imm(count.immediate & mask);
    masm_binary(s->masm, MOP_I32_AND, RAX, count, operand_imm(mask));
    backend_reinterpret(s->masm, MT_F32, WORK0, RAX);
    return operand_reg(WORK0);
}

/* Each lane of WORK1 = bits >> count. */
static void shifted_pattern(const struct sequence *s, uint64_t bits, struct operand count)
{
    unsigned size = s->op.lane_size;
    if (is_constant(count)) {
        masm_move(s->masm, MT_V128, WORK1, OPERAND_SPLAT(size, bits >> count.immediate));
        return;
    }
    masm_move(s->masm, MT_V128, WORK1, OPERAND_SPLAT(8, bits));
    x86_shift_lanes(s->masm, SHIFT_RIGHT, 8, WORK1, WORK1, count);
    if (size == 1)
        x86_load(s->masm, MT_V128_8_SPLAT, WORK1, operand_reg(WORK1));
}

/* Bytes are shifted in pairs, with the bits that would cross between them masked off. */
static void shift_logically(const struct sequence *s, enum shift_op shift, struct operand count)
{
    if (s->op.lane_size > 1) {
        x86_shift_lanes(s->masm, shift, s->op.lane_size, s->dst, s->a, count);
        return;
    }
    shifted_pattern(s, 0xff, count);
    if (shift == SHIFT_LEFT) {
        x86_packed(s->masm, X86_PAND, s->dst, s->a, WORK1);
        x86_shift_lanes(s->masm, shift, 2, s->dst, s->dst, count);
    } else {
        x86_shift_lanes(s->masm, shift, 2, s->dst, s->a, count);
        x86_packed(s->masm, X86_PAND, s->dst, s->dst, WORK1);
    }
}

/* For 8 and 64 bits: shift logically, and extend the sign from its new place m by (x ^ m) - m. */
static void shift_arithmetically(const struct sequence *s, struct operand count)
{
    unsigned size = s->op.lane_size;
    if (size == 2 || size == 4) {
        x86_shift_lanes(s->masm, SHIFT_RIGHT_SIGNED, size, s->dst, s->a, count);
        return;
    }
    shift_logically(s, SHIFT_RIGHT, count);
    shifted_pattern(s, size == 1 ? 0x80 : (uint64_t)INT64_MIN, count);
    x86_packed(s->masm, X86_PXOR, s->dst, s->dst, WORK1);
    lanewise(s, VECTOR_SUB, s->dst, s->dst, WORK1);
}

static void multiply_64(const struct sequence *s)
{
    x86_shift_lanes(s->masm, SHIFT_RIGHT, 8, WORK0, s->a, operand_imm(32));
    x86_shift_lanes(s->masm, SHIFT_RIGHT, 8, WORK1, s->b, operand_imm(32));
    x86_packed(s->masm, X86_PMULUDQ, WORK0, WORK0, s->b);
    x86_packed(s->masm, X86_PMULUDQ, WORK1, WORK1, s->a);
    lanewise(s, VECTOR_ADD, WORK0, WORK0, WORK1);
    x86_shift_lanes(s->masm, SHIFT_LEFT, 8, WORK0, WORK0, operand_imm(32));
    x86_packed(s->masm, X86_PMULUDQ, s->dst, s->a, s->b);
    lanewise(s, VECTOR_ADD, s->dst, s->dst, WORK0);
}

/* The one product that overflows, -1 times -1, wraps to 0x8000. */
static void multiply_q15(const struct sequence *s)
{
    x86_packed(s->masm, X86_PMULHRSW, s->dst, s->a, s->b);
    x86_lanewise(s->masm, VECTOR_EQ, 2, WORK0, s->dst, OPERAND_SPLAT(2, 0x8000));
    x86_packed(s->masm, X86_PXOR, s->dst, s->dst, WORK0);
}

static void extend(const struct sequence *s, reg dst, reg a)
{
    if (s->op.is_high) {
        x86_vex_imm(s->masm, X86_PSHUFD, dst, 0, operand_reg(a), UPPER_HALF_TWICE);
        a = dst;
    }
    enum machine_type signed_load = MT_V128_8X8_S + 2 * (lane_order(s->op.lane_size) - 1);
    x86_load(s->masm, signed_load + !s->op.is_signed, dst, operand_reg(a));
}

static void extend_and_multiply(const struct sequence *s)
{
    extend(s, WORK0, s->a);
    extend(s, WORK1, s->b);
    if (s->op.lane_size == 8)
        x86_packed(s->masm, s->op.is_signed ? X86_PMULDQ : X86_PMULUDQ, s->dst, WORK0, WORK1);
    else
        lanewise(s, VECTOR_MUL, s->dst, WORK0, WORK1);
}

/* A dot product with ones, where there is one of the right signs. pmaddubsw takes its first input as unsigned. */
static void add_pairs(const struct sequence *s)
{
    if (s->op.lane_size == 2) {
        masm_move(s->masm, MT_V128, WORK0, OPERAND_SPLAT(1, 1));
        x86_packed(s->masm, X86_PMADDUBSW, s->dst, s->op.is_signed ? WORK0 : s->a, s->op.is_signed ? s->a : WORK0);
    } else if (s->op.is_signed) {
        x86_lanewise(s->masm, VECTOR_DOT, 4, s->dst, s->a, OPERAND_SPLAT(2, 1));
    } else {
        x86_shift_lanes(s->masm, SHIFT_RIGHT, 4, WORK0, s->a, operand_imm(16));
        x86_vex(s->masm, X86_PAND, s->dst, s->a, OPERAND_SPLAT(4, UINT16_MAX));
        lanewise(s, VECTOR_ADD, s->dst, s->dst, WORK0);
    }
}

static void dot_and_add(const struct sequence *s)
{
    x86_packed(s->masm, X86_PMADDUBSW, WORK0, s->b, s->a);
    x86_lanewise(s->masm, VECTOR_DOT, 4, WORK0, WORK0, OPERAND_SPLAT(2, 1));
    lanewise(s, VECTOR_ADD, s->dst, WORK0, s->c);
}

bool x86_try_integer_sequence(const struct sequence *s)
{
    switch (s->op.family) {
    case VECTOR_NOT: invert(s, s->a); break;
    case VECTOR_BITSELECT: select_bits(s); break;
    case VECTOR_NE: compare_and_invert(s, VECTOR_EQ, s->a, s->b); break;
    case VECTOR_LE_S: compare_and_invert(s, VECTOR_GT_S, s->a, s->b); break;
    case VECTOR_GE_S: compare_and_invert(s, VECTOR_GT_S, s->b, s->a); break;
    case VECTOR_LE_U: compare_unsigned(s, VECTOR_MIN_U, false); break;
    case VECTOR_GT_U: compare_unsigned(s, VECTOR_MIN_U, true); break;
    case VECTOR_GE_U: compare_unsigned(s, VECTOR_MAX_U, false); break;
    case VECTOR_LT_U: compare_unsigned(s, VECTOR_MAX_U, true); break;
    case VECTOR_NEG: negate(s, s->dst); break;
    case VECTOR_ABS: absolute_64(s); break;
    case VECTOR_POPCNT: count_bits(s); break;
    case VECTOR_SHL: shift_logically(s, SHIFT_LEFT, shift_count(s)); break;
    case VECTOR_SHR_U: shift_logically(s, SHIFT_RIGHT, shift_count(s)); break;
    case VECTOR_SHR_S: shift_arithmetically(s, shift_count(s)); break;
    case VECTOR_MUL: multiply_64(s); break;
    case VECTOR_Q15MULR: multiply_q15(s); break;
    case VECTOR_EXTEND: extend(s, s->dst, s->a); break;
    case VECTOR_EXTMUL: extend_and_multiply(s); break;
    case VECTOR_EXTADD_PAIRWISE: add_pairs(s); break;
    case VECTOR_RELAXED_DOT_ADD: dot_and_add(s); break;
    default: return false;
    }
    return true;
}
