/* The scalar operations, and values to try them on. */
#include "tests/support/op_model.h"

#include <math.h>

uint64_t lane_get(union bits value, unsigned size, unsigned lane)
{
    uint64_t bits = 0;
    memcpy(&bits, value.u8 + size * lane, size);
    return bits;
}

void lane_set(union bits *value, unsigned size, unsigned lane, uint64_t bits)
{
    memcpy(value->u8 + size * lane, &bits, size);
}

bool model_comparison(enum machine_type type, enum condition condition, uint64_t a, uint64_t b)
{
    if (condition & 1)
        return !model_comparison(type, condition_negate(condition), a, b);
    unsigned size = machine_type_size(type), width = 8 * size;
    switch (condition) {
    case COND_LT_S: return sign_extended(a, width) < sign_extended(b, width);
    case COND_GT_S: return sign_extended(a, width) > sign_extended(b, width);
    case COND_LT_U: return zero_extended(a, width) < zero_extended(b, width);
    case COND_GT_U: return zero_extended(a, width) > zero_extended(b, width);
    case COND_TEST_ZERO: return zero_extended(a & b, width) == 0;
    case COND_FLOAT_LT: return float_of_bits(a, size) < float_of_bits(b, size);
    case COND_FLOAT_GT: return float_of_bits(a, size) > float_of_bits(b, size);
    case COND_FLOAT_LE: return float_of_bits(a, size) <= float_of_bits(b, size);
    case COND_FLOAT_GE: return float_of_bits(a, size) >= float_of_bits(b, size);
    default:
        return machine_type_is_vector_class(type) ? float_of_bits(a, size) == float_of_bits(b, size)
                                                  : zero_extended(a ^ b, width) == 0;
    }
}

static bool has_name(enum machine_op op, const char *name)
{
    return strcmp(machine_ops[op].name + strlen("I32_"), name) == 0;
}

static bool name_has(enum machine_op op, const char *part)
{
    return strstr(machine_ops[op].name, part) != NULL;
}

static bool is_signed(enum machine_op op)
{
    return machine_ops[op].name[strlen(machine_ops[op].name) - 1] == 'S';
}

static struct outcome number(uint64_t bits)
{
    return (struct outcome){.value = {.u64 = {bits}}};
}

static struct outcome trap(unsigned kind)
{
    return (struct outcome){.trap = kind};
}

static struct outcome computed_float(double value, unsigned size)
{
    return (struct outcome){.value = {.u64 = {bits_of_float(value, size)}}, .nan_size = size};
}

static struct outcome divide(enum machine_op op, unsigned width, uint64_t a, uint64_t b)
{
    if (b == 0)
        return trap(MOP_TRAPS_ZERO);
    __int128 dividend = is_signed(op) ? (__int128)sign_extended(a, width) : (__int128)a;
    __int128 divisor = is_signed(op) ? (__int128)sign_extended(b, width) : (__int128)b;
    if (name_has(op, "REM"))
        return number((uint64_t)(dividend % divisor));
    __int128 quotient = dividend / divisor;
    return is_signed(op) && quotient == (__int128)1 << (width - 1) ? trap(MOP_TRAPS_OVERFLOW)
                                                                   : number((uint64_t)quotient);
}

#define EITHER(prefix32, prefix64, name) MOP_##prefix32##_##name : case MOP_##prefix64##_##name
#define INTEGER(name) EITHER(I32, I64, name)
#define FLOAT(name) EITHER(F32, F64, name)

static struct outcome integer_op(enum machine_op op, unsigned width, uint64_t a, uint64_t b)
{
    unsigned count = b % width, rest = (width - count) % width;
    switch (op) {
    case INTEGER(CLZ): return number(a ? __builtin_clzll(a) - (64 - width) : width);
    case INTEGER(CTZ): return number(a ? (unsigned)__builtin_ctzll(a) : width);
    case INTEGER(POPCNT): return number(__builtin_popcountll(a));
    case INTEGER(ADD): return number(a + b);
    case INTEGER(SUB): return number(a - b);
    case INTEGER(MUL): return number(a * b);
    case INTEGER(AND): return number(a & b);
    case INTEGER(OR): return number(a | b);
    case INTEGER(XOR): return number(a ^ b);
    case INTEGER(SHL): return number(a << count);
    case INTEGER(SHR_S): return number((uint64_t)(sign_extended(a, width) >> count));
    case INTEGER(SHR_U): return number(a >> count);
    case INTEGER(ROTL): return number(a << count | a >> rest);
    case INTEGER(ROTR): return number(a >> count | a << rest);
    default: return divide(op, width, a, b);
    }
}

/* A double has enough bits that rounding an f32 result twice changes nothing. */
static struct outcome float_op(enum machine_op op, unsigned size, uint64_t a, uint64_t b)
{
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    double x = float_of_bits(a, size), y = float_of_bits(b, size);
    switch (op) {
    case FLOAT(ABS): return number(a & ~sign);
    case FLOAT(NEG): return number(a ^ sign);
    case FLOAT(COPYSIGN): return number((a & ~sign) | (b & sign));
    case FLOAT(CEIL): return computed_float(ceil(x), size);
    case FLOAT(FLOOR): return computed_float(floor(x), size);
    case FLOAT(TRUNC): return computed_float(trunc(x), size);
    case FLOAT(NEAREST): return computed_float(nearbyint(x), size);
    case FLOAT(SQRT): return computed_float(sqrt(x), size);
    case FLOAT(ADD): return computed_float(x + y, size);
    case FLOAT(SUB): return computed_float(x - y, size);
    case FLOAT(MUL): return computed_float(x * y, size);
    case FLOAT(DIV): return computed_float(x / y, size);
    default: break;
    }
    if (isnan(x) || isnan(y))
        return computed_float(NAN, size);
    bool first_is_less = x < y || (x == y && signbit(x));
    return number(first_is_less == has_name(op, "MIN") ? a : b);
}

