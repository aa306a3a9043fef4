/* The 128-bit operations, one lane at a time. */
#include "tests/support/op_model.h"

#include "arch/vector_op.h"

#include <math.h>

struct lanes {
    const struct machine_instruction *instruction;
    struct vector_op op;
    const union bits *inputs;
};

static int64_t lane_of(const struct lanes *lanes, unsigned input, unsigned size, unsigned lane, bool is_signed)
{
    uint64_t bits = lane_get(lanes->inputs[input], size, lane);
    return is_signed ? sign_extended(bits, 8 * size) : (int64_t)bits;
}

static uint64_t saturated(int64_t value, unsigned size, bool is_signed)
{
    int64_t greatest = ((int64_t)1 << (8 * size - is_signed)) - 1, least = is_signed ? ~greatest : 0;
    return (uint64_t)MAX(least, MIN(value, greatest));
}

static uint64_t mask(bool holds)
{
    return holds ? UINT64_MAX : 0;
}

static uint64_t integer_lane(const struct lanes *lanes, unsigned lane)
{
    unsigned size = lanes->op.lane_size, width = 8 * size, count = lanes->inputs[1].u32[0] % width;
    uint64_t a = lane_get(lanes->inputs[0], size, lane), b = lane_get(lanes->inputs[1], size, lane);
    uint64_t c = lane_get(lanes->inputs[2], size, lane);
    int64_t x = sign_extended(a, width), y = sign_extended(b, width);
    switch (lanes->op.family) {
    case VECTOR_NOT: return ~a;
    case VECTOR_AND: return a & b;
    case VECTOR_ANDNOT: return a & ~b;
    case VECTOR_OR: return a | b;
    case VECTOR_XOR: return a ^ b;
    case VECTOR_BITSELECT: return (a & c) | (b & ~c);
    case VECTOR_SPLAT: return lanes->inputs[0].u64[0];
    case VECTOR_REPLACE: return lane == lanes->instruction->lane ? lanes->inputs[1].u64[0] : a;
    case VECTOR_SHUFFLE:
        return lanes->inputs[lanes->instruction->shuffle[lane] / 16].u8[lanes->instruction->shuffle[lane] % 16];
    case VECTOR_SWIZZLE:
    case VECTOR_RELAXED_SWIZZLE: return b < 16 ? lanes->inputs[0].u8[b] : 0;
    case VECTOR_EQ: return mask(a == b);
    case VECTOR_NE: return mask(a != b);
    case VECTOR_LT_S: return mask(x < y);
    case VECTOR_LT_U: return mask(a < b);
    case VECTOR_GT_S: return mask(x > y);
    case VECTOR_GT_U: return mask(a > b);
    case VECTOR_LE_S: return mask(x <= y);
    case VECTOR_LE_U: return mask(a <= b);
    case VECTOR_GE_S: return mask(x >= y);
    case VECTOR_GE_U: return mask(a >= b);
    case VECTOR_ABS: return x < 0 ? 0 - a : a;
    case VECTOR_NEG: return 0 - a;
    case VECTOR_POPCNT: return (uint64_t)__builtin_popcountll(a);
    case VECTOR_SHL: return a << count;
    case VECTOR_SHR_S: return (uint64_t)(x >> count);
    case VECTOR_SHR_U: return a >> count;
    case VECTOR_ADD: return a + b;
    case VECTOR_SUB: return a - b;
    case VECTOR_MUL: return a * b;
    case VECTOR_MIN_S: return x < y ? a : b;
    case VECTOR_MIN_U: return a < b ? a : b;
    case VECTOR_MAX_S: return x > y ? a : b;
    case VECTOR_MAX_U: return a > b ? a : b;
    case VECTOR_ADD_SAT_S: return saturated(x + y, size, true);
    case VECTOR_ADD_SAT_U: return saturated((int64_t)(a + b), size, false);
    case VECTOR_SUB_SAT_S: return saturated(x - y, size, true);
    case VECTOR_SUB_SAT_U: return saturated((int64_t)(a - b), size, false);
    case VECTOR_AVGR_U: return (a + b + 1) / 2;
    default: return saturated((x * y + 0x4000) >> 15, size, true);
    }
}

