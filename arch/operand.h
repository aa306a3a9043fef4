/* The things that instructions work on: labels, addresses, operands and comparisons. */
#pragma once

#include "arch/machine_ops.h"
#include "arch/target.h"

/* A place in the code. A zeroed label stands for none. */
typedef struct {
    uint32_t id;
} label;

/* base + (index << shift) + offset, in 64 bits. Either register may be NO_REG. `shift` is at most 3. */
struct address {
    reg base, index;
    uint8_t shift;
    int32_t offset;
};

static inline struct address address_at(reg base, int32_t offset)
{
    return (struct address){base, NO_REG, 0, offset};
}

static inline struct address address_indexed(reg base, reg index, unsigned shift, int32_t offset)
{
    return (struct address){base, index, (uint8_t)shift, offset};
}

/* For addresses in the low 2 GiB. */
static inline struct address address_absolute(uint32_t address)
{
    return address_at(NO_REG, (int32_t)address);
}

static inline struct address address_plus(struct address address, int32_t offset)
{
    address.offset += offset;
    return address;
}

enum operand_kind { OPERAND_NONE, OPERAND_REG, OPERAND_IMMEDIATE, OPERAND_MEMORY, OPERAND_V128 };

struct operand {
    enum operand_kind kind;
    reg reg;
    union {
        int64_t immediate; /* For a float, its bits. A 32-bit operation ignores the upper half. */
        struct address address;
        const uint8_t *v128; /* 16 bytes, read at once. */
    };
};

/* These give every member a value. Left to zero the rest, GCC builds the struct in memory, and reading it stalls. */

static inline struct operand operand_reg(reg r)
{
    return (struct operand){OPERAND_REG, r, .immediate = 0};
}

static inline struct operand operand_imm(int64_t immediate)
{
    return (struct operand){OPERAND_IMMEDIATE, 0, .immediate = immediate};
}

static inline struct operand operand_mem(struct address address)
{
    return (struct operand){OPERAND_MEMORY, 0, .address = address};
}

static inline struct operand operand_v128(const uint8_t *bytes)
{
    return (struct operand){OPERAND_V128, 0, .v128 = bytes};
}

static inline bool operand_is_reg(struct operand operand, reg r)
{
    return operand.kind == OPERAND_REG && operand.reg == r;
}

/* Whether the operand's value depends on `r`. */
static inline bool operand_uses(struct operand operand, reg r)
{
    if (operand.kind == OPERAND_MEMORY)
        return operand.address.base == r || operand.address.index == r;
    return operand_is_reg(operand, r);
}

/* Each condition stands beside its opposite. */
enum condition {
    COND_EQ, /* These two serve floats as well. */
    COND_NE,
    COND_LT_S,
    COND_GE_S,
    COND_GT_S,
    COND_LE_S,
    COND_LT_U,
    COND_GE_U,
    COND_GT_U,
    COND_LE_U,
    COND_TEST_ZERO, /* (a & b) == 0 */
    COND_TEST_NONZERO,
    COND_FLOAT_LT, /* False if either is NaN. */
    COND_FLOAT_NOT_LT,
    COND_FLOAT_GT,
    COND_FLOAT_NOT_GT,
    COND_FLOAT_LE,
    COND_FLOAT_NOT_LE,
    COND_FLOAT_GE,
    COND_FLOAT_NOT_GE,
    CONDITION_COUNT
};

static inline enum condition condition_negate(enum condition condition)
{
    return (enum condition)(condition ^ 1);
}

/* The condition that holds for (b, a) when this one holds for (a, b). */
enum condition condition_swap(enum condition condition);

/* `type` is MT_I32, MT_I64, MT_F32 or MT_F64; or MT_U8 or MT_U16, to compare memory `a` with an immediate, unsigned. */
struct comparison {
    enum machine_type type;
    enum condition condition;
    struct operand a, b;
};

static inline struct comparison comparison_of(enum machine_type type, enum condition condition, struct operand a,
                                              struct operand b)
{
    return (struct comparison){type, condition, a, b};
}

static inline struct comparison comparison_negate(struct comparison comparison)
{
    comparison.condition = condition_negate(comparison.condition);
    return comparison;
}

/* Whether `op` is a scalar comparison, and which. The EQZ operations give COND_EQ: compare their input with 0. */
bool machine_op_condition(enum machine_op op, enum condition *condition);
