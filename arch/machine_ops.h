/* Every pure numeric operation, named as its WebAssembly instruction is and with the same meaning. */
#pragma once

#include "base/common.h"

/* What a register holds. After MT_V128 come forms that only memory has: they say how a load widens or a store cuts. */
enum machine_type {
    MT_NONE,
    MT_I32, /* Always zero-extended in its register. References are of this type too. */
    MT_I64,
    MT_F32,
    MT_F64,
    MT_V128,
    MT_U8,
    MT_U16,
    MT_S8, /* To an i32. */
    MT_S16,
    MT_S8_TO_I64,
    MT_S16_TO_I64,
    MT_S32_TO_I64,
    MT_V128_8X8_S, /* From here on, loads only: v128.load8x8_s and its kin. */
    MT_V128_8X8_U,
    MT_V128_16X4_S,
    MT_V128_16X4_U,
    MT_V128_32X2_S,
    MT_V128_32X2_U,
    MT_V128_8_SPLAT,
    MT_V128_16_SPLAT,
    MT_V128_32_SPLAT,
    MT_V128_64_SPLAT,
    MT_V128_32_ZERO,
    MT_V128_64_ZERO,
    MACHINE_TYPE_COUNT
};

enum machine_trap {
    MACHINE_TRAP_ZERO,     /* "integer divide by zero" */
    MACHINE_TRAP_OVERFLOW, /* "integer overflow" */
    MACHINE_TRAP_NAN,      /* "invalid conversion to integer" */
    MACHINE_TRAP_COUNT
};

enum machine_op_flag {
    MOP_TRAPS_ZERO = 1 << MACHINE_TRAP_ZERO,
    MOP_TRAPS_OVERFLOW = 1 << MACHINE_TRAP_OVERFLOW,
    MOP_TRAPS_NAN = 1 << MACHINE_TRAP_NAN,
    MOP_TRAPS = MOP_TRAPS_ZERO | MOP_TRAPS_OVERFLOW | MOP_TRAPS_NAN,
    MOP_COMMUTES = 1 << 3,
    MOP_HAS_LANE = 1 << 4,
    MOP_HAS_SHUFFLE = 1 << 5,
};