static uint64_t dot_product(const struct lanes *lanes, unsigned size, unsigned first, unsigned count)
{
    int64_t sum = 0;
    for (unsigned i = first; i < first + count; i++)
        sum += lane_of(lanes, 0, size, i, true) * lane_of(lanes, 1, size, i, true);
    return (uint64_t)sum;
}

static uint64_t resized_lane(const struct lanes *lanes, unsigned lane)
{
    struct vector_op op = lanes->op;
    unsigned size = op.lane_size, half = size / 2, count = 16 / size, source = op.is_high ? lane + count : lane;
    switch (op.family) {
    case VECTOR_EXTEND: return (uint64_t)lane_of(lanes, 0, half, source, op.is_signed);
    case VECTOR_EXTMUL:
        return (uint64_t)lane_of(lanes, 0, half, source, op.is_signed) *
               (uint64_t)lane_of(lanes, 1, half, source, op.is_signed);
    case VECTOR_EXTADD_PAIRWISE:
        return (uint64_t)(lane_of(lanes, 0, half, 2 * lane, op.is_signed) +
                          lane_of(lanes, 0, half, 2 * lane + 1, op.is_signed));
    case VECTOR_DOT:
    case VECTOR_RELAXED_DOT: return dot_product(lanes, half, 2 * lane, 2);
    case VECTOR_RELAXED_DOT_ADD: return dot_product(lanes, 1, 4 * lane, 4) + lanes->inputs[2].u32[lane];
    default:
        return saturated(lane_of(lanes, 2 * lane / count, 2 * size, lane % (count / 2), true), size,
                         op.family == VECTOR_NARROW_S);
    }
}

/* The scalar operations that a float family applies to each lane, for f32 and for f64. */
#define BOTH(name) [VECTOR_FLOAT_##name] = {MOP_F32_##name, MOP_F64_##name}
static const enum machine_op scalar_forms[VECTOR_FAMILY_COUNT][2] = {
    BOTH(EQ),
    BOTH(NE),
    BOTH(LT),
    BOTH(GT),
    BOTH(LE),
    BOTH(GE),
    BOTH(ABS),
    BOTH(NEG),
    BOTH(CEIL),
    BOTH(FLOOR),
    BOTH(TRUNC),
    BOTH(NEAREST),
    BOTH(SQRT),
    BOTH(ADD),
    BOTH(SUB),
    BOTH(MUL),
    BOTH(DIV),
    BOTH(MIN),
    BOTH(MAX),
    [VECTOR_FLOAT_RELAXED_MIN] = {MOP_F32_MIN, MOP_F64_MIN},
    [VECTOR_FLOAT_RELAXED_MAX] = {MOP_F32_MAX, MOP_F64_MAX},
    [VECTOR_FLOAT_TO_I32_S] = {MOP_I32_TRUNC_SAT_F32_S, MOP_I32_TRUNC_SAT_F64_S},
    [VECTOR_FLOAT_TO_I32_U] = {MOP_I32_TRUNC_SAT_F32_U, MOP_I32_TRUNC_SAT_F64_U},
    [VECTOR_FLOAT_FROM_I32_S] = {MOP_F32_CONVERT_I32_S, MOP_F64_CONVERT_I32_S},
    [VECTOR_FLOAT_FROM_I32_U] = {MOP_F32_CONVERT_I32_U, MOP_F64_CONVERT_I32_U},
    [VECTOR_FLOAT_DEMOTE] = {MOP_F32_DEMOTE_F64},
    [VECTOR_FLOAT_PROMOTE] = {0, MOP_F64_PROMOTE_F32},
};

static struct outcome apply_scalar_form(const struct lanes *lanes, enum machine_op scalar)
{
    bool compares = lanes->op.family <= VECTOR_FLOAT_GE;
    unsigned size = machine_type_size(machine_ops[scalar].inputs[0]);
    unsigned result_size = compares ? size : machine_type_size(machine_ops[scalar].result);
    struct outcome all = {0};
    for (unsigned lane = 0; lane < 16 / MAX(size, result_size); lane++) {
        struct outcome one =
            model_scalar_op(scalar, lane_get(lanes->inputs[0], size, lane), lane_get(lanes->inputs[1], size, lane));
        lane_set(&all.value, result_size, lane, compares ? mask(one.value.u64[0]) : one.value.u64[0]);
        all.nan_size |= one.nan_size;
    }
    return all;
}

