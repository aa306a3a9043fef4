/* 128-bit operations, in NEON. Inputs are in registers by the time a family is lowered; `dst` may be one of them, so
 * anything that takes several steps builds its result in the two work registers. */
#include "arch/aarch64/encoder.h"
#include "arch/vector_op.h"

/* The classes of the manual: three registers, and two. In a float instruction, the upper bit of the size is opcode. */
#define SAME(code) (0x4e200400 | (code) << 11)
#define MISC(code) (0x4e200800 | (code) << 12)
enum { U = NEON_UNSIGNED, FLOAT_ALTERNATE = 1 << 23 };

enum {
    NEON_NOT = MISC(0x05) | U,
    NEON_ADD = SAME(0x10),
    NEON_ADDP = SAME(0x17),
    NEON_CMEQ = SAME(0x11) | U,
    NEON_CMEQ_ZERO = MISC(0x09),
    NEON_CMLT_ZERO = MISC(0x0a),
    NEON_SHIFT = SAME(0x08),
    NEON_ADDLP = MISC(0x02),
    NEON_SQXTN = MISC(0x14) & ~NEON_FULL,
    NEON_SQXTUN = (MISC(0x12) | U) & ~NEON_FULL,
    NEON_FCMEQ = SAME(0x1c),
    NEON_FCMGT = SAME(0x1c) | U | FLOAT_ALTERNATE,
    NEON_FMLA = SAME(0x19),
    NEON_FCVTZ = MISC(0x1b) | FLOAT_ALTERNATE,
    NEON_CVTF = MISC(0x1d),
    NEON_FCVTN = 0x0e616800,
    NEON_FCVTL = 0x0e617800,
    NEON_MULL = 0x0e20c000,
    NEON_UMAXV = 0x6e30a800,
    NEON_SHR_IMMEDIATE = 0x4f000400,
    NEON_SHL_IMMEDIATE = 0x4f005400,
    NEON_DUP = 0x4e000c00,
    NEON_INS = 0x4e001c00,
    NEON_SMOV = 0x0e002c00,
    NEON_UMOV = 0x0e003c00,
    NEON_TBL = 0x4e000000,
    NEON_TBX = 0x4e001000,
    NEON_ZIP1 = 0x4e003800,
    NEON_SWAP_HALVES = 0x6e004000, /* ext #8 */
};

struct single {
    opcode op;
    bool is_swapped;
};