/* Columns: name, result, three inputs, flags. */
#define SCALAR_MACHINE_OPS(X)                                                    \
    X(I32_EQZ, I32, I32, NONE, NONE, 0)                                          \
    X(I32_EQ, I32, I32, I32, NONE, MOP_COMMUTES)                                 \
    X(I32_NE, I32, I32, I32, NONE, MOP_COMMUTES)                                 \
    X(I32_LT_S, I32, I32, I32, NONE, 0)                                          \
    X(I32_LT_U, I32, I32, I32, NONE, 0)                                          \
    X(I32_GT_S, I32, I32, I32, NONE, 0)                                          \
    X(I32_GT_U, I32, I32, I32, NONE, 0)                                          \
    X(I32_LE_S, I32, I32, I32, NONE, 0)                                          \
    X(I32_LE_U, I32, I32, I32, NONE, 0)                                          \
    X(I32_GE_S, I32, I32, I32, NONE, 0)                                          \
    X(I32_GE_U, I32, I32, I32, NONE, 0)                                          \
    X(I64_EQZ, I32, I64, NONE, NONE, 0)                                          \
    X(I64_EQ, I32, I64, I64, NONE, MOP_COMMUTES)                                 \
    X(I64_NE, I32, I64, I64, NONE, MOP_COMMUTES)                                 \
    X(I64_LT_S, I32, I64, I64, NONE, 0)                                          \
    X(I64_LT_U, I32, I64, I64, NONE, 0)                                          \
    X(I64_GT_S, I32, I64, I64, NONE, 0)                                          \
    X(I64_GT_U, I32, I64, I64, NONE, 0)                                          \
    X(I64_LE_S, I32, I64, I64, NONE, 0)                                          \
    X(I64_LE_U, I32, I64, I64, NONE, 0)                                          \
    X(I64_GE_S, I32, I64, I64, NONE, 0)                                          \
    X(I64_GE_U, I32, I64, I64, NONE, 0)                                          \
    X(F32_EQ, I32, F32, F32, NONE, MOP_COMMUTES)                                 \
    X(F32_NE, I32, F32, F32, NONE, MOP_COMMUTES)                                 \
    X(F32_LT, I32, F32, F32, NONE, 0)                                            \
    X(F32_GT, I32, F32, F32, NONE, 0)                                            \
    X(F32_LE, I32, F32, F32, NONE, 0)                                            \
    X(F32_GE, I32, F32, F32, NONE, 0)                                            \
    X(F64_EQ, I32, F64, F64, NONE, MOP_COMMUTES)                                 \
    X(F64_NE, I32, F64, F64, NONE, MOP_COMMUTES)                                 \
    X(F64_LT, I32, F64, F64, NONE, 0)                                            \
    X(F64_GT, I32, F64, F64, NONE, 0)                                            \
    X(F64_LE, I32, F64, F64, NONE, 0)                                            \
    X(F64_GE, I32, F64, F64, NONE, 0)                                            \
    X(I32_CLZ, I32, I32, NONE, NONE, 0)                                          \
    X(I32_CTZ, I32, I32, NONE, NONE, 0)                                          \
    X(I32_POPCNT, I32, I32, NONE, NONE, 0)                                       \
    X(I32_ADD, I32, I32, I32, NONE, MOP_COMMUTES)                                \
    X(I32_SUB, I32, I32, I32, NONE, 0)                                           \
    X(I32_MUL, I32, I32, I32, NONE, MOP_COMMUTES)                                \
    X(I32_DIV_S, I32, I32, I32, NONE, MOP_TRAPS_ZERO | MOP_TRAPS_OVERFLOW)       \
    X(I32_DIV_U, I32, I32, I32, NONE, MOP_TRAPS_ZERO)                            \
    X(I32_REM_S, I32, I32, I32, NONE, MOP_TRAPS_ZERO)                            \
    X(I32_REM_U, I32, I32, I32, NONE, MOP_TRAPS_ZERO)                            \
    X(I32_AND, I32, I32, I32, NONE, MOP_COMMUTES)                                \
    X(I32_OR, I32, I32, I32, NONE, MOP_COMMUTES)                                 \
    X(I32_XOR, I32, I32, I32, NONE, MOP_COMMUTES)                                \
    X(I32_SHL, I32, I32, I32, NONE, 0)                                           \
    X(I32_SHR_S, I32, I32, I32, NONE, 0)                                         \
    X(I32_SHR_U, I32, I32, I32, NONE, 0)                                         \
    X(I32_ROTL, I32, I32, I32, NONE, 0)                                          \
    X(I32_ROTR, I32, I32, I32, NONE, 0)                                          \
    X(I64_CLZ, I64, I64, NONE, NONE, 0)                                          \
    X(I64_CTZ, I64, I64, NONE, NONE, 0)                                          \
    X(I64_POPCNT, I64, I64, NONE, NONE, 0)                                       \
    X(I64_ADD, I64, I64, I64, NONE, MOP_COMMUTES)                                \
    X(I64_SUB, I64, I64, I64, NONE, 0)                                           \
    X(I64_MUL, I64, I64, I64, NONE, MOP_COMMUTES)                                \
    X(I64_DIV_S, I64, I64, I64, NONE, MOP_TRAPS_ZERO | MOP_TRAPS_OVERFLOW)       \
    X(I64_DIV_U, I64, I64, I64, NONE, MOP_TRAPS_ZERO)                            \
    X(I64_REM_S, I64, I64, I64, NONE, MOP_TRAPS_ZERO)                            \
    X(I64_REM_U, I64, I64, I64, NONE, MOP_TRAPS_ZERO)                            \
    X(I64_AND, I64, I64, I64, NONE, MOP_COMMUTES)                                \
    X(I64_OR, I64, I64, I64, NONE, MOP_COMMUTES)                                 \
    X(I64_XOR, I64, I64, I64, NONE, MOP_COMMUTES)                                \
    X(I64_SHL, I64, I64, I64, NONE, 0)                                           \
    X(I64_SHR_S, I64, I64, I64, NONE, 0)                                         \
    X(I64_SHR_U, I64, I64, I64, NONE, 0)                                         \
    X(I64_ROTL, I64, I64, I64, NONE, 0)                                          \
    X(I64_ROTR, I64, I64, I64, NONE, 0)                                          \
    X(F32_ABS, F32, F32, NONE, NONE, 0)                                          \
    X(F32_NEG, F32, F32, NONE, NONE, 0)                                          \
    X(F32_CEIL, F32, F32, NONE, NONE, 0)                                         \
    X(F32_FLOOR, F32, F32, NONE, NONE, 0)                                        \
    X(F32_TRUNC, F32, F32, NONE, NONE, 0)                                        \
    X(F32_NEAREST, F32, F32, NONE, NONE, 0)                                      \
    X(F32_SQRT, F32, F32, NONE, NONE, 0)                                         \
    X(F32_ADD, F32, F32, F32, NONE, MOP_COMMUTES)                                \
    X(F32_SUB, F32, F32, F32, NONE, 0)                                           \
    X(F32_MUL, F32, F32, F32, NONE, MOP_COMMUTES)                                \
    X(F32_DIV, F32, F32, F32, NONE, 0)                                           \
    X(F32_MIN, F32, F32, F32, NONE, MOP_COMMUTES)                                \
    X(F32_MAX, F32, F32, F32, NONE, MOP_COMMUTES)                                \
    X(F32_COPYSIGN, F32, F32, F32, NONE, 0)                                      \
    X(F64_ABS, F64, F64, NONE, NONE, 0)                                          \
    X(F64_NEG, F64, F64, NONE, NONE, 0)                                          \
    X(F64_CEIL, F64, F64, NONE, NONE, 0)                                         \
    X(F64_FLOOR, F64, F64, NONE, NONE, 0)                                        \
    X(F64_TRUNC, F64, F64, NONE, NONE, 0)                                        \
    X(F64_NEAREST, F64, F64, NONE, NONE, 0)                                      \
    X(F64_SQRT, F64, F64, NONE, NONE, 0)                                         \
    X(F64_ADD, F64, F64, F64, NONE, MOP_COMMUTES)                                \
    X(F64_SUB, F64, F64, F64, NONE, 0)                                           \
    X(F64_MUL, F64, F64, F64, NONE, MOP_COMMUTES)                                \
    X(F64_DIV, F64, F64, F64, NONE, 0)                                           \
    X(F64_MIN, F64, F64, F64, NONE, MOP_COMMUTES)                                \
    X(F64_MAX, F64, F64, F64, NONE, MOP_COMMUTES)                                \
    X(F64_COPYSIGN, F64, F64, F64, NONE, 0)                                      \
    X(I32_WRAP_I64, I32, I64, NONE, NONE, 0)                                     \
    X(I64_EXTEND_I32_S, I64, I32, NONE, NONE, 0)                                 \
    X(I64_EXTEND_I32_U, I64, I32, NONE, NONE, 0)                                 \
    X(I32_EXTEND8_S, I32, I32, NONE, NONE, 0)                                    \
    X(I32_EXTEND16_S, I32, I32, NONE, NONE, 0)                                   \
    X(I64_EXTEND8_S, I64, I64, NONE, NONE, 0)                                    \
    X(I64_EXTEND16_S, I64, I64, NONE, NONE, 0)                                   \
    X(I64_EXTEND32_S, I64, I64, NONE, NONE, 0)                                   \
    X(I32_TRUNC_F32_S, I32, F32, NONE, NONE, MOP_TRAPS_NAN | MOP_TRAPS_OVERFLOW) \
    X(I32_TRUNC_F32_U, I32, F32, NONE, NONE, MOP_TRAPS_NAN | MOP_TRAPS_OVERFLOW) \
    X(I32_TRUNC_F64_S, I32, F64, NONE, NONE, MOP_TRAPS_NAN | MOP_TRAPS_OVERFLOW) \
    X(I32_TRUNC_F64_U, I32, F64, NONE, NONE, MOP_TRAPS_NAN | MOP_TRAPS_OVERFLOW) \
    X(I64_TRUNC_F32_S, I64, F32, NONE, NONE, MOP_TRAPS_NAN | MOP_TRAPS_OVERFLOW) \
    X(I64_TRUNC_F32_U, I64, F32, NONE, NONE, MOP_TRAPS_NAN | MOP_TRAPS_OVERFLOW) \
    X(I64_TRUNC_F64_S, I64, F64, NONE, NONE, MOP_TRAPS_NAN | MOP_TRAPS_OVERFLOW) \
    X(I64_TRUNC_F64_U, I64, F64, NONE, NONE, MOP_TRAPS_NAN | MOP_TRAPS_OVERFLOW) \
    X(I32_TRUNC_SAT_F32_S, I32, F32, NONE, NONE, 0)                              \
    X(I32_TRUNC_SAT_F32_U, I32, F32, NONE, NONE, 0)                              \
    X(I32_TRUNC_SAT_F64_S, I32, F64, NONE, NONE, 0)                              \
    X(I32_TRUNC_SAT_F64_U, I32, F64, NONE, NONE, 0)                              \
    X(I64_TRUNC_SAT_F32_S, I64, F32, NONE, NONE, 0)                              \
    X(I64_TRUNC_SAT_F32_U, I64, F32, NONE, NONE, 0)                              \
    X(I64_TRUNC_SAT_F64_S, I64, F64, NONE, NONE, 0)                              \
    X(I64_TRUNC_SAT_F64_U, I64, F64, NONE, NONE, 0)                              \
    X(F32_CONVERT_I32_S, F32, I32, NONE, NONE, 0)                                \
    X(F32_CONVERT_I32_U, F32, I32, NONE, NONE, 0)                                \
    X(F32_CONVERT_I64_S, F32, I64, NONE, NONE, 0)                                \
    X(F32_CONVERT_I64_U, F32, I64, NONE, NONE, 0)                                \
    X(F64_CONVERT_I32_S, F64, I32, NONE, NONE, 0)                                \
    X(F64_CONVERT_I32_U, F64, I32, NONE, NONE, 0)                                \
    X(F64_CONVERT_I64_S, F64, I64, NONE, NONE, 0)                                \
    X(F64_CONVERT_I64_U, F64, I64, NONE, NONE, 0)                                \
    X(F32_DEMOTE_F64, F32, F64, NONE, NONE, 0)                                   \
    X(F64_PROMOTE_F32, F64, F32, NONE, NONE, 0)                                  \
    X(I32_REINTERPRET_F32, I32, F32, NONE, NONE, 0)                              \
    X(I64_REINTERPRET_F64, I64, F64, NONE, NONE, 0)                              \
    X(F32_REINTERPRET_I32, F32, I32, NONE, NONE, 0)                              \
    X(F64_REINTERPRET_I64, F64, I64, NONE, NONE, 0)

