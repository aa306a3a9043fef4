#include "arch/machine_ops.h"

const struct machine_op_info machine_ops[MACHINE_OP_COUNT] = {
#define X(name, result, a, b, c, flags) \
    {#name, MT_##result, {MT_##a, MT_##b, MT_##c}, 1 + (MT_##b != MT_NONE) + (MT_##c != MT_NONE), flags},
    MACHINE_OPS(X)
#undef X
};

unsigned machine_type_size(enum machine_type type)
{
    switch (type) {
    case MT_NONE: return 0;
    case MT_U8:
    case MT_S8:
    case MT_S8_TO_I64:
    case MT_V128_8_SPLAT: return 1;
    case MT_U16:
    case MT_S16:
    case MT_S16_TO_I64:
    case MT_V128_16_SPLAT: return 2;
    case MT_I32:
    case MT_F32:
    case MT_S32_TO_I64:
    case MT_V128_32_SPLAT:
    case MT_V128_32_ZERO: return 4;
    case MT_V128: return 16;
    default: return 8;
    }
}