static const struct single singles[VECTOR_FAMILY_COUNT] = {
    [VECTOR_NOT] = {NEON_NOT},
    [VECTOR_AND] = {NEON_AND},
    [VECTOR_ANDNOT] = {0x4e601c00},
    [VECTOR_OR] = {NEON_ORR},
    [VECTOR_XOR] = {NEON_AND | U},
    [VECTOR_SWIZZLE] = {NEON_TBL},
    [VECTOR_RELAXED_SWIZZLE] = {NEON_TBL},
    [VECTOR_EQ] = {NEON_CMEQ},
    [VECTOR_GT_S] = {SAME(0x06)},
    [VECTOR_GT_U] = {SAME(0x06) | U},
    [VECTOR_GE_S] = {SAME(0x07)},
    [VECTOR_GE_U] = {SAME(0x07) | U},
    [VECTOR_LT_S] = {SAME(0x06), true},
    [VECTOR_LT_U] = {SAME(0x06) | U, true},
    [VECTOR_LE_S] = {SAME(0x07), true},
    [VECTOR_LE_U] = {SAME(0x07) | U, true},
    [VECTOR_ABS] = {MISC(0x0b)},
    [VECTOR_NEG] = {MISC(0x0b) | U},
    [VECTOR_POPCNT] = {NEON_CNT},
    [VECTOR_ADD] = {NEON_ADD},
    [VECTOR_SUB] = {NEON_ADD | U},
    [VECTOR_MUL] = {SAME(0x13)},
    [VECTOR_MIN_S] = {SAME(0x0d)},
    [VECTOR_MIN_U] = {SAME(0x0d) | U},
    [VECTOR_MAX_S] = {SAME(0x0c)},
    [VECTOR_MAX_U] = {SAME(0x0c) | U},
    [VECTOR_ADD_SAT_S] = {SAME(0x01)},
    [VECTOR_ADD_SAT_U] = {SAME(0x01) | U},
    [VECTOR_SUB_SAT_S] = {SAME(0x05)},
    [VECTOR_SUB_SAT_U] = {SAME(0x05) | U},
    [VECTOR_AVGR_U] = {SAME(0x02) | U},
    [VECTOR_Q15MULR] = {SAME(0x16) | U},
    [VECTOR_RELAXED_Q15MULR] = {SAME(0x16) | U},
    [VECTOR_FLOAT_EQ] = {NEON_FCMEQ},
    [VECTOR_FLOAT_GT] = {NEON_FCMGT},
    [VECTOR_FLOAT_GE] = {NEON_FCMEQ | U},
    [VECTOR_FLOAT_LT] = {NEON_FCMGT, true},
    [VECTOR_FLOAT_LE] = {NEON_FCMEQ | U, true},
    [VECTOR_FLOAT_ABS] = {MISC(0x0f) | FLOAT_ALTERNATE},
    [VECTOR_FLOAT_NEG] = {MISC(0x0f) | U | FLOAT_ALTERNATE},
    [VECTOR_FLOAT_CEIL] = {MISC(0x18) | FLOAT_ALTERNATE},
    [VECTOR_FLOAT_FLOOR] = {MISC(0x19)},
    [VECTOR_FLOAT_TRUNC] = {MISC(0x19) | FLOAT_ALTERNATE},
    [VECTOR_FLOAT_NEAREST] = {MISC(0x18)},
    [VECTOR_FLOAT_SQRT] = {MISC(0x1f) | U | FLOAT_ALTERNATE},
    [VECTOR_FLOAT_ADD] = {SAME(0x1a)},
    [VECTOR_FLOAT_SUB] = {SAME(0x1a) | FLOAT_ALTERNATE},
    [VECTOR_FLOAT_MUL] = {SAME(0x1b) | U},
    [VECTOR_FLOAT_DIV] = {SAME(0x1f) | U},
    [VECTOR_FLOAT_MIN] = {SAME(0x1e) | FLOAT_ALTERNATE},
    [VECTOR_FLOAT_MAX] = {SAME(0x1e)},
    [VECTOR_FLOAT_RELAXED_MIN] = {SAME(0x1e) | FLOAT_ALTERNATE},
    [VECTOR_FLOAT_RELAXED_MAX] = {SAME(0x1e)},
};

enum { WORK0 = VECTOR_WORK0, WORK1 = VECTOR_WORK1 };

struct sequence {
    struct masm *masm;
    const struct machine_instruction *instruction;
    struct vector_op op;
    reg dst, a, b, c; /* 0 for an input that is absent or an integer. */
};

static opcode lanes_of(opcode op, unsigned size)
{
    return op | lane_order(size) << 22;
}

/* With the lanes of the operation. */
static void lanewise(const struct sequence *s, opcode op, reg dst, reg a, reg b)
{
    bool is_float = s->op.family >= VECTOR_FLOAT_EQ;
    arm_emit(s->masm, lanes_of(op, is_float ? s->op.lane_size / 4 : s->op.lane_size), dst, a, b);
}

static void copy(const struct sequence *s, reg dst, reg src)
{
    masm_move(s->masm, MT_V128, dst, operand_reg(src));
}

static reg integer_input(const struct sequence *s, unsigned n)
{
    return operand_in_reg(s->masm, machine_ops[s->instruction->op].inputs[n], s->instruction->inputs[n], SCRATCH0);
}

static void splat(const struct sequence *s)
{
    arm_emit(s->masm, (s->a ? NEON_DUP_LANE : NEON_DUP) | lane_field(s->op.lane_size, 0), s->dst,
             s->a ? s->a : integer_input(s, 0), 0);
}