#define VECTOR_MACHINE_OPS(X)                                          \
    X(V128_NOT, V128, V128, NONE, NONE, 0)                             \
    X(V128_AND, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(V128_ANDNOT, V128, V128, V128, NONE, 0)                          \
    X(V128_OR, V128, V128, V128, NONE, MOP_COMMUTES)                   \
    X(V128_XOR, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(V128_BITSELECT, V128, V128, V128, V128, 0)                       \
    X(V128_ANY_TRUE, I32, V128, NONE, NONE, 0)                         \
    X(I8X16_SHUFFLE, V128, V128, V128, NONE, MOP_HAS_SHUFFLE)          \
    X(I8X16_SWIZZLE, V128, V128, V128, NONE, 0)                        \
    X(I8X16_SPLAT, V128, I32, NONE, NONE, 0)                           \
    X(I8X16_EXTRACT_LANE_S, I32, V128, NONE, NONE, MOP_HAS_LANE)       \
    X(I8X16_EXTRACT_LANE_U, I32, V128, NONE, NONE, MOP_HAS_LANE)       \
    X(I8X16_REPLACE_LANE, V128, V128, I32, NONE, MOP_HAS_LANE)         \
    X(I8X16_EQ, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(I8X16_NE, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(I8X16_LT_S, V128, V128, V128, NONE, 0)                           \
    X(I8X16_LT_U, V128, V128, V128, NONE, 0)                           \
    X(I8X16_GT_S, V128, V128, V128, NONE, 0)                           \
    X(I8X16_GT_U, V128, V128, V128, NONE, 0)                           \
    X(I8X16_LE_S, V128, V128, V128, NONE, 0)                           \
    X(I8X16_LE_U, V128, V128, V128, NONE, 0)                           \
    X(I8X16_GE_S, V128, V128, V128, NONE, 0)                           \
    X(I8X16_GE_U, V128, V128, V128, NONE, 0)                           \
    X(I8X16_ABS, V128, V128, NONE, NONE, 0)                            \
    X(I8X16_NEG, V128, V128, NONE, NONE, 0)                            \
    X(I8X16_POPCNT, V128, V128, NONE, NONE, 0)                         \
    X(I8X16_ALL_TRUE, I32, V128, NONE, NONE, 0)                        \
    X(I8X16_BITMASK, I32, V128, NONE, NONE, 0)                         \
    X(I8X16_SHL, V128, V128, I32, NONE, 0)                             \
    X(I8X16_SHR_S, V128, V128, I32, NONE, 0)                           \
    X(I8X16_SHR_U, V128, V128, I32, NONE, 0)                           \
    X(I8X16_ADD, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(I8X16_SUB, V128, V128, V128, NONE, 0)                            \
    X(I8X16_MIN_S, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I8X16_MIN_U, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I8X16_MAX_S, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I8X16_MAX_U, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I8X16_ADD_SAT_S, V128, V128, V128, NONE, MOP_COMMUTES)           \
    X(I8X16_ADD_SAT_U, V128, V128, V128, NONE, MOP_COMMUTES)           \
    X(I8X16_SUB_SAT_S, V128, V128, V128, NONE, 0)                      \
    X(I8X16_SUB_SAT_U, V128, V128, V128, NONE, 0)                      \
    X(I8X16_AVGR_U, V128, V128, V128, NONE, MOP_COMMUTES)              \
    X(I8X16_NARROW_I16X8_S, V128, V128, V128, NONE, 0)                 \
    X(I8X16_NARROW_I16X8_U, V128, V128, V128, NONE, 0)                 \
    X(I16X8_SPLAT, V128, I32, NONE, NONE, 0)                           \
    X(I16X8_EXTRACT_LANE_S, I32, V128, NONE, NONE, MOP_HAS_LANE)       \
    X(I16X8_EXTRACT_LANE_U, I32, V128, NONE, NONE, MOP_HAS_LANE)       \
    X(I16X8_REPLACE_LANE, V128, V128, I32, NONE, MOP_HAS_LANE)         \
    X(I16X8_EQ, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(I16X8_NE, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(I16X8_LT_S, V128, V128, V128, NONE, 0)                           \
    X(I16X8_LT_U, V128, V128, V128, NONE, 0)                           \
    X(I16X8_GT_S, V128, V128, V128, NONE, 0)                           \
    X(I16X8_GT_U, V128, V128, V128, NONE, 0)                           \
    X(I16X8_LE_S, V128, V128, V128, NONE, 0)                           \
    X(I16X8_LE_U, V128, V128, V128, NONE, 0)                           \
    X(I16X8_GE_S, V128, V128, V128, NONE, 0)                           \
    X(I16X8_GE_U, V128, V128, V128, NONE, 0)                           \
    X(I16X8_ABS, V128, V128, NONE, NONE, 0)                            \
    X(I16X8_NEG, V128, V128, NONE, NONE, 0)                            \
    X(I16X8_ALL_TRUE, I32, V128, NONE, NONE, 0)                        \
    X(I16X8_BITMASK, I32, V128, NONE, NONE, 0)                         \
    X(I16X8_SHL, V128, V128, I32, NONE, 0)                             \
    X(I16X8_SHR_S, V128, V128, I32, NONE, 0)                           \
    X(I16X8_SHR_U, V128, V128, I32, NONE, 0)                           \
    X(I16X8_ADD, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(I16X8_SUB, V128, V128, V128, NONE, 0)                            \
    X(I16X8_MUL, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(I16X8_MIN_S, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I16X8_MIN_U, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I16X8_MAX_S, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I16X8_MAX_U, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I16X8_ADD_SAT_S, V128, V128, V128, NONE, MOP_COMMUTES)           \
    X(I16X8_ADD_SAT_U, V128, V128, V128, NONE, MOP_COMMUTES)           \
    X(I16X8_SUB_SAT_S, V128, V128, V128, NONE, 0)                      \
    X(I16X8_SUB_SAT_U, V128, V128, V128, NONE, 0)                      \
    X(I16X8_AVGR_U, V128, V128, V128, NONE, MOP_COMMUTES)              \
    X(I16X8_NARROW_I32X4_S, V128, V128, V128, NONE, 0)                 \
    X(I16X8_NARROW_I32X4_U, V128, V128, V128, NONE, 0)                 \
    X(I16X8_EXTEND_LOW_I8X16_S, V128, V128, NONE, NONE, 0)             \
    X(I16X8_EXTEND_HIGH_I8X16_S, V128, V128, NONE, NONE, 0)            \
    X(I16X8_EXTEND_LOW_I8X16_U, V128, V128, NONE, NONE, 0)             \
    X(I16X8_EXTEND_HIGH_I8X16_U, V128, V128, NONE, NONE, 0)            \
    X(I16X8_EXTMUL_LOW_I8X16_S, V128, V128, V128, NONE, MOP_COMMUTES)  \
    X(I16X8_EXTMUL_HIGH_I8X16_S, V128, V128, V128, NONE, MOP_COMMUTES) \
    X(I16X8_EXTMUL_LOW_I8X16_U, V128, V128, V128, NONE, MOP_COMMUTES)  \
    X(I16X8_EXTMUL_HIGH_I8X16_U, V128, V128, V128, NONE, MOP_COMMUTES) \
    X(I16X8_EXTADD_PAIRWISE_I8X16_S, V128, V128, NONE, NONE, 0)        \
    X(I16X8_EXTADD_PAIRWISE_I8X16_U, V128, V128, NONE, NONE, 0)        \
    X(I16X8_Q15MULR_SAT_S, V128, V128, V128, NONE, MOP_COMMUTES)       \
    X(I32X4_SPLAT, V128, I32, NONE, NONE, 0)                           \
    X(I32X4_EXTRACT_LANE, I32, V128, NONE, NONE, MOP_HAS_LANE)         \
    X(I32X4_REPLACE_LANE, V128, V128, I32, NONE, MOP_HAS_LANE)         \
    X(I32X4_EQ, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(I32X4_NE, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(I32X4_LT_S, V128, V128, V128, NONE, 0)                           \
    X(I32X4_LT_U, V128, V128, V128, NONE, 0)                           \
    X(I32X4_GT_S, V128, V128, V128, NONE, 0)                           \
    X(I32X4_GT_U, V128, V128, V128, NONE, 0)                           \
    X(I32X4_LE_S, V128, V128, V128, NONE, 0)                           \
    X(I32X4_LE_U, V128, V128, V128, NONE, 0)                           \
    X(I32X4_GE_S, V128, V128, V128, NONE, 0)                           \
    X(I32X4_GE_U, V128, V128, V128, NONE, 0)                           \
    X(I32X4_ABS, V128, V128, NONE, NONE, 0)                            \
    X(I32X4_NEG, V128, V128, NONE, NONE, 0)                            \
    X(I32X4_ALL_TRUE, I32, V128, NONE, NONE, 0)                        \
    X(I32X4_BITMASK, I32, V128, NONE, NONE, 0)                         \
    X(I32X4_SHL, V128, V128, I32, NONE, 0)                             \
    X(I32X4_SHR_S, V128, V128, I32, NONE, 0)                           \
    X(I32X4_SHR_U, V128, V128, I32, NONE, 0)                           \
    X(I32X4_ADD, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(I32X4_SUB, V128, V128, V128, NONE, 0)                            \
    X(I32X4_MUL, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(I32X4_MIN_S, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I32X4_MIN_U, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I32X4_MAX_S, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I32X4_MAX_U, V128, V128, V128, NONE, MOP_COMMUTES)               \
    X(I32X4_EXTEND_LOW_I16X8_S, V128, V128, NONE, NONE, 0)             \
    X(I32X4_EXTEND_HIGH_I16X8_S, V128, V128, NONE, NONE, 0)            \
    X(I32X4_EXTEND_LOW_I16X8_U, V128, V128, NONE, NONE, 0)             \
    X(I32X4_EXTEND_HIGH_I16X8_U, V128, V128, NONE, NONE, 0)            \
    X(I32X4_EXTMUL_LOW_I16X8_S, V128, V128, V128, NONE, MOP_COMMUTES)  \
    X(I32X4_EXTMUL_HIGH_I16X8_S, V128, V128, V128, NONE, MOP_COMMUTES) \
    X(I32X4_EXTMUL_LOW_I16X8_U, V128, V128, V128, NONE, MOP_COMMUTES)  \
    X(I32X4_EXTMUL_HIGH_I16X8_U, V128, V128, V128, NONE, MOP_COMMUTES) \
    X(I32X4_EXTADD_PAIRWISE_I16X8_S, V128, V128, NONE, NONE, 0)        \
    X(I32X4_EXTADD_PAIRWISE_I16X8_U, V128, V128, NONE, NONE, 0)        \
    X(I32X4_DOT_I16X8_S, V128, V128, V128, NONE, MOP_COMMUTES)         \
    X(I64X2_SPLAT, V128, I64, NONE, NONE, 0)                           \
    X(I64X2_EXTRACT_LANE, I64, V128, NONE, NONE, MOP_HAS_LANE)         \
    X(I64X2_REPLACE_LANE, V128, V128, I64, NONE, MOP_HAS_LANE)         \
    X(I64X2_EQ, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(I64X2_NE, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(I64X2_LT_S, V128, V128, V128, NONE, 0)                           \
    X(I64X2_GT_S, V128, V128, V128, NONE, 0)                           \
    X(I64X2_LE_S, V128, V128, V128, NONE, 0)                           \
    X(I64X2_GE_S, V128, V128, V128, NONE, 0)                           \
    X(I64X2_ABS, V128, V128, NONE, NONE, 0)                            \
    X(I64X2_NEG, V128, V128, NONE, NONE, 0)                            \
    X(I64X2_ALL_TRUE, I32, V128, NONE, NONE, 0)                        \
    X(I64X2_BITMASK, I32, V128, NONE, NONE, 0)                         \
    X(I64X2_SHL, V128, V128, I32, NONE, 0)                             \
    X(I64X2_SHR_S, V128, V128, I32, NONE, 0)                           \
    X(I64X2_SHR_U, V128, V128, I32, NONE, 0)                           \
    X(I64X2_ADD, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(I64X2_SUB, V128, V128, V128, NONE, 0)                            \
    X(I64X2_MUL, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(I64X2_EXTEND_LOW_I32X4_S, V128, V128, NONE, NONE, 0)             \
    X(I64X2_EXTEND_HIGH_I32X4_S, V128, V128, NONE, NONE, 0)            \
    X(I64X2_EXTEND_LOW_I32X4_U, V128, V128, NONE, NONE, 0)             \
    X(I64X2_EXTEND_HIGH_I32X4_U, V128, V128, NONE, NONE, 0)            \
    X(I64X2_EXTMUL_LOW_I32X4_S, V128, V128, V128, NONE, MOP_COMMUTES)  \
    X(I64X2_EXTMUL_HIGH_I32X4_S, V128, V128, V128, NONE, MOP_COMMUTES) \
    X(I64X2_EXTMUL_LOW_I32X4_U, V128, V128, V128, NONE, MOP_COMMUTES)  \
    X(I64X2_EXTMUL_HIGH_I32X4_U, V128, V128, V128, NONE, MOP_COMMUTES) \
    X(F32X4_SPLAT, V128, F32, NONE, NONE, 0)                           \
    X(F32X4_EXTRACT_LANE, F32, V128, NONE, NONE, MOP_HAS_LANE)         \
    X(F32X4_REPLACE_LANE, V128, V128, F32, NONE, MOP_HAS_LANE)         \
    X(F32X4_EQ, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(F32X4_NE, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(F32X4_LT, V128, V128, V128, NONE, 0)                             \
    X(F32X4_GT, V128, V128, V128, NONE, 0)                             \
    X(F32X4_LE, V128, V128, V128, NONE, 0)                             \
    X(F32X4_GE, V128, V128, V128, NONE, 0)                             \
    X(F32X4_ABS, V128, V128, NONE, NONE, 0)                            \
    X(F32X4_NEG, V128, V128, NONE, NONE, 0)                            \
    X(F32X4_CEIL, V128, V128, NONE, NONE, 0)                           \
    X(F32X4_FLOOR, V128, V128, NONE, NONE, 0)                          \
    X(F32X4_TRUNC, V128, V128, NONE, NONE, 0)                          \
    X(F32X4_NEAREST, V128, V128, NONE, NONE, 0)                        \
    X(F32X4_SQRT, V128, V128, NONE, NONE, 0)                           \
    X(F32X4_ADD, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(F32X4_SUB, V128, V128, V128, NONE, 0)                            \
    X(F32X4_MUL, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(F32X4_DIV, V128, V128, V128, NONE, 0)                            \
    X(F32X4_MIN, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(F32X4_MAX, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(F32X4_PMIN, V128, V128, V128, NONE, 0)                           \
    X(F32X4_PMAX, V128, V128, V128, NONE, 0)                           \
    X(F64X2_SPLAT, V128, F64, NONE, NONE, 0)                           \
    X(F64X2_EXTRACT_LANE, F64, V128, NONE, NONE, MOP_HAS_LANE)         \
    X(F64X2_REPLACE_LANE, V128, V128, F64, NONE, MOP_HAS_LANE)         \
    X(F64X2_EQ, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(F64X2_NE, V128, V128, V128, NONE, MOP_COMMUTES)                  \
    X(F64X2_LT, V128, V128, V128, NONE, 0)                             \
    X(F64X2_GT, V128, V128, V128, NONE, 0)                             \
    X(F64X2_LE, V128, V128, V128, NONE, 0)                             \
    X(F64X2_GE, V128, V128, V128, NONE, 0)                             \
    X(F64X2_ABS, V128, V128, NONE, NONE, 0)                            \
    X(F64X2_NEG, V128, V128, NONE, NONE, 0)                            \
    X(F64X2_CEIL, V128, V128, NONE, NONE, 0)                           \
    X(F64X2_FLOOR, V128, V128, NONE, NONE, 0)                          \
    X(F64X2_TRUNC, V128, V128, NONE, NONE, 0)                          \
    X(F64X2_NEAREST, V128, V128, NONE, NONE, 0)                        \
    X(F64X2_SQRT, V128, V128, NONE, NONE, 0)                           \
    X(F64X2_ADD, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(F64X2_SUB, V128, V128, V128, NONE, 0)                            \
    X(F64X2_MUL, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(F64X2_DIV, V128, V128, V128, NONE, 0)                            \
    X(F64X2_MIN, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(F64X2_MAX, V128, V128, V128, NONE, MOP_COMMUTES)                 \
    X(F64X2_PMIN, V128, V128, V128, NONE, 0)                           \
    X(F64X2_PMAX, V128, V128, V128, NONE, 0)                           \
    X(I32X4_TRUNC_SAT_F32X4_S, V128, V128, NONE, NONE, 0)              \
    X(I32X4_TRUNC_SAT_F32X4_U, V128, V128, NONE, NONE, 0)              \
    X(I32X4_TRUNC_SAT_F64X2_S_ZERO, V128, V128, NONE, NONE, 0)         \
    X(I32X4_TRUNC_SAT_F64X2_U_ZERO, V128, V128, NONE, NONE, 0)         \
    X(F32X4_CONVERT_I32X4_S, V128, V128, NONE, NONE, 0)                \
    X(F32X4_CONVERT_I32X4_U, V128, V128, NONE, NONE, 0)                \
    X(F32X4_DEMOTE_F64X2_ZERO, V128, V128, NONE, NONE, 0)              \
    X(F64X2_CONVERT_LOW_I32X4_S, V128, V128, NONE, NONE, 0)            \
    X(F64X2_CONVERT_LOW_I32X4_U, V128, V128, NONE, NONE, 0)            \
    X(F64X2_PROMOTE_LOW_F32X4, V128, V128, NONE, NONE, 0)              \
    X(I8X16_RELAXED_SWIZZLE, V128, V128, V128, NONE, 0)                \
    X(I32X4_RELAXED_TRUNC_F32X4_S, V128, V128, NONE, NONE, 0)          \
    X(I32X4_RELAXED_TRUNC_F32X4_U, V128, V128, NONE, NONE, 0)          \
    X(I32X4_RELAXED_TRUNC_F64X2_S_ZERO, V128, V128, NONE, NONE, 0)     \
    X(I32X4_RELAXED_TRUNC_F64X2_U_ZERO, V128, V128, NONE, NONE, 0)     \
    X(F32X4_RELAXED_MADD, V128, V128, V128, V128, 0)                   \
    X(F32X4_RELAXED_NMADD, V128, V128, V128, V128, 0)                  \
    X(F32X4_RELAXED_MIN, V128, V128, V128, NONE, 0)                    \
    X(F32X4_RELAXED_MAX, V128, V128, V128, NONE, 0)                    \
    X(F64X2_RELAXED_MADD, V128, V128, V128, V128, 0)                   \
    X(F64X2_RELAXED_NMADD, V128, V128, V128, V128, 0)                  \
    X(F64X2_RELAXED_MIN, V128, V128, V128, NONE, 0)                    \
    X(F64X2_RELAXED_MAX, V128, V128, V128, NONE, 0)                    \
    X(I8X16_RELAXED_LANESELECT, V128, V128, V128, V128, 0)             \
    X(I16X8_RELAXED_LANESELECT, V128, V128, V128, V128, 0)             \
    X(I32X4_RELAXED_LANESELECT, V128, V128, V128, V128, 0)             \
    X(I64X2_RELAXED_LANESELECT, V128, V128, V128, V128, 0)             \
    X(I16X8_RELAXED_Q15MULR_S, V128, V128, V128, NONE, 0)              \
    X(I16X8_RELAXED_DOT_I8X16_I7X16_S, V128, V128, V128, NONE, 0)      \
    X(I32X4_RELAXED_DOT_I8X16_I7X16_ADD_S, V128, V128, V128, V128, 0)

#define MACHINE_OPS(X) SCALAR_MACHINE_OPS(X) VECTOR_MACHINE_OPS(X)

enum machine_op {
#define X(name, ...) MOP_##name,
    MACHINE_OPS(X)
#undef X
        MACHINE_OP_COUNT,
    MOP_FIRST_VECTOR = MOP_V128_NOT
};

struct machine_op_info {
    const char *name;
    uint8_t result, inputs[3]; /* Each an enum machine_type. */
    uint8_t input_count;
    uint8_t flags;
};

extern const struct machine_op_info machine_ops[MACHINE_OP_COUNT];

/* How many bytes of memory an access of this type touches. */
unsigned machine_type_size(enum machine_type type);

static inline bool machine_type_is_vector_class(enum machine_type type)
{
    return (type >= MT_F32 && type <= MT_V128) || type >= MT_V128_8X8_S;
}
