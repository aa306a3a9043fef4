/* Run-time assertions, for jit.verify: generated code tests each value, as it is made, against all that the optimiser
 * has assumed of it. The tests use only the temporaries, so the rest of the code is the same with and without them. */
#include "runtime/jit/optimizer/backend/emit.h"

struct value_check {
    struct masm *masm;
    struct operand value;
    label wrong;
};

static void require(const struct value_check *check, enum machine_type type, enum condition condition, struct operand a,
                    int64_t b)
{
    masm_branch(check->masm, comparison_of(type, condition_negate(condition), a, operand_imm(b)), check->wrong);
}

static void check_range(const struct value_check *check, enum machine_type type, struct operand number,
                        struct facts facts)
{
    require(check, type, COND_GE_S, number, facts.min);
    require(check, type, COND_LE_S, number, facts.max);
}

static void check_upper_half(const struct value_check *check)
{
    masm_binary(check->masm, MOP_I64_SHR_U, REG_TMP0, check->value, operand_imm(32));
    require(check, MT_I64, COND_EQ, operand_reg(REG_TMP0), 0);
}

static void check_reference(const struct value_check *check, struct facts facts)
{
    struct masm *masm = check->masm;
    struct operand reference = operand_reg(REG_TMP0);
    label done = masm_label(masm);
    masm_move(masm, MT_I32, REG_TMP0, check->value);
    masm_branch(masm, comparison_of(MT_I32, COND_EQ, reference, operand_imm(0)),
                facts.kinds & MAY_BE_NULL ? done : check->wrong);
    masm_branch(masm, comparison_of(MT_I32, COND_TEST_NONZERO, reference, operand_imm(1)),
                facts.kinds & MAY_BE_I31 ? done : check->wrong);
    if (facts.kinds & MAY_BE_OBJECT) {
        masm_load(masm, MT_I32, REG_TMP0, address_at(REG_TMP0, 0));
        require(check, MT_I32, COND_TEST_ZERO, operand_reg(REG_TMP0), SHAPE_SIZE - 1);
        check_range(check, MT_I32, operand_reg(REG_TMP0), facts);
    } else {
        masm_jump(masm, check->wrong);
    }
    masm_bind(masm, done);
}

void generator_check_value(struct generator *generator, const struct node *value, reg r)
{
    enum machine_type type = node_machine_type(value);
    if (!generator->emitter->settings->jit_verify || machine_type_is_vector_class(type))
        return;
    struct value_check check = {generator->masm, generator_operand(generator, value, r),
                                emit_trap_label(generator->emitter, TRAP_WRONG_VALUE)};
    if (type == MT_I32 && r != NO_REG)
        check_upper_half(&check);
    if (node_is_reference(value))
        check_reference(&check, value->facts);
    else
        check_range(&check, type, check.value, value->facts);
}
