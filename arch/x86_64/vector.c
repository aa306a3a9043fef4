/* 128-bit operations: the table of those that are one instruction, and the registers for those that are not. */
#include "arch/x86_64/vector.h"

struct single {
    opcode by_lane_order[4]; /* 0 where there is no such instruction. */
    uint8_t immediate;
    bool is_swapped;
};

#define FLOATS(op)                 \
    {                              \
        0, 0, op, (op) | PREFIX_66 \
    }
#define ROUNDINGS                      \
    {                                  \
        0, 0, X86_ROUNDPS, X86_ROUNDPD \
    }
#define GREATER                                                    \
    {                                                              \
        0x64 | SSE_66, 0x65 | SSE_66, 0x66 | SSE_66, 0x37 | SSE_38 \
    }

static const struct single singles[VECTOR_FAMILY_COUNT] = {
    [VECTOR_AND] = {{X86_PAND}},
    [VECTOR_ANDNOT] = {{0xdf | SSE_66}, .is_swapped = true},
    [VECTOR_OR] = {{X86_POR}},
    [VECTOR_XOR] = {{X86_PXOR}},
    [VECTOR_RELAXED_SWIZZLE] = {{X86_PSHUFB}},
    [VECTOR_EQ] = {{0x74 | SSE_66, 0x75 | SSE_66, X86_PCMPEQD, 0x29 | SSE_38}},
    [VECTOR_GT_S] = {GREATER},
    [VECTOR_LT_S] = {GREATER, .is_swapped = true},
    [VECTOR_ABS] = {{0x1c | SSE_38, 0x1d | SSE_38, 0x1e | SSE_38}},
    [VECTOR_ADD] = {{0xfc | SSE_66, 0xfd | SSE_66, 0xfe | SSE_66, 0xd4 | SSE_66}},
    [VECTOR_SUB] = {{0xf8 | SSE_66, 0xf9 | SSE_66, 0xfa | SSE_66, 0xfb | SSE_66}},
    [VECTOR_MUL] = {{0, 0xd5 | SSE_66, 0x40 | SSE_38}},
    [VECTOR_MIN_S] = {{0x38 | SSE_38, 0xea | SSE_66, 0x39 | SSE_38}},
    [VECTOR_MIN_U] = {{0xda | SSE_66, 0x3a | SSE_38, 0x3b | SSE_38}},
    [VECTOR_MAX_S] = {{0x3c | SSE_38, 0xee | SSE_66, 0x3d | SSE_38}},
    [VECTOR_MAX_U] = {{0xde | SSE_66, 0x3e | SSE_38, 0x3f | SSE_38}},
    [VECTOR_ADD_SAT_S] = {{0xec | SSE_66, 0xed | SSE_66}},
    [VECTOR_ADD_SAT_U] = {{0xdc | SSE_66, 0xdd | SSE_66}},
    [VECTOR_SUB_SAT_S] = {{0xe8 | SSE_66, 0xe9 | SSE_66}},
    [VECTOR_SUB_SAT_U] = {{0xd8 | SSE_66, 0xd9 | SSE_66}},
    [VECTOR_AVGR_U] = {{0xe0 | SSE_66, 0xe3 | SSE_66}},
    [VECTOR_RELAXED_Q15MULR] = {{0, X86_PMULHRSW}},
    [VECTOR_NARROW_S] = {{0x63 | SSE_66, 0x6b | SSE_66}},
    [VECTOR_NARROW_U] = {{0x67 | SSE_66, 0x2b | SSE_38}},
    [VECTOR_DOT] = {{0, 0, 0xf5 | SSE_66}},
    [VECTOR_RELAXED_DOT] = {{0, X86_PMADDUBSW}, .is_swapped = true},
    [VECTOR_FLOAT_EQ] = {FLOATS(X86_FLOAT_CMP), .immediate = CMP_EQ},
    [VECTOR_FLOAT_NE] = {FLOATS(X86_FLOAT_CMP), .immediate = CMP_NE},
    [VECTOR_FLOAT_LT] = {FLOATS(X86_FLOAT_CMP), .immediate = CMP_LT},
    [VECTOR_FLOAT_GT] = {FLOATS(X86_FLOAT_CMP), .immediate = CMP_GT},
    [VECTOR_FLOAT_LE] = {FLOATS(X86_FLOAT_CMP), .immediate = CMP_LE},
    [VECTOR_FLOAT_GE] = {FLOATS(X86_FLOAT_CMP), .immediate = CMP_GE},
    [VECTOR_FLOAT_CEIL] = {ROUNDINGS, .immediate = ROUND_UP},
    [VECTOR_FLOAT_FLOOR] = {ROUNDINGS, .immediate = ROUND_DOWN},
    [VECTOR_FLOAT_TRUNC] = {ROUNDINGS, .immediate = ROUND_TO_ZERO},
    [VECTOR_FLOAT_NEAREST] = {ROUNDINGS, .immediate = ROUND_NEAREST},
    [VECTOR_FLOAT_SQRT] = {FLOATS(X86_SQRT)},
    [VECTOR_FLOAT_ADD] = {FLOATS(X86_FLOAT_ADD)},
    [VECTOR_FLOAT_SUB] = {FLOATS(X86_FLOAT_SUB)},
    [VECTOR_FLOAT_MUL] = {FLOATS(X86_FLOAT_MUL)},
    [VECTOR_FLOAT_DIV] = {FLOATS(X86_FLOAT_DIV)},
    [VECTOR_FLOAT_PMIN] = {FLOATS(X86_FLOAT_MIN), .is_swapped = true},
    [VECTOR_FLOAT_PMAX] = {FLOATS(X86_FLOAT_MAX), .is_swapped = true},
    [VECTOR_FLOAT_RELAXED_MIN] = {FLOATS(X86_FLOAT_MIN)},
    [VECTOR_FLOAT_RELAXED_MAX] = {FLOATS(X86_FLOAT_MAX)},
    [VECTOR_FLOAT_FROM_I32_S] = {{0, 0, X86_CVTDQ2PS, 0xe6 | SSE_F3}},
    [VECTOR_FLOAT_DEMOTE] = {{0, 0, X86_FLOAT_RESIZE | PREFIX_66}},
    [VECTOR_FLOAT_PROMOTE] = {{0, 0, 0, X86_FLOAT_RESIZE}},
};

