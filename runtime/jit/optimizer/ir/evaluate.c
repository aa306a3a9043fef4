#include "runtime/jit/optimizer/ir/evaluate.h"

static int64_t sign_extend(uint64_t bits, unsigned width)
{
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}

static uint64_t cut(uint64_t bits, unsigned width)
{
    return bits << (64 - width) >> (64 - width);
}

#define BOTH_WIDTHS(name) \
    case MOP_I32_##name:  \
    case MOP_I64_##name

static bool evaluate_division(enum machine_op op, unsigned width, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t dividend = sign_extend(a, width), divisor = sign_extend(b, width);
    if (divisor == 0 || divisor == -1)
        return false;
    switch (op) {
        BOTH_WIDTHS(DIV_S) : *result = (uint64_t)(dividend / divisor);
        return true;
        BOTH_WIDTHS(REM_S) : *result = (uint64_t)(dividend % divisor);
        return true;
        BOTH_WIDTHS(DIV_U) : *result = a / b;
        return true;
        BOTH_WIDTHS(REM_U) : *result = a % b;
        return true;
    default: return false;
    }
}

static uint64_t bits_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool evaluate_uncut(enum machine_op op, unsigned width, uint64_t a, uint64_t b, uint64_t *result)
{
    unsigned shift = b & (width - 1), rest = -b & (width - 1);
    switch (op) {
        BOTH_WIDTHS(ADD) : *result = a + b;
        return true;
        BOTH_WIDTHS(SUB) : *result = a - b;
        return true;
        BOTH_WIDTHS(MUL) : *result = a * b;
        return true;
        BOTH_WIDTHS(AND) : *result = a & b;
        return true;
        BOTH_WIDTHS(OR) : *result = a | b;
        return true;
        BOTH_WIDTHS(XOR) : *result = a ^ b;
        return true;
        BOTH_WIDTHS(SHL) : *result = a << shift;
        return true;
        BOTH_WIDTHS(SHR_U) : *result = a >> shift;
        return true;
        BOTH_WIDTHS(SHR_S) : *result = (uint64_t)(sign_extend(a, width) >> shift);
        return true;
        BOTH_WIDTHS(ROTL) : *result = a << shift | a >> rest;
        return true;
        BOTH_WIDTHS(ROTR) : *result = a >> shift | a << rest;
        return true;
        BOTH_WIDTHS(POPCNT) : *result = (uint64_t)__builtin_popcountll(a);
        return true;
        BOTH_WIDTHS(CLZ) : *result = a ? (unsigned)__builtin_clzll(a) - (64 - width) : width;
        return true;
        BOTH_WIDTHS(CTZ) : *result = a ? (unsigned)__builtin_ctzll(a) : width;
        return true;
        BOTH_WIDTHS(EXTEND8_S) : *result = (uint64_t)sign_extend(a, 8);
        return true;
        BOTH_WIDTHS(EXTEND16_S) : *result = (uint64_t)sign_extend(a, 16);
        return true;
    case MOP_I64_EXTEND32_S:
    case MOP_I64_EXTEND_I32_S: *result = (uint64_t)sign_extend(a, 32); return true;
    case MOP_I64_EXTEND_I32_U:
    case MOP_I32_WRAP_I64:
    case MOP_I32_REINTERPRET_F32:
    case MOP_I64_REINTERPRET_F64:
    case MOP_F32_REINTERPRET_I32:
    case MOP_F64_REINTERPRET_I64: *result = a; return true;
    case MOP_F64_CONVERT_I32_S: *result = bits_of_double((int32_t)a); return true;
    case MOP_F64_NEG: *result = a ^ (uint64_t)1 << 63; return true;
    default: return evaluate_division(op, width, a, b, result);
    }
}

bool evaluate_machine(enum machine_op op, uint64_t a, uint64_t b, uint64_t *result)
{
    if (op >= MOP_FIRST_VECTOR)
        return false;
    unsigned width = 8 * machine_type_size(machine_ops[op].result);
    if (!evaluate_uncut(op, width, a, b, result))
        return false;
    *result = cut(*result, width);
    return true;
}

bool evaluate_comparison(const struct operation *comparison, uint64_t a, uint64_t b, bool *holds)
{
    if (comparison->type != MT_I32 && comparison->type != MT_I64)
        return false;
    if (comparison->condition == COND_TEST_ZERO || comparison->condition == COND_TEST_NONZERO) {
        *holds = ((a & b) == 0) == (comparison->condition == COND_TEST_ZERO);
        return true;
    }
    *holds = facts_orderings(facts_of_constant(comparison->type, a), facts_of_constant(comparison->type, b)) &
             orderings_of_condition(comparison->condition);
    return true;
}

/* Dead code may read anywhere, as any type. */
static bool is_sound_read(const struct operation *load, gc_ref object, uint64_t offset)
{
    const struct shape *shape = object_shape(object);
    uint64_t size = shape->size;
    if (shape->kind == SHAPE_ARRAY)
        size += (uint64_t)array_length(object) << shape->element_shift;
    if (offset + machine_type_size(load->type) > size)
        return false;
    if (!wasm_is_ref(load->result))
        return true;
    if (shape->kind == SHAPE_ARRAY)
        return shape->has_references && offset >= ARRAY_DATA_OFFSET;
    const uint64_t *map = shape->long_reference_map ? shape->long_reference_map : &shape->reference_map;
    return map[offset / 4 / 64] >> (offset / 4 % 64) & 1;
}

bool evaluate_load(const struct operation *load, uint64_t base, uint64_t index, uint64_t result[2])
{
    gc_ref object = {(uint32_t)base};
    uint64_t offset = (index << load->shift) + (uint64_t)(int64_t)load->offset;
    if (!(load->flags & HAS_BASE) || load->alias == ALIAS_MEMORY)
        return false;
    if (load->base_span && base - load->first_base >= load->base_span)
        return false;
    if (load->flags & IN_OBJECT ? !ref_is_static(object) || !is_sound_read(load, object, offset)
                                : base + offset < STATIC_SPACE_START || base + offset >= CARD_TABLE_START)
        return false;
    unsigned size = machine_type_size(load->type);
    result[0] = result[1] = 0;
    memcpy(result, low_pointer((uint32_t)(base + offset)), size);
    if (load->type == MT_S8 || load->type == MT_S16)
        result[0] = cut((uint64_t)sign_extend(result[0], 8 * size), 32);
    return true;
}

bool evaluate_operation(const struct operation *operation, uint64_t a, uint64_t b, uint64_t *result)
{
    if (operation->result == WASM_V128)
        return false;
    if (operation->code == DO_MACHINE)
        return evaluate_machine(operation->machine_op, a, b, result);
    uint64_t words[2];
    if (operation->code != DO_LOAD || !evaluate_load(operation, a, operation->flags & HAS_INDEX ? b : 0, words))
        return false;
    *result = words[0];
    return true;
}