static void extract(const struct sequence *s)
{
    unsigned size = s->op.lane_size;
    opcode op = reg_is_vector(s->dst) ? NEON_DUP_LANE
                : s->op.is_signed     ? NEON_SMOV
                                      : NEON_UMOV | (size == 8 ? NEON_FULL : 0);
    arm_emit(s->masm, op | lane_field(size, s->instruction->lane), s->dst, s->a, 0);
}

static void replace(const struct sequence *s)
{
    reg value = s->b ? s->b : integer_input(s, 1), result = value == s->dst ? WORK0 : s->dst;
    copy(s, result, s->a);
    arm_emit(s->masm, (s->b ? NEON_INS_LANE : NEON_INS) | lane_field(s->op.lane_size, s->instruction->lane), result,
             value, 0);
    copy(s, s->dst, result);
}

/* For an index past its table, tbl gives zero and tbx leaves the byte alone. */
static void shuffle(const struct sequence *s)
{
    uint8_t second[16];
    for (unsigned i = 0; i < 16; i++)
        second[i] = s->instruction->shuffle[i] ^ 16;
    masm_move(s->masm, MT_V128, WORK0, operand_v128(s->instruction->shuffle));
    masm_move(s->masm, MT_V128, WORK1, operand_v128(second));
    arm_emit(s->masm, NEON_TBL, WORK0, s->a, WORK0);
    arm_emit(s->masm, NEON_TBX, WORK0, s->b, WORK1);
    copy(s, s->dst, WORK0);
}

static void compare_with_zero(const struct sequence *s, reg vector, enum condition condition)
{
    arm_emit(s->masm, lanes_of(NEON_UMAXV, 4), WORK0, vector, 0);
    backend_reinterpret(s->masm, MT_I32, s->dst, WORK0);
    masm_set(s->masm, s->dst, comparison_of(MT_I32, condition, operand_reg(s->dst), operand_imm(0)));
}

static void all_true(const struct sequence *s)
{
    lanewise(s, NEON_CMEQ_ZERO, WORK0, s->a, 0);
    compare_with_zero(s, WORK0, COND_EQ);
}

/* Gives each negative lane its own bit, and adds them up. Bytes have too few bits, so they are paired first. */
static void bitmask(const struct sequence *s)
{
    unsigned size = s->op.lane_size;
    uint8_t bits[16] = {0};
    for (unsigned lane = 0; lane < 16 / size; lane++)
        bits[lane * size] = (uint8_t)(1 << lane % 8);
    lanewise(s, NEON_CMLT_ZERO, WORK0, s->a, 0);
    masm_move(s->masm, MT_V128, WORK1, operand_v128(bits));
    arm_emit(s->masm, NEON_AND, WORK0, WORK0, WORK1);
    if (size == 1) {
        arm_emit(s->masm, NEON_SWAP_HALVES, WORK1, WORK0, WORK0);
        arm_emit(s->masm, NEON_ZIP1, WORK0, WORK0, WORK1);
    }
    arm_emit(s->masm, lanes_of(NEON_ADDV, 2), WORK0, WORK0, 0);
    backend_reinterpret(s->masm, MT_I32, s->dst, WORK0);
}

static void not_equal(const struct sequence *s, opcode equal)
{
    lanewise(s, equal, s->dst, s->a, s->b);
    arm_emit(s->masm, NEON_NOT, s->dst, s->dst, 0);
}

/* dst = WORK0 ? if_set : if_clear, bit by bit. */
static void choose(const struct sequence *s, reg if_set, reg if_clear)
{
    arm_emit(s->masm, NEON_BSL, WORK0, if_set, if_clear);
    copy(s, s->dst, WORK0);
}

static void select_bits(const struct sequence *s)
{
    copy(s, WORK0, s->c);
    choose(s, s->a, s->b);
}