void x86_lanewise(struct masm *masm, enum vector_family family, unsigned lane_size, reg dst, reg a, struct operand b)
{
    const struct single *single = &singles[family];
    assert(single->by_lane_order[lane_order(lane_size)] && !single->is_swapped);
    x86_vex_imm(masm, single->by_lane_order[lane_order(lane_size)], dst, a, b, single->immediate);
}

static bool try_single(struct masm *masm, const struct machine_instruction *instruction, struct vector_op op)
{
    const struct single *single = &singles[op.family];
    opcode code = single->by_lane_order[lane_order(op.lane_size)];
    if (!code)
        return false;
    reg first = operand_in_reg(masm, MT_V128, instruction->inputs[single->is_swapped], VECTOR_SCRATCH);
    if (machine_ops[instruction->op].input_count == 1)
        x86_vex_imm(masm, code, instruction->dst, 0, operand_reg(first), single->immediate);
    else
        x86_vex_imm(masm, code, instruction->dst, first, instruction->inputs[!single->is_swapped], single->immediate);
    return true;
}

/* The vector registers that a sequence has borrowed, for inputs that were in none. */
struct loans {
    reg_set available;
    reg regs[4];
    unsigned count;
};

static reg borrow(struct masm *masm, struct loans *loans)
{
    reg borrowed = x86_borrow(masm, loans->available, loans->count);
    loans->available &= ~REG_BIT(borrowed);
    loans->regs[loans->count++] = borrowed;
    return borrowed;
}

static reg_set registers_read(const struct machine_instruction *instruction)
{
    reg_set regs = 0;
    for (unsigned i = 0; i < machine_ops[instruction->op].input_count; i++) {
        if (instruction->inputs[i].kind == OPERAND_REG)
            regs |= REG_BIT(instruction->inputs[i].reg);
    }
    return regs;
}

/* A shuffle takes one constant as it is. */
static bool stays_constant(const struct machine_instruction *instruction, unsigned input)
{
    return instruction->op == MOP_I8X16_SHUFFLE && is_constant(instruction->inputs[input]) &&
           !is_constant(instruction->inputs[!input]);
}

static void emit_sequence(struct masm *masm, const struct machine_instruction *instruction, struct vector_op op)
{
    const struct machine_op_info *info = &machine_ops[instruction->op];
    reg_set read = registers_read(instruction);
    struct loans loans = {.available = ALLOCATABLE_VECTOR & ~read & ~REG_BIT(instruction->dst)};
    reg dst = instruction->dst == WORK1 ? borrow(masm, &loans) : instruction->dst;

    bool dst_is_free = reg_is_vector(dst) && !(read & REG_BIT(dst));
    reg inputs[3] = {NO_REG, NO_REG, NO_REG};
    for (unsigned i = 0; i < info->input_count; i++) {
        if (!machine_type_is_vector_class(info->inputs[i]) || stays_constant(instruction, i))
            continue;
        inputs[i] = operand_in_reg(masm, info->inputs[i], instruction->inputs[i], VECTOR_SCRATCH);
        if (inputs[i] == VECTOR_SCRATCH) {
            inputs[i] = dst_is_free ? dst : borrow(masm, &loans);
            dst_is_free = false;
            masm_move(masm, MT_V128, inputs[i], operand_reg(VECTOR_SCRATCH));
        }
    }

    struct sequence sequence = {masm, instruction, op, dst, inputs[0], inputs[1], inputs[2]};
    if (!x86_try_lane_sequence(&sequence) && !x86_try_integer_sequence(&sequence) && !x86_try_float_sequence(&sequence))
        UNREACHABLE();
    masm_move(masm, info->result, instruction->dst, operand_reg(dst));
    for (unsigned i = 0; i < loans.count; i++)
        x86_give_back(masm, loans.regs[i], i);
}

void backend_vector_op(struct masm *masm, const struct machine_instruction *instruction)
{
    struct vector_op op = vector_op_of(instruction->op);
    if (!try_single(masm, instruction, op))
        emit_sequence(masm, instruction, op);
}
