/* Comparisons, and the three things done with one: a branch, a 0 or 1, and a choice between two values. */
#include "arch/x86_64/encoder.h"

static const uint8_t condition_codes[CONDITION_COUNT] = {
    [COND_EQ] = CC_EQUAL,
    [COND_NE] = CC_NOT_EQUAL,
    [COND_LT_S] = CC_LESS,
    [COND_GE_S] = CC_GREATER_EQUAL,
    [COND_GT_S] = CC_GREATER,
    [COND_LE_S] = CC_LESS_EQUAL,
    [COND_LT_U] = CC_BELOW,
    [COND_GE_U] = CC_ABOVE_EQUAL,
    [COND_GT_U] = CC_ABOVE,
    [COND_LE_U] = CC_BELOW_EQUAL,
    [COND_TEST_ZERO] = CC_EQUAL,
    [COND_TEST_NONZERO] = CC_NOT_EQUAL,
    /* NaN sets the flags for "below" and "equal" both, so the other float conditions are swapped into these. */
    [COND_FLOAT_GT] = CC_ABOVE,
    [COND_FLOAT_NOT_GT] = CC_BELOW_EQUAL,
    [COND_FLOAT_GE] = CC_ABOVE_EQUAL,
    [COND_FLOAT_NOT_GE] = CC_BELOW,
};

/* The one kind of comparison that no single condition code answers. */
static bool is_float_equality(struct comparison comparison)
{
    return machine_type_is_vector_class(comparison.type) && comparison.condition <= COND_NE;
}

static void test_bits(struct masm *masm, enum machine_type type, struct operand a, struct operand b)
{
    if (a.kind == OPERAND_REG && b.kind == OPERAND_IMMEDIATE && (uint64_t)b.immediate <= UINT8_MAX)
        x86_emit_imm(masm, X86_UNARY_BYTE | IMM8, UNARY_TEST, a, (int32_t)b.immediate);
    else if (is_imm32(b))
        x86_emit_imm(masm, sized(X86_UNARY | IMM32, type), UNARY_TEST, a, (int32_t)b.immediate);
    else if (a.kind == OPERAND_REG)
        x86_emit(masm, sized(X86_TEST, type), a.reg, b);
    else
        x86_emit(masm, sized(X86_TEST, type), b.reg, a);
}

static void compare_narrow(struct masm *masm, struct comparison comparison)
{
    bool is_byte = comparison.type == MT_U8;
    int32_t immediate = (int32_t)comparison.b.immediate;
    if (is_bit_test(comparison.condition))
        x86_emit_imm(masm, is_byte ? X86_UNARY_BYTE | IMM8 : X86_UNARY | PREFIX_66 | IMM16, UNARY_TEST, comparison.a,
                     immediate);
    else
        x86_emit_imm(masm, is_byte ? X86_ALU_BYTE : X86_ALU_IMM | PREFIX_66 | IMM16, ALU_CMP, comparison.a, immediate);
}

static void compare_integers(struct masm *masm, struct comparison comparison)
{
    enum machine_type type = comparison.type;
    struct operand a = comparison.a, b = comparison.b;
    if (type == MT_U8 || type == MT_U16) {
        compare_narrow(masm, comparison);
    } else if (a.kind != OPERAND_REG && b.kind != OPERAND_REG && !is_imm32(b)) {
        reg work = x86_borrow_general(masm, NO_REG, a, b);
        masm_move(masm, type, work, a);
        compare_integers(masm, comparison_of(type, comparison.condition, operand_reg(work), b));
        x86_give_back(masm, work, 0);
    } else if (is_bit_test(comparison.condition)) {
        test_bits(masm, type, a, b);
    } else if (a.kind == OPERAND_REG && is_immediate(b, 0)) {
        test_bits(masm, type, a, a);
    } else {
        x86_alu(masm, ALU_CMP, type, a, b);
    }
}

/* Sets the flags for a normalised comparison that is not decided, and returns the code under which it holds. */
static enum condition_code compare(struct masm *masm, struct comparison comparison)
{
    enum machine_type type = comparison.type;
    if (!machine_type_is_vector_class(type)) {
        compare_integers(masm, comparison);
        return condition_codes[comparison.condition];
    }
    enum condition positive = comparison.condition & ~1;
    if (positive == COND_FLOAT_LT || positive == COND_FLOAT_LE)
        comparison = comparison_of(type, condition_swap(comparison.condition), comparison.b, comparison.a);
    x86_compare_floats(masm, type, operand_in_reg(masm, type, comparison.a, VECTOR_SCRATCH), comparison.b);
    return condition_codes[comparison.condition];
}