static void second_if_greater(const struct sequence *s, reg greater, reg less)
{
    lanewise(s, NEON_FCMGT, WORK0, greater, less);
    choose(s, s->b, s->a);
}

static void shift(const struct sequence *s)
{
    unsigned width = 8 * s->op.lane_size;
    bool is_left = s->op.family == VECTOR_SHL;
    opcode sign = s->op.family == VECTOR_SHR_U ? U : 0;
    struct operand count = s->instruction->inputs[1];
    if (is_constant(count)) {
        unsigned bits = (unsigned)count.immediate % width;
        opcode op = is_left || bits == 0 ? NEON_SHL_IMMEDIATE | (width + bits) << 16
                                         : NEON_SHR_IMMEDIATE | sign | (2 * width - bits) << 16;
        arm_emit(s->masm, op, s->dst, s->a, 0);
        return;
    }
    masm_binary(s->masm, MOP_I32_AND, REG_TMP0, count, operand_imm(width - 1));
    if (!is_left)
        masm_binary(s->masm, MOP_I32_SUB, REG_TMP0, operand_imm(0), operand_reg(REG_TMP0));
    arm_emit(s->masm, NEON_DUP | lane_field(1, 0), WORK0, REG_TMP0, 0);
    lanewise(s, NEON_SHIFT | sign, s->dst, s->a, WORK0);
}

static void multiply_64(const struct sequence *s)
{
    for (unsigned lane = 0; lane < 2; lane++) {
        arm_emit(s->masm, NEON_UMOV | NEON_FULL | lane_field(8, lane), SCRATCH0, s->a, 0);
        arm_emit(s->masm, NEON_UMOV | NEON_FULL | lane_field(8, lane), SCRATCH1, s->b, 0);
        arm_emit(s->masm, ARM_WIDE | ARM_MUL, SCRATCH0, SCRATCH0, SCRATCH1);
        arm_emit(s->masm, NEON_INS | lane_field(8, lane), s->dst, SCRATCH0, 0);
    }
}

static void narrow(const struct sequence *s, opcode op)
{
    lanewise(s, op, WORK0, s->a, 0);
    lanewise(s, op | NEON_FULL, WORK0, s->b, 0);
    copy(s, s->dst, WORK0);
}

static void dot_product(const struct sequence *s, unsigned size, reg dst)
{
    arm_emit(s->masm, lanes_of(NEON_MULL, size / 2), WORK0, s->a, s->b);
    arm_emit(s->masm, lanes_of(NEON_MULL | NEON_FULL, size / 2), WORK1, s->a, s->b);
    arm_emit(s->masm, lanes_of(NEON_ADDP, size), dst, WORK0, WORK1);
}

static void dot_and_add(const struct sequence *s)
{
    dot_product(s, 2, WORK0);
    arm_emit(s->masm, lanes_of(NEON_ADDLP, 2), WORK0, WORK0, 0);
    lanewise(s, NEON_ADD, s->dst, WORK0, s->c);
}

static void multiply_and_add(const struct sequence *s, opcode op)
{
    reg sum = s->dst == s->c ? s->dst : WORK0;
    copy(s, sum, s->c);
    lanewise(s, op, sum, s->a, s->b);
    copy(s, s->dst, sum);
}

static void float_to_i32(const struct sequence *s, opcode sign)
{
    lanewise(s, NEON_FCVTZ | sign, s->dst, s->a, 0);
    if (s->op.lane_size == 8)
        arm_emit(s->masm, lanes_of(NEON_SQXTN | sign, 4), s->dst, s->dst, 0);
}

static void float_from_i32(const struct sequence *s, opcode sign)
{
    if (s->op.lane_size == 8)
        arm_widen(s->masm, sign, 4, s->dst, s->a);
    lanewise(s, NEON_CVTF | sign, s->dst, s->op.lane_size == 8 ? s->dst : s->a, 0);
}

