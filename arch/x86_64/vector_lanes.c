/* 128-bit operations that move lanes about, or sum them up in an integer. */
#include "arch/x86_64/vector.h"

static void splat(const struct sequence *s)
{
    struct operand input = s->a == NO_REG ? s->instruction->inputs[0] : operand_reg(s->a);
    if (input.kind == OPERAND_REG && !reg_is_vector(input.reg)) {
        backend_reinterpret(s->masm, s->op.lane_size == 8 ? MT_F64 : MT_F32, s->dst, input.reg);
        input = operand_reg(s->dst);
    }
    x86_load(s->masm, MT_V128_8_SPLAT + lane_order(s->op.lane_size), s->dst, input);
}

static void extract(const struct sequence *s)
{
    unsigned size = s->op.lane_size, lane = s->instruction->lane;
    if (!reg_is_vector(s->dst) && lane == 0 && size >= 4) {
        backend_reinterpret(s->masm, size == 8 ? MT_I64 : MT_I32, s->dst, s->a);
    } else if (!reg_is_vector(s->dst)) {
        x86_vex_imm(s->masm, extract_opcode(size), s->a, 0, operand_reg(s->dst), (int32_t)lane);
        if (s->op.is_signed)
            backend_extend(s->masm, size == 1 ? MT_S8 : MT_S16, s->dst, s->dst);
    } else if (lane == 0) {
        masm_move(s->masm, MT_V128, s->dst, operand_reg(s->a));
    } else {
        x86_vex_imm(s->masm, X86_PSHUFD, s->dst, 0, operand_reg(s->a), size == 4 ? (int32_t)lane : UPPER_HALF_TWICE);
    }
}

static void replace(const struct sequence *s)
{
    enum { LOWER_HALF = 3 };
    int32_t lane = s->instruction->lane;
    if (s->b == NO_REG)
        x86_vex_imm(s->masm, insert_opcode(s->op.lane_size), s->dst, s->a, s->instruction->inputs[1], lane);
    else if (s->op.lane_size == 4)
        x86_vex_imm(s->masm, X86_INSERTPS, s->dst, s->a, operand_reg(s->b), lane << 4);
    else if (lane == 0)
        x86_vex_imm(s->masm, X86_BLENDPS, s->dst, s->a, operand_reg(s->b), LOWER_HALF);
    else
        x86_packed(s->masm, X86_PUNPCKLQDQ, s->dst, s->a, s->b);
}

static bool is_run(const uint8_t *indices, unsigned first, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (indices[i] != first + i)
            return false;
    }
    return true;
}

/* Which of a vector's 32-bit lanes each one of the result is, two bits for each; -1 if the shuffle splits them. */
static int32_t word_selector(const uint8_t *indices)
{
    int32_t selector = 0;
    for (unsigned word = 0; word < 4; word++) {
        if (!is_run(indices + 4 * word, indices[4 * word] & ~3U, 4))
            return -1;
        selector |= (indices[4 * word] / 4 % 4) << 2 * word;
    }
    return selector;
}

static bool all_come_from(const uint8_t *indices, unsigned count, unsigned input)
{
    for (unsigned i = 0; i < count; i++) {
        if (indices[i] / 16 != input)
            return false;
    }
    return true;
}

static bool try_interleave(const struct sequence *s, const uint8_t *indices)
{
    static const opcode unpack[2][4] = {{0x60 | SSE_66, 0x61 | SSE_66, 0x62 | SSE_66, X86_PUNPCKLQDQ},
                                        {0x68 | SSE_66, 0x69 | SSE_66, 0x6a | SSE_66, 0x6d | SSE_66}};
    unsigned half = indices[0] == 8;
    for (unsigned size = 1; size <= 8; size *= 2) {
        bool matches = true;
        for (unsigned lane = 0; lane < 16 / size; lane++)
            matches &= is_run(indices + lane * size, lane % 2 * 16 + half * 8 + lane / 2 * size, size);
        if (matches) {
            x86_packed(s->masm, unpack[half][lane_order(size)], s->dst, s->a, s->b);
            return true;
        }
    }
    return false;
}

/* Takes the bytes that come from one input, and zeroes the rest. */
static void gather(const struct sequence *s, reg dst, unsigned input)
{
    enum { ZERO = 0x80 };
    const uint8_t *indices = s->instruction->shuffle;
    uint8_t mask[16];
    for (unsigned i = 0; i < 16; i++)
        mask[i] = indices[i] / 16 == input || s->a == s->b ? indices[i] % 16 : ZERO;
    x86_vex(s->masm, X86_PSHUFB, dst, input ? s->b : s->a, operand_v128(mask));
}

