#include "arch/vector_op.h"

#define AS(name, family, ...) [MOP_##name - MOP_FIRST_VECTOR] = {VECTOR_##family, __VA_ARGS__},
#define SAME(shape, size, name) AS(shape##_##name, name, .lane_size = size)
#define FLOAT(shape, size, name) AS(shape##_##name, FLOAT_##name, .lane_size = size)
#define BOTH_SIGNS(name, family, ...) \
    AS(name##_S, family, .is_signed = true, __VA_ARGS__) AS(name##_U, family, __VA_ARGS__)

/* clang-format off */
#define ANY_LANES(shape, size)                                                                                     \
    SAME(shape, size, SPLAT) AS(shape##_REPLACE_LANE, REPLACE, .lane_size = size)

#define INTEGER_LANES(shape, size)                                                                                 \
    ANY_LANES(shape, size)                                                                                         \
    SAME(shape, size, EQ) SAME(shape, size, NE) SAME(shape, size, LT_S) SAME(shape, size, GT_S)                    \
    SAME(shape, size, LE_S) SAME(shape, size, GE_S) SAME(shape, size, ABS) SAME(shape, size, NEG)                  \
    SAME(shape, size, SHL) SAME(shape, size, SHR_S) SAME(shape, size, SHR_U) SAME(shape, size, ADD)                \
    SAME(shape, size, SUB) SAME(shape, size, ALL_TRUE) SAME(shape, size, BITMASK)                                  \
    AS(shape##_RELAXED_LANESELECT, BITSELECT, .lane_size = 1)

#define UP_TO_32_BITS(shape, size)                                                                                 \
    SAME(shape, size, LT_U) SAME(shape, size, GT_U) SAME(shape, size, LE_U) SAME(shape, size, GE_U)                \
    SAME(shape, size, MIN_S) SAME(shape, size, MIN_U) SAME(shape, size, MAX_S) SAME(shape, size, MAX_U)

#define UP_TO_16_BITS(shape, size, wider)                                                                          \
    SAME(shape, size, ADD_SAT_S) SAME(shape, size, ADD_SAT_U) SAME(shape, size, SUB_SAT_S)                         \
    SAME(shape, size, SUB_SAT_U) SAME(shape, size, AVGR_U)                                                         \
    BOTH_SIGNS(shape##_EXTRACT_LANE, EXTRACT, .lane_size = size)                                                   \
    AS(shape##_NARROW_##wider##_S, NARROW_S, .lane_size = size)                                                    \
    AS(shape##_NARROW_##wider##_U, NARROW_U, .lane_size = size)

#define FROM_16_BITS(shape, size, narrower)                                                                        \
    SAME(shape, size, MUL)                                                                                         \
    BOTH_SIGNS(shape##_EXTEND_LOW_##narrower, EXTEND, .lane_size = size)                                           \
    BOTH_SIGNS(shape##_EXTEND_HIGH_##narrower, EXTEND, .lane_size = size, .is_high = true)                         \
    BOTH_SIGNS(shape##_EXTMUL_LOW_##narrower, EXTMUL, .lane_size = size)                                           \
    BOTH_SIGNS(shape##_EXTMUL_HIGH_##narrower, EXTMUL, .lane_size = size, .is_high = true)

#define FLOAT_LANES(shape, size)                                                                                   \
    ANY_LANES(shape, size)                                                                                         \
    FLOAT(shape, size, EQ) FLOAT(shape, size, NE) FLOAT(shape, size, LT) FLOAT(shape, size, GT)                    \
    FLOAT(shape, size, LE) FLOAT(shape, size, GE) FLOAT(shape, size, ABS) FLOAT(shape, size, NEG)                  \
    FLOAT(shape, size, CEIL) FLOAT(shape, size, FLOOR) FLOAT(shape, size, TRUNC) FLOAT(shape, size, NEAREST)       \
    FLOAT(shape, size, SQRT) FLOAT(shape, size, ADD) FLOAT(shape, size, SUB) FLOAT(shape, size, MUL)               \
    FLOAT(shape, size, DIV) FLOAT(shape, size, MIN) FLOAT(shape, size, MAX) FLOAT(shape, size, PMIN)               \
    FLOAT(shape, size, PMAX) FLOAT(shape, size, RELAXED_MIN) FLOAT(shape, size, RELAXED_MAX)                       \
    AS(shape##_EXTRACT_LANE, EXTRACT, .lane_size = size)                                                           \
    AS(shape##_RELAXED_MADD, FLOAT_MADD, .lane_size = size)                                                        \
    AS(shape##_RELAXED_NMADD, FLOAT_NMADD, .lane_size = size)

/* A relaxed operation with no family of its own gives what its strict counterpart does. */
static const struct vector_op vector_ops[MACHINE_OP_COUNT - MOP_FIRST_VECTOR] = {
    SAME(V128, 1, NOT) SAME(V128, 1, AND) SAME(V128, 1, ANDNOT) SAME(V128, 1, OR) SAME(V128, 1, XOR)
    SAME(V128, 1, BITSELECT) SAME(V128, 1, ANY_TRUE)

    INTEGER_LANES(I8X16, 1) UP_TO_32_BITS(I8X16, 1) UP_TO_16_BITS(I8X16, 1, I16X8)
    SAME(I8X16, 1, SHUFFLE) SAME(I8X16, 1, SWIZZLE) SAME(I8X16, 1, RELAXED_SWIZZLE) SAME(I8X16, 1, POPCNT)

    INTEGER_LANES(I16X8, 2) UP_TO_32_BITS(I16X8, 2) UP_TO_16_BITS(I16X8, 2, I32X4) FROM_16_BITS(I16X8, 2, I8X16)
    BOTH_SIGNS(I16X8_EXTADD_PAIRWISE_I8X16, EXTADD_PAIRWISE, .lane_size = 2)
    AS(I16X8_Q15MULR_SAT_S, Q15MULR, .lane_size = 2)
    AS(I16X8_RELAXED_Q15MULR_S, RELAXED_Q15MULR, .lane_size = 2)
    AS(I16X8_RELAXED_DOT_I8X16_I7X16_S, RELAXED_DOT, .lane_size = 2)

    INTEGER_LANES(I32X4, 4) UP_TO_32_BITS(I32X4, 4) FROM_16_BITS(I32X4, 4, I16X8)
    BOTH_SIGNS(I32X4_EXTADD_PAIRWISE_I16X8, EXTADD_PAIRWISE, .lane_size = 4)
    AS(I32X4_EXTRACT_LANE, EXTRACT, .lane_size = 4)
    AS(I32X4_DOT_I16X8_S, DOT, .lane_size = 4)
    AS(I32X4_RELAXED_DOT_I8X16_I7X16_ADD_S, RELAXED_DOT_ADD, .lane_size = 4)

    INTEGER_LANES(I64X2, 8) FROM_16_BITS(I64X2, 8, I32X4)
    AS(I64X2_EXTRACT_LANE, EXTRACT, .lane_size = 8)

    FLOAT_LANES(F32X4, 4)
    AS(I32X4_TRUNC_SAT_F32X4_S, FLOAT_TO_I32_S, .lane_size = 4)
    AS(I32X4_TRUNC_SAT_F32X4_U, FLOAT_TO_I32_U, .lane_size = 4)
    AS(I32X4_RELAXED_TRUNC_F32X4_S, FLOAT_TO_I32_S, .lane_size = 4)
    AS(I32X4_RELAXED_TRUNC_F32X4_U, FLOAT_TO_I32_U, .lane_size = 4)
    AS(F32X4_CONVERT_I32X4_S, FLOAT_FROM_I32_S, .lane_size = 4)
    AS(F32X4_CONVERT_I32X4_U, FLOAT_FROM_I32_U, .lane_size = 4)
    AS(F32X4_DEMOTE_F64X2_ZERO, FLOAT_DEMOTE, .lane_size = 4)

    FLOAT_LANES(F64X2, 8)
    AS(I32X4_TRUNC_SAT_F64X2_S_ZERO, FLOAT_TO_I32_S, .lane_size = 8)
    AS(I32X4_TRUNC_SAT_F64X2_U_ZERO, FLOAT_TO_I32_U, .lane_size = 8)
    AS(I32X4_RELAXED_TRUNC_F64X2_S_ZERO, FLOAT_TO_I32_S, .lane_size = 8)
    AS(I32X4_RELAXED_TRUNC_F64X2_U_ZERO, FLOAT_TO_I32_U, .lane_size = 8)
    AS(F64X2_CONVERT_LOW_I32X4_S, FLOAT_FROM_I32_S, .lane_size = 8)
    AS(F64X2_CONVERT_LOW_I32X4_U, FLOAT_FROM_I32_U, .lane_size = 8)
    AS(F64X2_PROMOTE_LOW_F32X4, FLOAT_PROMOTE, .lane_size = 8)
};
/* clang-format on */

struct vector_op vector_op_of(enum machine_op op)
{
    assert(op >= MOP_FIRST_VECTOR && vector_ops[op - MOP_FIRST_VECTOR].lane_size != 0);
    return vector_ops[op - MOP_FIRST_VECTOR];
}
