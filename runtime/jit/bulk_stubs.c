/* A range shorter than a vector is covered by two accesses of the largest size that fits, one from each end. A longer
 * one takes whole vectors, of which the last may overlap the one before. */
#include "runtime/jit/bulk_stubs.h"

#include "runtime/exec/convention.h"

enum { VECTOR_SIZE = 16 };

static void jump_if(struct masm *masm, reg r, enum condition condition, struct operand other, label target)
{
    masm_branch(masm, comparison_of(MT_I64, condition, operand_reg(r), other), target);
}

static void add(struct masm *masm, reg r, int32_t amount)
{
    masm_binary(masm, MOP_I64_ADD, r, operand_reg(r), operand_imm(amount));
}

/* The `size` bytes that end at base + length. */
static struct address ending_at(reg base, reg length, unsigned size)
{
    return address_indexed(base, length, 0, -(int32_t)size);
}

/* Filling. */

static void fill_ends(struct masm *masm, unsigned size)
{
    label shorter = masm_label(masm);
    jump_if(masm, REG_TMP1, COND_LT_U, operand_imm(size), shorter);
    masm_store_lane(masm, size, address_at(REG_TMP0, 0), REG_VECTOR_TMP, 0);
    masm_store_lane(masm, size, ending_at(REG_TMP0, REG_TMP1, size), REG_VECTOR_TMP, 0);
    masm_return(masm);
    masm_bind(masm, shorter);
}

void stub_generate_fill(struct masm *masm)
{
    label is_short = masm_label(masm);
    jump_if(masm, REG_TMP1, COND_LT_U, operand_imm(VECTOR_SIZE), is_short);
    label again = masm_here(masm);
    masm_store(masm, MT_V128, ending_at(REG_TMP0, REG_TMP1, VECTOR_SIZE), operand_reg(REG_VECTOR_TMP));
    add(masm, REG_TMP1, -VECTOR_SIZE);
    jump_if(masm, REG_TMP1, COND_GT_U, operand_imm(VECTOR_SIZE), again);
    masm_store(masm, MT_V128, address_at(REG_TMP0, 0), operand_reg(REG_VECTOR_TMP));
    masm_return(masm);

    masm_bind(masm, is_short);
    for (unsigned size = VECTOR_SIZE / 2; size; size /= 2)
        fill_ends(masm, size);
    masm_return(masm);
}

/* Copying. It borrows a register for the length, and every byte is read before anything overwrites it. */

enum { TO = REG_TMP0, FROM = REG_TMP1 };

static reg length_reg(void)
{
    return managed_general_reg(0);
}

static void start_copy(struct masm *masm)
{
    masm_store(masm, MT_I64, transfer_slot(1), operand_reg(length_reg()));
    masm_load(masm, MT_I32, length_reg(), transfer_slot(0));
}

static void finish_copy(struct masm *masm)
{
    masm_load(masm, MT_I64, length_reg(), transfer_slot(1));
    masm_return(masm);
}

static void copy_ends(struct masm *masm, unsigned size)
{
    label shorter = masm_label(masm);
    jump_if(masm, length_reg(), COND_LT_U, operand_imm(size), shorter);
    for (unsigned lane = 0; lane < 2; lane++)
        masm_load_lane(masm, size, REG_VECTOR_TMP, REG_VECTOR_TMP, lane,
                       lane ? ending_at(FROM, length_reg(), size) : address_at(FROM, 0));
    for (unsigned lane = 0; lane < 2; lane++)
        masm_store_lane(masm, size, lane ? ending_at(TO, length_reg(), size) : address_at(TO, 0), REG_VECTOR_TMP, lane);
    finish_copy(masm);
    masm_bind(masm, shorter);
}

/* The vector at the far end is read first and written last. */
static void copy_vectors(struct masm *masm, bool upwards)
{
    struct address from_first = address_at(FROM, 0), from_last = ending_at(FROM, length_reg(), VECTOR_SIZE);
    struct address to_first = address_at(TO, 0), to_last = ending_at(TO, length_reg(), VECTOR_SIZE);
    masm_load(masm, MT_V128, REG_VECTOR_TMP, upwards ? from_last : from_first);
    label again = masm_here(masm);
    masm_store(masm, MT_V128, upwards ? to_first : to_last, operand_mem(upwards ? from_first : from_last));
    if (upwards) {
        add(masm, FROM, VECTOR_SIZE);
        add(masm, TO, VECTOR_SIZE);
    }
    add(masm, length_reg(), -VECTOR_SIZE);
    jump_if(masm, length_reg(), COND_GT_U, operand_imm(VECTOR_SIZE), again);
    masm_store(masm, MT_V128, upwards ? to_last : to_first, operand_reg(REG_VECTOR_TMP));
    finish_copy(masm);
}

void stub_generate_copy(struct masm *masm)
{
    label is_long = masm_label(masm), downwards = masm_label(masm);
    start_copy(masm);
    jump_if(masm, length_reg(), COND_GE_U, operand_imm(VECTOR_SIZE), is_long);
    for (unsigned size = VECTOR_SIZE / 2; size; size /= 2)
        copy_ends(masm, size);
    finish_copy(masm);

    masm_bind(masm, is_long);
    jump_if(masm, TO, COND_GT_U, operand_reg(FROM), downwards);
    copy_vectors(masm, true);
    masm_bind(masm, downwards);
    copy_vectors(masm, false);
}

/* The collector reads mature arrays while they are written, and no target promises to store an unaligned vector in
 * whole references. */

enum { REFERENCE_SIZE = sizeof(gc_ref) };

void stub_generate_fill_references(struct masm *masm)
{
    label again = masm_here(masm);
    masm_store(masm, MT_F32, ending_at(REG_TMP0, REG_TMP1, REFERENCE_SIZE), operand_reg(REG_VECTOR_TMP));
    add(masm, REG_TMP1, -REFERENCE_SIZE);
    jump_if(masm, REG_TMP1, COND_NE, operand_imm(0), again);
    masm_return(masm);
}

static void copy_references(struct masm *masm, bool upwards)
{
    label again = masm_here(masm);
    if (upwards) {
        masm_store(masm, MT_I32, address_at(TO, 0), operand_mem(address_at(FROM, 0)));
        add(masm, FROM, REFERENCE_SIZE);
        add(masm, TO, REFERENCE_SIZE);
    } else {
        masm_store(masm, MT_I32, ending_at(TO, length_reg(), REFERENCE_SIZE),
                   operand_mem(ending_at(FROM, length_reg(), REFERENCE_SIZE)));
    }
    add(masm, length_reg(), -REFERENCE_SIZE);
    jump_if(masm, length_reg(), COND_NE, operand_imm(0), again);
    finish_copy(masm);
}

void stub_generate_copy_references(struct masm *masm)
{
    label downwards = masm_label(masm);
    start_copy(masm);
    jump_if(masm, TO, COND_GT_U, operand_reg(FROM), downwards);
    copy_references(masm, true);
    masm_bind(masm, downwards);
    copy_references(masm, false);
}
