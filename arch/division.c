/* Division by a constant, as a multiplication by its scaled reciprocal.
 *
 * With m = ceil(2^p / d) and e = m * d - 2^p, floor(n * m / 2^p) equals floor(n / d) for all 0 <= n < 2^bits
 * provided that e <= 2^(p - bits). For a negative n the product falls one short of the quotient rounded to zero.
 *
 * Below, `n` is the dividend in a register. That may be REG_TMP0, so once that changes, its operand is read again. */
#include "arch/backend.h"

typedef unsigned __int128 uint128;

struct reciprocal {
    uint128 factor;
    unsigned scale; /* p */
};

/* `divisor` is not a power of two. The factor has at most bits + 1 bits, unless `least_scale` forces more. */
static struct reciprocal reciprocal_of(uint64_t divisor, unsigned bits, unsigned least_scale)
{
    for (unsigned scale = least_scale;; scale++) {
        uint128 below_power = ~(uint128)0 >> (128 - scale);
        uint128 error = divisor - 1 - below_power % divisor;
        if (error <= (uint128)1 << (scale - bits))
            return (struct reciprocal){below_power / divisor + 1, scale};
    }
}

/* `op` is the 32-bit form, and the division gives the width. */
static void apply(struct masm *masm, const struct division *division, enum machine_op op, reg dst, struct operand a,
                  struct operand b)
{
    masm_binary(masm, is_wide(division->type) ? op - MOP_I32_CLZ + MOP_I64_CLZ : op, dst, a, b);
}

static const struct operand tmp0 = {.kind = OPERAND_REG, .reg = REG_TMP0};
static const struct operand tmp1 = {.kind = OPERAND_REG, .reg = REG_TMP1};

static void unsigned_quotient_32(struct masm *masm, reg dst, struct operand n, uint64_t divisor)
{
    struct reciprocal reciprocal = reciprocal_of(divisor, 32, 32);
    if (reciprocal.factor <= UINT32_MAX) {
        masm_binary(masm, MOP_I64_MUL, REG_TMP0, n, operand_imm((int64_t)reciprocal.factor));
        masm_binary(masm, MOP_I64_SHR_U, dst, tmp0, operand_imm(reciprocal.scale));
    } else {
        backend_multiply_high(masm, false, n, (uint64_t)reciprocal_of(divisor, 32, 64).factor);
        masm_move(masm, MT_I32, dst, tmp1);
    }
}

static void unsigned_quotient_64(struct masm *masm, const struct division *division, reg dst, struct operand n,
                                 uint64_t divisor)
{
    struct reciprocal reciprocal = reciprocal_of(divisor, 64, 64);
    unsigned shift = reciprocal.scale - 64;
    backend_multiply_high(masm, false, n, (uint64_t)reciprocal.factor);
    if (reciprocal.factor > UINT64_MAX) {
        /* The factor's 65th bit adds the dividend. Halving first keeps the sum within 64 bits. */
        masm_binary(masm, MOP_I64_SUB, REG_TMP0, division->dividend, tmp1);
        masm_binary(masm, MOP_I64_SHR_U, REG_TMP0, tmp0, operand_imm(1));
        masm_binary(masm, MOP_I64_ADD, REG_TMP1, tmp1, tmp0);
        shift--;
    }
    masm_binary(masm, MOP_I64_SHR_U, dst, tmp1, operand_imm(shift));
}

static void signed_quotient(struct masm *masm, const struct division *division, reg dst, struct operand n,
                            uint64_t magnitude)
{
    unsigned width = width_of(division->type);
    struct reciprocal reciprocal = reciprocal_of(magnitude, width - 1, width);
    if (is_wide(division->type)) {
        backend_multiply_high(masm, true, n, (uint64_t)reciprocal.factor);
        if (reciprocal.factor > INT64_MAX) /* It was taken as factor - 2^64. */
            masm_binary(masm, MOP_I64_ADD, REG_TMP1, tmp1, division->dividend);
        masm_binary(masm, MOP_I64_SHR_S, REG_TMP1, tmp1, operand_imm(reciprocal.scale - 64));
    } else {
        masm_unary(masm, MOP_I64_EXTEND_I32_S, REG_TMP1, n);
        masm_binary(masm, MOP_I64_MUL, REG_TMP1, tmp1, operand_imm((int64_t)reciprocal.factor));
        masm_binary(masm, MOP_I64_SHR_S, REG_TMP1, tmp1, operand_imm(reciprocal.scale));
    }
    apply(masm, division, MOP_I32_SHR_U, REG_TMP0, is_wide(division->type) ? division->dividend : n,
          operand_imm(width - 1));
    apply(masm, division, MOP_I32_ADD, dst, tmp1, tmp0);
}

