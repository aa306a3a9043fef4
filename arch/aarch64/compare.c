/* Comparisons, and the three things done with one: a branch, a 0 or 1, and a choice between two values. */
#include "arch/aarch64/encoder.h"

static enum condition_code code_for(enum condition condition)
{
    /* Each code's opposite serves the opposite condition, also when a float is NaN. */
    static const uint8_t codes[CONDITION_COUNT] = {
        [COND_EQ] = CC_EQ,       [COND_LT_S] = CC_LT,      [COND_GT_S] = CC_GT,     [COND_LT_U] = CC_LO,
        [COND_GT_U] = CC_HI,     [COND_TEST_ZERO] = CC_EQ, [COND_FLOAT_LT] = CC_MI, [COND_FLOAT_GT] = CC_GT,
        [COND_FLOAT_LE] = CC_LS, [COND_FLOAT_GE] = CC_GE};
    return codes[condition & ~1] ^ (condition & 1);
}

/* The same comparison with `a` in a register. It must be normalised, and not decided. */
static struct comparison load_first(struct masm *masm, struct comparison comparison)
{
    reg spare = machine_type_is_vector_class(comparison.type) ? VECTOR_SCRATCH0 : SCRATCH0;
    comparison.a = operand_reg(operand_in_reg(masm, comparison.type, comparison.a, spare));
    if (comparison.type == MT_U8 || comparison.type == MT_U16)
        comparison.type = MT_I32;
    return comparison;
}

static void compare_integers(struct masm *masm, struct comparison comparison)
{
    enum { COMPARES = ARM_SUBTRACTS | ARM_SETS_FLAGS };
    enum machine_type type = comparison.type;
    reg a = comparison.a.reg;
    struct operand b = comparison.b;
    bool tests = is_bit_test(comparison.condition);
    if (is_constant(b) && (tests ? arm_try_logic_immediate(masm, ARM_ANDS, type, ZERO, a, b.immediate)
                                 : arm_try_add_immediate(masm, COMPARES, type, ZERO, a, b.immediate)))
        return;
    opcode op = tests ? ARM_ANDS : COMPARES | (a == REG_SP ? ARM_ADD_EXTENDED : ARM_ADD);
    arm_emit(masm, sized(op, type), ZERO, a, operand_or_zero(masm, type, b, scratch_beside(a)));
}

/* Sets the flags, after load_first, and returns the code under which the comparison holds. */
static enum condition_code compare(struct masm *masm, struct comparison comparison)
{
    enum { WITH_ZERO = 8 };
    enum machine_type type = comparison.type;
    if (!machine_type_is_vector_class(type))
        compare_integers(masm, comparison);
    else if (is_immediate(comparison.b, 0))
        arm_emit(masm, scalar(ARM_FCMP, type), WITH_ZERO, comparison.a.reg, 0);
    else
        arm_emit(masm, scalar(ARM_FCMP, type), 0, comparison.a.reg,
                 operand_in_reg(masm, type, comparison.b, VECTOR_SCRATCH1));
    return code_for(comparison.condition);
}

static opcode bit_branch(unsigned bit, bool if_set)
{
    return ARM_TBZ | (if_set ? ARM_IF_NONZERO : 0) | bit / 32 << 31 | bit % 32 << 19;
}

/* The one instruction that compares and branches, without its register, or 0. */
static opcode fused_branch(struct comparison comparison)
{
    enum condition condition = comparison.condition;
    if (reg_is_vector(comparison.a.reg) || comparison.a.reg == REG_SP || !is_constant(comparison.b))
        return 0;
    uint64_t b = is_wide(comparison.type) ? (uint64_t)comparison.b.immediate : (uint32_t)comparison.b.immediate;
    if (is_bit_test(condition) && is_power_of_two(b))
        return bit_branch((unsigned)__builtin_ctzll(b), condition == COND_TEST_NONZERO);
    if (b == 0 && (condition == COND_LT_S || condition == COND_GE_S))
        return bit_branch(width_of(comparison.type) - 1, condition == COND_LT_S);
    if (b == 0 && condition <= COND_NE)
        return sized(ARM_CBZ, comparison.type) | (condition == COND_NE ? ARM_IF_NONZERO : 0);
    return 0;
}

void masm_branch(struct masm *masm, struct comparison comparison, label target)
{
    comparison = comparison_normalized(comparison);
    bool holds;
    if (comparison_is_decided(comparison, &holds)) {
        if (holds)
            masm_jump(masm, target);
        return;
    }
    comparison = load_first(masm, comparison);
    opcode fused = fused_branch(comparison);
    if (fused)
        assembly_refer(masm, FIXUP_BRANCH, target, fused | comparison.a.reg);
    else
        arm_branch(masm, compare(masm, comparison), target);
}

void masm_set(struct masm *masm, reg dst, struct comparison comparison)
{
    comparison = comparison_normalized(comparison);
    bool holds;
    if (comparison_is_decided(comparison, &holds))
        masm_move(masm, MT_I32, dst, operand_imm(holds));
    else
        arm_emit(masm, ARM_CSINC | (compare(masm, load_first(masm, comparison)) ^ 1) << 12, dst, ZERO, ZERO);
}

void masm_select(struct masm *masm, enum machine_type type, reg dst, struct comparison comparison,
                 struct operand if_true, struct operand if_false)
{
    comparison = comparison_normalized(comparison);
    bool holds, is_float = reg_is_vector(dst);
    if (comparison_is_decided(comparison, &holds)) {
        masm_move(masm, type, dst, holds ? if_true : if_false);
    } else if (type == MT_V128) {
        masm_select_by_branch(masm, type, dst, comparison, if_true, if_false);
    } else {
        enum condition_code code = compare(masm, load_first(masm, comparison));
        reg first = operand_or_zero(masm, type, if_true, is_float ? VECTOR_SCRATCH0 : SCRATCH0);
        reg second = operand_or_zero(masm, type, if_false, is_float ? VECTOR_SCRATCH1 : SCRATCH1);
        arm_emit(masm, (is_float ? scalar(ARM_FCSEL, type) : sized(ARM_CSEL, type)) | code << 12, dst, first, second);
    }
}