static void emit_sequence(const struct sequence *s)
{
    opcode widening = (s->op.is_signed ? 0 : U) | (s->op.is_high ? NEON_FULL : 0);
    unsigned half = s->op.lane_size / 2;
    switch (s->op.family) {
    case VECTOR_BITSELECT: select_bits(s); break;
    case VECTOR_SPLAT: splat(s); break;
    case VECTOR_EXTRACT: extract(s); break;
    case VECTOR_REPLACE: replace(s); break;
    case VECTOR_SHUFFLE: shuffle(s); break;
    case VECTOR_ANY_TRUE: compare_with_zero(s, s->a, COND_NE); break;
    case VECTOR_ALL_TRUE: all_true(s); break;
    case VECTOR_BITMASK: bitmask(s); break;
    case VECTOR_NE: not_equal(s, NEON_CMEQ); break;
    case VECTOR_SHL:
    case VECTOR_SHR_S:
    case VECTOR_SHR_U: shift(s); break;
    case VECTOR_MUL: multiply_64(s); break;
    case VECTOR_NARROW_S: narrow(s, NEON_SQXTN); break;
    case VECTOR_NARROW_U: narrow(s, NEON_SQXTUN); break;
    case VECTOR_EXTEND: arm_widen(s->masm, widening, half, s->dst, s->a); break;
    case VECTOR_EXTMUL: arm_emit(s->masm, lanes_of(NEON_MULL | widening, half), s->dst, s->a, s->b); break;
    case VECTOR_EXTADD_PAIRWISE: arm_emit(s->masm, lanes_of(NEON_ADDLP | widening, half), s->dst, s->a, 0); break;
    case VECTOR_DOT:
    case VECTOR_RELAXED_DOT: dot_product(s, s->op.lane_size, s->dst); break;
    case VECTOR_RELAXED_DOT_ADD: dot_and_add(s); break;
    case VECTOR_FLOAT_NE: not_equal(s, NEON_FCMEQ); break;
    case VECTOR_FLOAT_PMIN: second_if_greater(s, s->a, s->b); break;
    case VECTOR_FLOAT_PMAX: second_if_greater(s, s->b, s->a); break;
    case VECTOR_FLOAT_MADD: multiply_and_add(s, NEON_FMLA); break;
    case VECTOR_FLOAT_NMADD: multiply_and_add(s, NEON_FMLA | FLOAT_ALTERNATE); break;
    case VECTOR_FLOAT_TO_I32_S: float_to_i32(s, 0); break;
    case VECTOR_FLOAT_TO_I32_U: float_to_i32(s, U); break;
    case VECTOR_FLOAT_FROM_I32_S: float_from_i32(s, 0); break;
    case VECTOR_FLOAT_FROM_I32_U: float_from_i32(s, U); break;
    case VECTOR_FLOAT_DEMOTE: arm_emit(s->masm, NEON_FCVTN, s->dst, s->a, 0); break;
    case VECTOR_FLOAT_PROMOTE: arm_emit(s->masm, NEON_FCVTL, s->dst, s->a, 0); break;
    default: UNREACHABLE();
    }
}

void backend_vector_op(struct masm *masm, const struct machine_instruction *instruction)
{
    static const reg spares[] = {VECTOR_SCRATCH0, VECTOR_SCRATCH1, REG_VECTOR_TMP};
    const struct machine_op_info *info = &machine_ops[instruction->op];
    reg inputs[3] = {0};
    for (unsigned i = 0; i < COUNT_OF(spares); i++) {
        if (machine_type_is_vector_class(info->inputs[i]))
            inputs[i] = operand_in_reg(masm, info->inputs[i], instruction->inputs[i], spares[i]);
    }
    struct sequence s = {masm,      instruction, vector_op_of(instruction->op), instruction->dst, inputs[0],
                         inputs[1], inputs[2]};
    struct single single = singles[s.op.family];
    if (single.op && instruction->op != MOP_I64X2_MUL)
        lanewise(&s, single.op, s.dst, single.is_swapped ? s.b : s.a, single.is_swapped ? s.a : s.b);
    else
        emit_sequence(&s);
}