static void divide_by_reciprocal(struct masm *masm, const struct division *division, struct operand n,
                                 uint64_t magnitude)
{
    reg quotient = division->wants_remainder ? REG_TMP1 : division->dst;
    if (division->is_signed)
        signed_quotient(masm, division, quotient, n, magnitude);
    else if (is_wide(division->type))
        unsigned_quotient_64(masm, division, quotient, n, magnitude);
    else
        unsigned_quotient_32(masm, quotient, n, magnitude);
    if (division->wants_remainder) {
        apply(masm, division, MOP_I32_MUL, REG_TMP1, tmp1, operand_imm((int64_t)magnitude));
        apply(masm, division, MOP_I32_SUB, division->dst, division->dividend, tmp1);
    }
}

static void divide_by_power_of_two(struct masm *masm, const struct division *division, struct operand n,
                                   uint64_t magnitude)
{
    unsigned width = width_of(division->type), shift = (unsigned)__builtin_ctzll(magnitude);
    reg dst = division->dst;
    if (!division->is_signed || shift == 0) {
        if (division->wants_remainder)
            apply(masm, division, MOP_I32_AND, dst, n, operand_imm((int64_t)(magnitude - 1)));
        else
            apply(masm, division, MOP_I32_SHR_U, dst, n, operand_imm(shift));
        return;
    }
    /* Adding magnitude - 1 to a negative dividend makes the shift round towards zero. */
    apply(masm, division, MOP_I32_SHR_S, REG_TMP1, n, operand_imm(shift == 1 ? 0 : width - 1));
    apply(masm, division, MOP_I32_SHR_U, REG_TMP1, tmp1, operand_imm(width - shift));
    apply(masm, division, MOP_I32_ADD, REG_TMP1, tmp1, n);
    if (division->wants_remainder) {
        apply(masm, division, MOP_I32_AND, REG_TMP1, tmp1, operand_imm((int64_t)(0 - magnitude)));
        apply(masm, division, MOP_I32_SUB, dst, n, tmp1);
    } else {
        apply(masm, division, MOP_I32_SHR_S, dst, tmp1, operand_imm(shift));
    }
}

void masm_divide_by_constant(struct masm *masm, const struct division *division)
{
    enum machine_type type = division->type;
    int64_t divisor = division->divisor.immediate;
    bool is_negative = division->is_signed && divisor < 0;
    uint64_t magnitude = is_negative ? 0 - (uint64_t)divisor : (uint64_t)divisor;
    if (!is_wide(type))
        magnitude = (uint32_t)magnitude;

    struct operand n = operand_reg(operand_in_reg(masm, type, division->dividend, REG_TMP0));
    struct place first_access = masm->latest_access;
    if (divisor == 0) {
        masm_jump(masm, division->if_zero);
        return;
    }
    if (division->if_overflow.id) {
        struct operand least = operand_imm(is_wide(type) ? INT64_MIN : INT32_MIN);
        masm_branch(masm, comparison_of(type, COND_EQ, n, least), division->if_overflow);
    }
    if (is_power_of_two(magnitude))
        divide_by_power_of_two(masm, division, n, magnitude);
    else
        divide_by_reciprocal(masm, division, n, magnitude);
    if (is_negative && !division->wants_remainder)
        apply(masm, division, MOP_I32_SUB, division->dst, operand_imm(0), operand_reg(division->dst));
    masm->latest_access = first_access;
}