/* The constant's bytes are known now, and are often zeros. */
static void shuffle_with_constant(const struct sequence *s, unsigned variable)
{
    const uint8_t *indices = s->instruction->shuffle, *constant = s->instruction->inputs[!variable].v128;
    uint8_t known[16], any = 0;
    for (unsigned i = 0; i < 16; i++)
        any |= known[i] = indices[i] / 16 == variable ? 0 : constant[indices[i] % 16];
    gather(s, s->dst, variable);
    if (any)
        x86_vex(s->masm, X86_POR, s->dst, s->dst, operand_v128(known));
}

static void shuffle(const struct sequence *s)
{
    const uint8_t *indices = s->instruction->shuffle;
    unsigned first = indices[0] / 16, last = indices[15] / 16;
    reg inputs[] = {s->a, s->b};
    int32_t selector = word_selector(indices);
    if (s->a == NO_REG || s->b == NO_REG) {
        shuffle_with_constant(s, s->a == NO_REG);
    } else if (selector >= 0 && all_come_from(indices, 8, first) && all_come_from(indices + 8, 8, last)) {
        x86_vex_imm(s->masm, X86_SHUFPS, s->dst, inputs[first], operand_reg(inputs[last]), selector);
    } else if (s->a == s->b || all_come_from(indices, 16, first)) {
        gather(s, s->dst, first);
    } else if (is_run(indices, indices[0], 16)) {
        x86_vex_imm(s->masm, X86_PALIGNR, s->dst, s->b, operand_reg(s->a), indices[0]);
    } else if (!try_interleave(s, indices)) {
        gather(s, WORK0, 0);
        gather(s, s->dst, 1);
        x86_packed(s->masm, X86_POR, s->dst, s->dst, WORK0);
    }
}

/* pshufb gives zero for an index with its top bit set. Adding 0x70 sets it for all from 16 up. */
static void swizzle(const struct sequence *s)
{
    x86_lanewise(s->masm, VECTOR_ADD_SAT_U, 1, WORK0, s->b, OPERAND_SPLAT(1, 0x70));
    x86_packed(s->masm, X86_PSHUFB, s->dst, s->a, WORK0);
}

static void set_by_test(const struct sequence *s, reg vector, enum condition_code code)
{
    masm_move(s->masm, MT_I32, s->dst, operand_imm(0));
    x86_packed(s->masm, X86_PTEST, vector, 0, vector);
    x86_emit(s->masm, X86_SET | code, 0, operand_reg(s->dst));
}

static void all_true(const struct sequence *s)
{
    masm_move(s->masm, MT_V128, WORK0, OPERAND_SPLAT(1, 0));
    x86_lanewise(s->masm, VECTOR_EQ, s->op.lane_size, WORK0, WORK0, operand_reg(s->a));
    set_by_test(s, WORK0, CC_EQUAL);
}

static void bitmask(const struct sequence *s)
{
    unsigned size = s->op.lane_size;
    if (size == 2) {
        x86_lanewise(s->masm, VECTOR_NARROW_S, 1, WORK0, s->a, operand_reg(s->a));
        x86_packed(s->masm, X86_PMOVMSKB, s->dst, 0, WORK0);
        backend_extend(s->masm, MT_U8, s->dst, s->dst);
    } else {
        x86_packed(s->masm,
                   size == 1   ? X86_PMOVMSKB
                   : size == 4 ? X86_MOVMSK
                               : X86_MOVMSK | PREFIX_66,
                   s->dst, 0, s->a);
    }
}

bool x86_try_lane_sequence(const struct sequence *sequence)
{
    switch (sequence->op.family) {
    case VECTOR_SPLAT: splat(sequence); break;
    case VECTOR_EXTRACT: extract(sequence); break;
    case VECTOR_REPLACE: replace(sequence); break;
    case VECTOR_SHUFFLE: shuffle(sequence); break;
    case VECTOR_SWIZZLE: swizzle(sequence); break;
    case VECTOR_ANY_TRUE: set_by_test(sequence, sequence->a, CC_NOT_EQUAL); break;
    case VECTOR_ALL_TRUE: all_true(sequence); break;
    case VECTOR_BITMASK: bitmask(sequence); break;
    default: return false;
    }
    return true;
}