/* Sets the lowest lane of VECTOR_SCRATCH to all ones if a comparison of floats holds, and else to zero. */
static void compare_to_mask(struct masm *masm, struct comparison comparison)
{
    static const uint8_t predicates[CONDITION_COUNT] = {[COND_EQ] = CMP_EQ,
                                                        [COND_FLOAT_LT] = CMP_LT,
                                                        [COND_FLOAT_GT] = CMP_GT,
                                                        [COND_FLOAT_LE] = CMP_LE,
                                                        [COND_FLOAT_GE] = CMP_GE};
    enum { NEGATED = CMP_EQ ^ CMP_NE };
    int32_t predicate = predicates[comparison.condition & ~1] ^ (comparison.condition & 1 ? NEGATED : 0);
    reg a = operand_in_reg(masm, comparison.type, comparison.a, VECTOR_SCRATCH);
    x86_vex_imm(masm, scalar(X86_FLOAT_CMP, comparison.type), VECTOR_SCRATCH, a, comparison.b, predicate);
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
    enum condition_code code = compare(masm, comparison);
    if (!is_float_equality(comparison)) {
        x86_branch(masm, code, target);
        return;
    }
    label otherwise = masm_label(masm);
    x86_branch(masm, CC_PARITY, code == CC_EQUAL ? otherwise : target);
    x86_branch(masm, code, target);
    masm_bind(masm, otherwise);
}

void masm_set(struct masm *masm, reg dst, struct comparison comparison)
{
    comparison = comparison_normalized(comparison);
    bool holds;
    if (comparison_is_decided(comparison, &holds)) {
        masm_move(masm, MT_I32, dst, operand_imm(holds));
    } else if (is_float_equality(comparison)) {
        compare_to_mask(masm, comparison);
        backend_reinterpret(masm, MT_I32, dst, VECTOR_SCRATCH);
        x86_alu(masm, ALU_AND, MT_I32, operand_reg(dst), operand_imm(1));
    } else {
        bool can_clear_first = !operand_uses(comparison.a, dst) && !operand_uses(comparison.b, dst);
        if (can_clear_first)
            masm_move(masm, MT_I32, dst, operand_imm(0));
        x86_emit(masm, X86_SET | compare(masm, comparison), 0, operand_reg(dst));
        if (!can_clear_first)
            backend_extend(masm, MT_U8, dst, dst);
    }
}

/* Whether dst can be given `first` and then, by a conditional move, `second`. */
static bool can_move_in_turn(reg dst, struct operand first, struct operand second)
{
    return operand_is_reg(first, dst) || !operand_uses(second, dst);
}

static bool try_conditional_move(struct masm *masm, enum machine_type type, reg dst, struct comparison comparison,
                                 struct operand if_true, struct operand if_false)
{
    bool false_can_lead = can_move_in_turn(dst, if_false, if_true);
    bool true_can_lead = can_move_in_turn(dst, if_true, if_false);
    if (is_float_equality(comparison) || (!false_can_lead && !true_can_lead))
        return false;
    bool true_leads = true_can_lead && (!false_can_lead || (is_constant(if_true) && !operand_is_reg(if_false, dst)));
    enum condition_code code = compare(masm, comparison);
    x86_move(masm, type, dst, true_leads ? if_true : if_false);
    x86_emit(masm, sized(X86_CMOV | (code ^ true_leads), type), dst, true_leads ? if_false : if_true);
    return true;
}

static bool try_blend(struct masm *masm, enum machine_type type, reg dst, struct comparison comparison,
                      struct operand if_true, struct operand if_false)
{
    if (comparison.type != type || if_true.kind != OPERAND_REG || if_false.kind != OPERAND_REG)
        return false;
    /* These two instructions are defined as exactly this choice, NaN and zeros included. */
    bool chooses_operand = operand_is_reg(comparison.a, if_true.reg) && operand_is_reg(comparison.b, if_false.reg);
    if (chooses_operand && (comparison.condition == COND_FLOAT_LT || comparison.condition == COND_FLOAT_GT)) {
        opcode op = comparison.condition == COND_FLOAT_LT ? X86_FLOAT_MIN : X86_FLOAT_MAX;
        x86_vex(masm, scalar(op, type), dst, if_true.reg, if_false);
        return true;
    }
    compare_to_mask(masm, comparison);
    x86_vex_imm(masm, type == MT_F64 ? X86_BLENDVPD : X86_BLENDVPS, dst, if_false.reg, if_true,
                mask_selector(VECTOR_SCRATCH));
    return true;
}

void masm_select(struct masm *masm, enum machine_type type, reg dst, struct comparison comparison,
                 struct operand if_true, struct operand if_false)
{
    comparison = comparison_normalized(comparison);
    bool holds;
    if (comparison_is_decided(comparison, &holds))
        masm_move(masm, type, dst, holds ? if_true : if_false);
    else if (reg_is_vector(dst) ? !try_blend(masm, type, dst, comparison, if_true, if_false)
                                : !try_conditional_move(masm, type, dst, comparison, if_true, if_false))
        masm_select_by_branch(masm, type, dst, comparison, if_true, if_false);
}

void masm_count_down(struct masm *masm, struct address counter, int32_t amount, label target)
{
    x86_alu(masm, ALU_SUB, MT_I32, operand_mem(counter), operand_imm(amount));
    x86_branch(masm, CC_SIGN, target);
}
