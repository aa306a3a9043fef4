#include "runtime/jit/lower/steps.h"

value_id step_constant(struct sink *sink, wasm_type type, uint64_t bits)
{
    return sink->constant(sink, type, (uint64_t[]){bits, 0});
}

value_id step_unary(struct sink *sink, enum machine_op op, value_id a)
{
    struct operation operation = {.code = DO_MACHINE, .machine_op = op, .result = machine_ops[op].result};
    return APPLY(sink, &operation, a);
}

value_id step_binary(struct sink *sink, enum machine_op op, value_id a, value_id b)
{
    struct operation operation = {.code = DO_MACHINE, .machine_op = op, .result = machine_ops[op].result};
    return APPLY(sink, &operation, a, b);
}

value_id step_compare(struct sink *sink, enum machine_type type, enum condition condition, value_id a, value_id b)
{
    struct operation operation = {.code = DO_COMPARE, .type = type, .condition = condition, .result = WASM_I32};
    return APPLY(sink, &operation, a, b);
}

void step_check(struct sink *sink, enum machine_type type, enum condition condition, value_id a, value_id b,
                enum trap trap)
{
    struct operation check = {.code = DO_CHECK, .type = type, .condition = condition, .trap = trap, .flags = MAY_TRAP};
    APPLY(sink, &check, a, b);
}

value_id step_access(struct sink *sink, enum operation_code code, struct place place, value_id value, wasm_type result)
{
    value_id inputs[3] = {0};
    unsigned count = 0;
    place.access.code = code;
    place.access.result = result;
    if (place.base != NO_VALUE) {
        place.access.flags |= HAS_BASE;
        inputs[count++] = place.base;
    }
    if (place.index != NO_VALUE) {
        place.access.flags |= HAS_INDEX;
        inputs[count++] = place.index;
    }
    if (value != NO_VALUE)
        inputs[count++] = value;
    return sink->apply(sink, &place.access, inputs, count);
}

value_id step_load(struct sink *sink, struct place place, wasm_type result)
{
    return step_access(sink, DO_LOAD, place, NO_VALUE, result);
}

void step_store(struct sink *sink, struct place place, value_id value)
{
    if ((place.access.flags & IN_OBJECT) && wasm_is_ref(sink->type_of(sink, value)))
        place.access.flags |= STORES_REFERENCE;
    step_access(sink, DO_STORE, place, value, WASM_BOTTOM);
}

static value_id apply_builtin(struct sink *sink, struct operation operation, const value_id *arguments, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        operation.bytes[i] = wasm_machine_type(sink->type_of(sink, arguments[i]));
    return sink->apply(sink, &operation, arguments, count);
}

value_id step_builtin(struct sink *sink, enum builtin builtin, wasm_type result, const value_id *arguments,
                      unsigned count)
{
    struct operation operation = {.code = DO_BUILTIN, .builtin = builtin, .result = result};
    return apply_builtin(sink, operation, arguments, count);
}

static uint16_t element_shift(wasm_type type)
{
    return (uint16_t)__builtin_ctz(machine_type_size(wasm_machine_type(type)));
}

value_id step_bulk(struct sink *sink, enum builtin builtin, wasm_type element, wasm_type result,
                   const value_id *arguments, unsigned count)
{
    if (element == WASM_V128)
        return step_builtin(sink, builtin, result, arguments, count);
    struct operation operation = {
        .code = DO_BULK, .builtin = builtin, .shift = element_shift(element), .result = result};
    operation.flags = wasm_is_ref(element) ? STORES_REFERENCE : 0;
    return apply_builtin(sink, operation, arguments, count);
}

struct place step_place_in_instance(uint32_t offset, enum machine_type type, uint32_t alias)
{
    return (struct place){NO_VALUE, NO_VALUE, {.type = type, .offset = (int32_t)offset, .alias = alias}};
}

struct place step_place_of_element(value_id array, value_id index, wasm_type type, uint32_t alias)
{
    enum machine_type stored = wasm_machine_type(type);
    uint16_t shift = element_shift(type);
    struct operation access = {
        .type = stored, .flags = IN_OBJECT | IS_ELEMENT, .shift = shift, .offset = ARRAY_DATA_OFFSET, .alias = alias};
    return (struct place){array, index, access};
}
