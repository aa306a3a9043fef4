/* A 128-bit operation taken apart: what it does, and to which lanes. Targets lower each family once for all shapes. */
#pragma once

#include "arch/operand.h"

enum vector_family {
    VECTOR_NOT,
    VECTOR_AND,
    VECTOR_ANDNOT,
    VECTOR_OR,
    VECTOR_XOR,
    VECTOR_BITSELECT,

    VECTOR_SPLAT,
    VECTOR_EXTRACT,
    VECTOR_REPLACE,
    VECTOR_SHUFFLE,
    VECTOR_SWIZZLE,
    VECTOR_RELAXED_SWIZZLE,
    VECTOR_ANY_TRUE,
    VECTOR_ALL_TRUE,
    VECTOR_BITMASK,

    VECTOR_EQ,
    VECTOR_NE,
    VECTOR_LT_S,
    VECTOR_LT_U,
    VECTOR_GT_S,
    VECTOR_GT_U,
    VECTOR_LE_S,
    VECTOR_LE_U,
    VECTOR_GE_S,
    VECTOR_GE_U,
    VECTOR_ABS,
    VECTOR_NEG,
    VECTOR_POPCNT,
    VECTOR_SHL,
    VECTOR_SHR_S,
    VECTOR_SHR_U,
    VECTOR_ADD,
    VECTOR_SUB,
    VECTOR_MUL,
    VECTOR_MIN_S,
    VECTOR_MIN_U,
    VECTOR_MAX_S,
    VECTOR_MAX_U,
    VECTOR_ADD_SAT_S,
    VECTOR_ADD_SAT_U,
    VECTOR_SUB_SAT_S,
    VECTOR_SUB_SAT_U,
    VECTOR_AVGR_U,
    VECTOR_Q15MULR,
    VECTOR_RELAXED_Q15MULR,
    VECTOR_NARROW_S,
    VECTOR_NARROW_U,
    VECTOR_EXTEND,
    VECTOR_EXTMUL,
    VECTOR_EXTADD_PAIRWISE,
    VECTOR_DOT,
    VECTOR_RELAXED_DOT,
    VECTOR_RELAXED_DOT_ADD,

    VECTOR_FLOAT_EQ,
    VECTOR_FLOAT_NE,
    VECTOR_FLOAT_LT,
    VECTOR_FLOAT_GT,
    VECTOR_FLOAT_LE,
    VECTOR_FLOAT_GE,
    VECTOR_FLOAT_ABS,
    VECTOR_FLOAT_NEG,
    VECTOR_FLOAT_CEIL,
    VECTOR_FLOAT_FLOOR,
    VECTOR_FLOAT_TRUNC,
    VECTOR_FLOAT_NEAREST,
    VECTOR_FLOAT_SQRT,
    VECTOR_FLOAT_ADD,
    VECTOR_FLOAT_SUB,
    VECTOR_FLOAT_MUL,
    VECTOR_FLOAT_DIV,
    VECTOR_FLOAT_MIN,
    VECTOR_FLOAT_MAX,
    VECTOR_FLOAT_PMIN,
    VECTOR_FLOAT_PMAX,
    VECTOR_FLOAT_RELAXED_MIN,
    VECTOR_FLOAT_RELAXED_MAX,
    VECTOR_FLOAT_MADD,
    VECTOR_FLOAT_NMADD,
    VECTOR_FLOAT_TO_I32_S,
    VECTOR_FLOAT_TO_I32_U,
    VECTOR_FLOAT_FROM_I32_S,
    VECTOR_FLOAT_FROM_I32_U,
    VECTOR_FLOAT_DEMOTE,
    VECTOR_FLOAT_PROMOTE,
    VECTOR_FAMILY_COUNT
};

struct vector_op {
    uint8_t family;    /* An enum vector_family. */
    uint8_t lane_size; /* In bytes, of the result; for a conversion, of the float. */
    bool is_signed;    /* For the families whose names do not say. */
    bool is_high;      /* It widens the upper half of its inputs. */
};

struct vector_op vector_op_of(enum machine_op op);

/* A constant with `bits` in every lane. The bytes last to the end of the enclosing block. */
#define OPERAND_SPLAT(lane_size, bits) operand_splat((uint8_t[16]){0}, lane_size, bits)

static inline struct operand operand_splat(uint8_t *bytes, unsigned lane_size, uint64_t bits)
{
    for (unsigned i = 0; i < 16; i++)
        bytes[i] = (uint8_t)(bits >> 8 * (i % lane_size));
    return operand_v128(bytes);
}

/* 0 for lanes of one byte, up to 3. */
static inline unsigned lane_order(unsigned lane_size)
{
    return (unsigned)__builtin_ctz(lane_size);
}
