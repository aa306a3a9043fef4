/* How masm_op is divided between arch/ and a target. Each target defines the backend_ functions, and those of masm.h
 * that arch/ does not. Where an operation exists for two widths, `op` names the 32-bit one and `type` gives the width.
 */
#pragma once

#include "arch/assembly.h"

/* Add, sub, mul, logic, shifts and rotations. An immediate is sign-extended from the width, and is `b` if it can be. */
void backend_integer_binary(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                            struct operand b);
void backend_count_bits(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a);
/* Widens the low part of a register as a load of type `from` would. */
void backend_extend(struct masm *masm, enum machine_type from, reg dst, reg a);
/* REG_TMP1 = the upper 64 bits of a * factor. `a` may be either temporary. Changes REG_TMP0. */
void backend_multiply_high(struct masm *masm, bool is_signed, struct operand a, uint64_t factor);

struct division {
    enum machine_type type;
    bool is_signed, wants_remainder;
    reg dst;
    struct operand dividend, divisor;
    label if_zero, if_overflow; /* The latter is none where there can be no overflow. */
};

/* The divisor is not a constant. */
void backend_divide(struct masm *masm, const struct division *division);
void masm_divide_by_constant(struct masm *masm, const struct division *division);

/* `b` is ignored by the operations with one input. */
void backend_float_op(struct masm *masm, enum machine_op op, enum machine_type type, reg dst, struct operand a,
                      struct operand b);

struct conversion {
    enum machine_type to, from;
    bool is_signed;
    reg dst;
    struct operand input;
    label if_nan, if_overflow; /* For a truncation. With none, it saturates. */
};

void backend_truncate(struct masm *masm, const struct conversion *conversion);
void backend_integer_to_float(struct masm *masm, const struct conversion *conversion);
void backend_resize_float(struct masm *masm, const struct conversion *conversion);
/* Moves bits between a general and a vector register, in either direction. */
void backend_reinterpret(struct masm *masm, enum machine_type to, reg dst, reg a);

void backend_vector_op(struct masm *masm, const struct machine_instruction *instruction);

/* The operation on i32 or f32 that corresponds to an arithmetic one on i64 or f64, or else `op` itself. */
enum machine_op machine_op_narrow_form(enum machine_op op);

static inline bool is_wide(enum machine_type type)
{
    return type == MT_I64 || type == MT_F64;
}

static inline unsigned width_of(enum machine_type type)
{
    return is_wide(type) ? 64 : 32;
}

static inline bool is_constant(struct operand operand)
{
    return operand.kind == OPERAND_IMMEDIATE || operand.kind == OPERAND_V128;
}

static inline bool is_immediate(struct operand operand, int64_t value)
{
    return operand.kind == OPERAND_IMMEDIATE && operand.immediate == value;
}

static inline bool is_bit_test(enum condition condition)
{
    return condition == COND_TEST_ZERO || condition == COND_TEST_NONZERO;
}

static inline struct operand float_constant(enum machine_type type, double value)
{
    float narrow = (float)value;
    int64_t bits = 0;
    if (type == MT_F64)
        memcpy(&bits, &value, sizeof value);
    else
        memcpy(&bits, &narrow, sizeof narrow);
    return operand_imm(bits);
}

/* Replaces the upper half of a 32-bit immediate, which means nothing, by its sign. */
static inline struct operand operand_normalized(enum machine_type type, struct operand operand)
{
    if (operand.kind == OPERAND_IMMEDIATE && !is_wide(type))
        operand.immediate = (int32_t)operand.immediate;
    return operand;
}

/* The operand's own register, or else `spare` with the value moved into it. */
static inline reg operand_in_reg(struct masm *masm, enum machine_type type, struct operand operand, reg spare)
{
    if (operand.kind == OPERAND_REG)
        return operand.reg;
    masm_move(masm, type, spare, operand);
    return spare;
}

/* The same comparison, with normalised immediates, and a constant as `b` if there is one. */
struct comparison comparison_normalized(struct comparison comparison);
/* Whether a comparison of integers has an outcome that is known already, and which. It must be normalised. */
bool comparison_is_decided(struct comparison comparison, bool *holds);
/* masm_select by way of a branch, which serves for any operands. */
void masm_select_by_branch(struct masm *masm, enum machine_type type, reg dst, struct comparison comparison,
                           struct operand if_true, struct operand if_false);
