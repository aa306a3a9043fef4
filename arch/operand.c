#include "arch/operand.h"

enum condition condition_swap(enum condition condition)
{
    switch (condition) {
    case COND_LT_S: return COND_GT_S;
    case COND_GE_S: return COND_LE_S;
    case COND_GT_S: return COND_LT_S;
    case COND_LE_S: return COND_GE_S;
    case COND_LT_U: return COND_GT_U;
    case COND_GE_U: return COND_LE_U;
    case COND_GT_U: return COND_LT_U;
    case COND_LE_U: return COND_GE_U;
    case COND_FLOAT_LT: return COND_FLOAT_GT;
    case COND_FLOAT_NOT_LT: return COND_FLOAT_NOT_GT;
    case COND_FLOAT_GT: return COND_FLOAT_LT;
    case COND_FLOAT_NOT_GT: return COND_FLOAT_NOT_LT;
    case COND_FLOAT_LE: return COND_FLOAT_GE;
    case COND_FLOAT_NOT_LE: return COND_FLOAT_NOT_GE;
    case COND_FLOAT_GE: return COND_FLOAT_LE;
    case COND_FLOAT_NOT_GE: return COND_FLOAT_NOT_LE;
    default: return condition;
    }
}

bool machine_op_condition(enum machine_op op, enum condition *condition)
{
    /* In the order of SCALAR_MACHINE_OPS, which starts with the comparisons of each type. */
    static const uint8_t integer[] = {COND_EQ,   COND_EQ,   COND_NE,   COND_LT_S, COND_LT_U, COND_GT_S,
                                      COND_GT_U, COND_LE_S, COND_LE_U, COND_GE_S, COND_GE_U};
    static const uint8_t floating[] = {COND_EQ, COND_NE, COND_FLOAT_LT, COND_FLOAT_GT, COND_FLOAT_LE, COND_FLOAT_GE};
    static_assert(MOP_F32_EQ == 2 * COUNT_OF(integer), "i32 and i64 come first");
    static_assert(MOP_F64_GE + 1 - MOP_F32_EQ == 2 * COUNT_OF(floating), "then f32 and f64");

    if (op > MOP_F64_GE)
        return false;
    *condition = op < MOP_F32_EQ ? integer[op % COUNT_OF(integer)] : floating[(op - MOP_F32_EQ) % COUNT_OF(floating)];
    return true;
}