static uint64_t float_lane(const struct lanes *lanes, unsigned lane)
{
    unsigned size = lanes->op.lane_size;
    uint64_t a = lane_get(lanes->inputs[0], size, lane), b = lane_get(lanes->inputs[1], size, lane);
    double x = float_of_bits(a, size), y = float_of_bits(b, size);
    double z = float_of_bits(lane_get(lanes->inputs[2], size, lane), size);
    if (lanes->op.family == VECTOR_FLOAT_PMIN)
        return y < x ? b : a;
    if (lanes->op.family == VECTOR_FLOAT_PMAX)
        return x < y ? b : a;
    if (lanes->op.family == VECTOR_FLOAT_NMADD)
        x = -x;
    return bits_of_float(size == 8 ? fma(x, y, z) : fmaf((float)x, (float)y, (float)z), size);
}

static uint64_t reduce(const struct lanes *lanes)
{
    unsigned size = lanes->op.lane_size, nonzero = 0, signs = 0;
    for (unsigned lane = 0; lane < 16 / size; lane++) {
        nonzero += lane_of(lanes, 0, size, lane, true) != 0;
        signs |= (unsigned)(lane_of(lanes, 0, size, lane, true) < 0) << lane;
    }
    switch (lanes->op.family) {
    case VECTOR_ANY_TRUE: return nonzero != 0;
    case VECTOR_ALL_TRUE: return nonzero == 16 / size;
    case VECTOR_BITMASK: return signs;
    default:
        return zero_extended((uint64_t)lane_of(lanes, 0, size, lanes->instruction->lane, lanes->op.is_signed),
                             size == 8 ? 64 : 32);
    }
}

struct outcome model_op(const struct machine_instruction *instruction, const union bits inputs[3])
{
    if (instruction->op < MOP_FIRST_VECTOR)
        return model_scalar_op(instruction->op, inputs[0].u64[0], inputs[1].u64[0]);
    struct lanes lanes = {instruction, vector_op_of(instruction->op), inputs};
    unsigned family = lanes.op.family, size = lanes.op.lane_size;
    if (machine_ops[instruction->op].result != MT_V128)
        return (struct outcome){.value = {.u64 = {reduce(&lanes)}}};
    if (scalar_forms[family][size == 8])
        return apply_scalar_form(&lanes, scalar_forms[family][size == 8]);

    struct outcome outcome = {.nan_size = family >= VECTOR_FLOAT_MADD ? size : 0};
    for (unsigned lane = 0; lane < 16 / size; lane++)
        lane_set(&outcome.value, size, lane,
                 family < VECTOR_NARROW_S   ? integer_lane(&lanes, lane)
                 : family < VECTOR_FLOAT_EQ ? resized_lane(&lanes, lane)
                                            : float_lane(&lanes, lane));
    return outcome;
}

static bool lane_is_relaxed(struct vector_op op, const union bits inputs[3], unsigned byte)
{
    unsigned size = op.lane_size;
    uint64_t a = lane_get(inputs[0], size, byte / size), b = lane_get(inputs[1], size, byte / size);
    switch (op.family) {
    case VECTOR_RELAXED_SWIZZLE: return b >= 16 && b < 128;
    case VECTOR_RELAXED_Q15MULR: return a == 0x8000 && b == 0x8000;
    case VECTOR_RELAXED_DOT:
    case VECTOR_RELAXED_DOT_ADD: return inputs[1].u8[byte] >= 128;
    case VECTOR_FLOAT_RELAXED_MIN:
    case VECTOR_FLOAT_RELAXED_MAX: return !islessgreater(float_of_bits(a, size), float_of_bits(b, size));
    default: return false;
    }
}

bool model_is_relaxed(enum machine_op op, const union bits inputs[3])
{
    for (unsigned byte = 0; op >= MOP_FIRST_VECTOR && byte < 16; byte++) {
        if (lane_is_relaxed(vector_op_of(op), inputs, byte))
            return true;
    }
    return false;
}
