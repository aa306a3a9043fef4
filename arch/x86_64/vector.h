/* What the files that lower 128-bit operations share. */
#pragma once

#include "arch/vector_op.h"
#include "arch/x86_64/encoder.h"

enum {
    X86_PSHUFB = 0x00 | SSE_38,
    X86_PSHUFD = 0x70 | SSE_66 | IMM8,
    X86_SHUFPS = 0xc6 | MAP_0F | IMM8,
    X86_PALIGNR = 0x0f | SSE_3A,
    X86_INSERTPS = 0x21 | SSE_3A,
    X86_BLENDPS = 0x0c | SSE_3A,
    X86_PUNPCKLQDQ = 0x6c | SSE_66,
    X86_PAND = 0xdb | SSE_66,
    X86_POR = 0xeb | SSE_66,
    X86_PXOR = 0xef | SSE_66,
    X86_PTEST = 0x17 | SSE_38,
    X86_PMOVMSKB = 0xd7 | SSE_66,
    X86_MOVMSK = 0x50 | MAP_0F,
    X86_PMULUDQ = 0xf4 | SSE_66,
    X86_PMULDQ = 0x28 | SSE_38,
    X86_PMULHRSW = 0x0b | SSE_38,
    X86_PMADDUBSW = 0x04 | SSE_38,
    X86_CVTDQ2PS = 0x5b | MAP_0F,
    X86_CVTTPS2DQ = 0x5b | SSE_F3,
    X86_CVTTPD2DQ = 0xe6 | SSE_66,
    X86_FMADD231 = 0xb8 | SSE_38,
    X86_FNMADD231 = 0xbc | SSE_38,
};

enum { UPPER_HALF_TWICE = 0xee }; /* For pshufd. */

/* An operation that takes several instructions. Its vector inputs are in registers, which may be `dst`, and it is free
 * to change the two below, which are neither. */
struct sequence {
    struct masm *masm;
    const struct machine_instruction *instruction;
    struct vector_op op;
    reg dst, a, b, c;
};

enum { WORK0 = VECTOR_SCRATCH, WORK1 = REG_VECTOR_TMP };

/* Each of these returns false if the operation is not of its kind. */
bool x86_try_lane_sequence(const struct sequence *sequence);
bool x86_try_integer_sequence(const struct sequence *sequence);
bool x86_try_float_sequence(const struct sequence *sequence);

/* `count` is a constant, or a vector register. Lanes have at least two bytes. */
void x86_shift_lanes(struct masm *masm, enum shift_op shift, unsigned lane_size, reg dst, reg a, struct operand count);

static inline void x86_packed(struct masm *masm, opcode op, reg dst, reg a, reg b)
{
    x86_vex(masm, op, dst, a, operand_reg(b));
}

/* Emits the operation that is one instruction for lanes of this size. */
void x86_lanewise(struct masm *masm, enum vector_family family, unsigned lane_size, reg dst, reg a, struct operand b);