static struct outcome truncate_float(enum machine_op op, unsigned width, double x)
{
    bool saturates = name_has(op, "SAT");
    double least = is_signed(op) ? -ldexp(1, (int)width - 1) : 0, limit = ldexp(1, (int)width - is_signed(op));
    uint64_t greatest = UINT64_MAX >> (64 - width + is_signed(op));
    x = trunc(x);
    if (isnan(x))
        return saturates ? number(0) : trap(MOP_TRAPS_NAN);
    if (x < least || x >= limit)
        return saturates ? number(x < least ? ~greatest : greatest) : trap(MOP_TRAPS_OVERFLOW);
    return number(is_signed(op) ? (uint64_t)(int64_t)x : (uint64_t)x);
}

static struct outcome convert(enum machine_op op, unsigned to_size, unsigned from_size, uint64_t a)
{
    if (name_has(op, "TRUNC"))
        return truncate_float(op, 8 * to_size, float_of_bits(a, from_size));
    if (name_has(op, "MOTE"))
        return computed_float(float_of_bits(a, from_size), to_size);
    if (name_has(op, "CONVERT")) {
        long double exact = is_signed(op) ? (long double)sign_extended(a, 8 * from_size) : (long double)a;
        return computed_float(to_size == 8 ? (double)exact : (float)exact, to_size);
    }
    if (name_has(op, "EXTEND") && is_signed(op))
        return number((uint64_t)sign_extended(a, name_has(op, "EXTEND8") ? 8 : name_has(op, "EXTEND16") ? 16 : 32));
    return number(a);
}

static enum condition condition_by_name(enum machine_op op)
{
    static const char *const names[CONDITION_COUNT] = {
        [COND_EQ] = "EQ",       [COND_NE] = "NE",      [COND_LT_S] = "LT_S",   [COND_GE_S] = "GE_S",
        [COND_GT_S] = "GT_S",   [COND_LE_S] = "LE_S",  [COND_LT_U] = "LT_U",   [COND_GE_U] = "GE_U",
        [COND_GT_U] = "GT_U",   [COND_LE_U] = "LE_U",  [COND_FLOAT_LT] = "LT", [COND_FLOAT_GT] = "GT",
        [COND_FLOAT_LE] = "LE", [COND_FLOAT_GE] = "GE"};
    enum condition condition = 0;
    while (condition < CONDITION_COUNT && !(names[condition] && has_name(op, names[condition])))
        condition++;
    return condition;
}

struct outcome model_scalar_op(enum machine_op op, uint64_t a, uint64_t b)
{
    const struct machine_op_info *info = &machine_ops[op];
    unsigned size = machine_type_size(info->inputs[0]), result_size = machine_type_size(info->result);
    a = zero_extended(a, 8 * size);
    b = zero_extended(b, 8 * size);
    struct outcome outcome;
    if (has_name(op, "EQZ"))
        outcome = number(a == 0);
    else if (op <= MOP_F64_GE)
        outcome = number(model_comparison(info->inputs[0], condition_by_name(op), a, b));
    else if (op <= MOP_I64_ROTR)
        outcome = integer_op(op, 8 * size, a, b);
    else if (op <= MOP_F64_COPYSIGN)
        outcome = float_op(op, size, a, b);
    else
        outcome = convert(op, result_size, size, a);
    outcome.value.u64[0] = zero_extended(outcome.value.u64[0], 8 * result_size);
    return outcome;
}

static uint64_t random_integer(uint64_t *seed)
{
    uint64_t bits = machine_random(seed), other = machine_random(seed), power = (uint64_t)1 << other % 64;
    switch (machine_random(seed) % 8) {
    case 0: return bits % 5 - 2;
    case 1: return bits % 24 - 12;
    case 2: return power + bits % 3 - 1;
    case 3: return ((uint64_t)0x80 << 8 * ((1U << other % 4) - 1) << bits / 3 % 2) + bits % 3 - 1;
    case 4: return (uint64_t)((int64_t)bits >> other % 64);
    case 5: return (power << bits % 16) - power;
    case 6: return 0 - power;
    default: return bits;
    }
}

static uint64_t random_float(unsigned size, uint64_t *seed)
{
    static const double edges[] = {0, 0.5, 1, 1.5, 2.5, 31, 0x1p31, 0x1p31 + 1, 0x1p32, 0x1p63, 0x1p64, INFINITY, NAN};
    uint64_t bits = machine_random(seed);
    if (bits % 4 == 0)
        return machine_random(seed);
    double value = bits % 4 == 1 ? (double)random_integer(seed) / 4 : edges[bits / 8 % COUNT_OF(edges)];
    return bits_of_float(bits & 4 ? -value : value, size) + (bits % 4 == 2 ? machine_random(seed) % 3 - 1 : 0);
}

union bits model_random_value(enum machine_type type, uint64_t *seed)
{
    union bits value = {0};
    unsigned size = machine_type_size(type), lanes = 1;
    bool is_float = type == MT_F32 || type == MT_F64;
    if (type == MT_V128) {
        unsigned shape = machine_random(seed) % 6;
        is_float = shape >= 4;
        size = 1U << (is_float ? shape - 2 : shape);
        lanes = 16 / size;
    }
    for (unsigned lane = 0; lane < lanes; lane++)
        lane_set(&value, size, lane, is_float ? random_float(size, seed) : random_integer(seed));
    return value;
}
