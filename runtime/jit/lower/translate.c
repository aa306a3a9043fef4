/* Numeric and reference instructions, and the way to the rest. */
#include "runtime/jit/lower/steps.h"

static uint32_t access_operand_count(enum wasm_opcode opcode)
{
    return wasm_opcodes[opcode].immediates == IMM_LOAD ? 1 : 2;
}

uint32_t translate_operand_count(const struct module *module, const struct wasm_instruction *instruction)
{
    static const uint8_t counts[OP_FIRST_ACCESS] = {
        [OP_SELECT] = 3,          [OP_SELECT_TYPED] = 3,    [OP_GLOBAL_SET] = 1,         [OP_TABLE_GET] = 1,
        [OP_TABLE_SET] = 2,       [OP_MEMORY_GROW] = 1,     [OP_REF_IS_NULL] = 1,        [OP_REF_EQ] = 2,
        [OP_REF_AS_NON_NULL] = 1, [OP_STRUCT_GET] = 1,      [OP_STRUCT_GET_S] = 1,       [OP_STRUCT_GET_U] = 1,
        [OP_STRUCT_SET] = 2,      [OP_ARRAY_NEW] = 2,       [OP_ARRAY_NEW_DEFAULT] = 1,  [OP_ARRAY_NEW_DATA] = 2,
        [OP_ARRAY_NEW_ELEM] = 2,  [OP_ARRAY_GET] = 2,       [OP_ARRAY_GET_S] = 2,        [OP_ARRAY_GET_U] = 2,
        [OP_ARRAY_SET] = 3,       [OP_ARRAY_LEN] = 1,       [OP_ARRAY_FILL] = 4,         [OP_ARRAY_COPY] = 5,
        [OP_ARRAY_INIT_DATA] = 4, [OP_ARRAY_INIT_ELEM] = 4, [OP_REF_TEST] = 1,           [OP_REF_TEST_NULL] = 1,
        [OP_REF_CAST] = 1,        [OP_REF_CAST_NULL] = 1,   [OP_ANY_CONVERT_EXTERN] = 1, [OP_EXTERN_CONVERT_ANY] = 1,
        [OP_REF_I31] = 1,         [OP_I31_GET_S] = 1,       [OP_I31_GET_U] = 1,          [OP_MEMORY_INIT] = 3,
        [OP_MEMORY_COPY] = 3,     [OP_MEMORY_FILL] = 3,     [OP_TABLE_INIT] = 3,         [OP_TABLE_COPY] = 3,
        [OP_TABLE_GROW] = 2,      [OP_TABLE_FILL] = 3,
    };
    enum wasm_opcode opcode = instruction->opcode;
    if (wasm_opcode_is_numeric(opcode))
        return machine_ops[wasm_machine_op(opcode)].input_count;
    if (wasm_opcode_is_access(opcode))
        return access_operand_count(opcode);
    if (wasm_opcode_is_atomic(opcode))
        return wasm_atomic_operand_count(opcode);
    if (opcode == OP_STRUCT_NEW)
        return module->wasm->types[instruction->index].field_count;
    return opcode == OP_ARRAY_NEW_FIXED ? instruction->second_index : counts[opcode];
}

static value_id translate_numeric(struct sink *sink, const struct wasm_instruction *instruction,
                                  const value_id *operands)
{
    enum machine_op op = wasm_machine_op(instruction->opcode);
    const struct machine_op_info *info = &machine_ops[op];
    enum condition condition;
    if (machine_op_condition(op, &condition)) {
        value_id other = info->input_count == 2 ? operands[1] : step_constant(sink, info->inputs[0], 0);
        return step_compare(sink, info->inputs[0], condition, operands[0], other);
    }
    struct operation operation = {.code = DO_MACHINE, .machine_op = op, .result = info->result};
    if (info->flags & MOP_TRAPS)
        operation.flags = MAY_TRAP;
    if (info->flags & MOP_HAS_LANE)
        operation.lane = instruction->lane;
    if (info->flags & MOP_HAS_SHUFFLE)
        memcpy(operation.bytes, instruction->v128, sizeof operation.bytes);
    return sink->apply(sink, &operation, operands, info->input_count);
}

static value_id translate_select(struct sink *sink, wasm_type type, const value_id *operands)
{
    struct operation select = {.code = DO_SELECT, .type = MT_I32, .condition = COND_NE, .result = type};
    return APPLY(sink, &select, operands[2], step_constant(sink, WASM_I32, 0), operands[0], operands[1]);
}

static value_id null_constant(struct sink *sink)
{
    return step_constant(sink, WASM_REF(WASM_HEAP_NONE, true), 0);
}

void translate_null_check(struct sink *sink, value_id reference, enum trap trap)
{
    step_check(sink, MT_I32, COND_NE, reference, null_constant(sink), trap);
}

struct operation translate_type_test(const struct module *module, wasm_type source, wasm_type target)
{
    struct operation test = {.code = DO_TEST_TYPE, .result = WASM_I32};
    uint32_t heap = wasm_heap_type(target), from = wasm_heap_type(source);
    test.target = target;
    if (wasm_heap_is_defined(heap)) {
        test.first_shape = module->types[heap].shape;
        test.span = module->types[heap].cast_span;
    }
    bool admits_i31 =
        from == WASM_HEAP_ANY || from == WASM_HEAP_EQ || from == WASM_HEAP_I31 || from == WASM_HEAP_EXTERN;
    if (!admits_i31 || wasm_heap_top(module->wasm, heap) == WASM_HEAP_FUNC)
        test.flags |= NEVER_I31;
    if (!wasm_is_nullable(source))
        test.flags |= NEVER_NULL;
    return test;
}

void step_cast(struct sink *sink, value_id reference, wasm_type source, wasm_type target, enum trap trap)
{
    struct operation check = translate_type_test(sink->module, source, target);
    check.code = DO_CHECK_TYPE;
    check.result = WASM_BOTTOM;
    check.trap = trap;
    check.flags |= MAY_TRAP;
    APPLY(sink, &check, reference);
}

static value_id translate_test(struct sink *sink, value_id reference, wasm_type target)
{
    struct operation test = translate_type_test(sink->module, sink->type_of(sink, reference), target);
    return APPLY(sink, &test, reference);
}

static value_id translate_new_i31(struct sink *sink, value_id number)
{
    value_id one = step_constant(sink, WASM_I32, 1);
    struct operation tag = {.code = DO_MACHINE, .machine_op = MOP_I32_OR, .result = WASM_REF(WASM_HEAP_I31, false)};
    return APPLY(sink, &tag, step_binary(sink, MOP_I32_SHL, number, one), one);
}

static value_id translate_i31_get(struct sink *sink, enum machine_op shift, value_id reference)
{
    translate_null_check(sink, reference, TRAP_NULL_I31);
    return step_binary(sink, shift, reference, step_constant(sink, WASM_I32, 1));
}

static value_id translate_function_reference(struct sink *sink, uint32_t function)
{
    const struct wasm_module *wasm = sink->module->wasm;
    wasm_type type = wasm->types[wasm->functions[function].type_index].references[0];
    return step_constant(sink, type, ref_bits(module_function_reference(sink->module, function)));
}

static value_id translate_v128_constant(struct sink *sink, const struct wasm_instruction *instruction)
{
    uint64_t bits[2];
    memcpy(bits, instruction->v128, sizeof bits);
    return sink->constant(sink, WASM_V128, bits);
}

value_id translate_instruction(struct sink *sink, const struct wasm_instruction *instruction, const value_id *operands)
{
    enum wasm_opcode opcode = instruction->opcode;
    if (wasm_opcode_is_numeric(opcode))
        return translate_numeric(sink, instruction, operands);
    if (wasm_opcode_is_access(opcode))
        return translate_memory_access(sink, instruction, operands);
    if (wasm_opcode_is_atomic(opcode))
        return translate_atomic(sink, instruction, operands);
    if (opcode >= OP_STRUCT_NEW && opcode <= OP_ARRAY_INIT_ELEM)
        return translate_object_instruction(sink, instruction, operands);
    switch (opcode) {
    case OP_NOP:
    case OP_ATOMIC_FENCE: return NO_VALUE;
    case OP_I32_CONST: return step_constant(sink, WASM_I32, instruction->bits);
    case OP_I64_CONST: return step_constant(sink, WASM_I64, instruction->bits);
    case OP_F32_CONST: return step_constant(sink, WASM_F32, instruction->bits);
    case OP_F64_CONST: return step_constant(sink, WASM_F64, instruction->bits);
    case OP_V128_CONST: return translate_v128_constant(sink, instruction);
    case OP_SELECT: return translate_select(sink, sink->type_of(sink, operands[0]), operands);
    case OP_SELECT_TYPED: return translate_select(sink, instruction->type, operands);
    case OP_REF_NULL: return step_constant(sink, instruction->type, 0);
    case OP_REF_FUNC: return translate_function_reference(sink, instruction->index);
    case OP_REF_IS_NULL: return step_compare(sink, MT_I32, COND_EQ, operands[0], null_constant(sink));
    case OP_REF_EQ: return step_compare(sink, MT_I32, COND_EQ, operands[0], operands[1]);
    case OP_REF_AS_NON_NULL: translate_null_check(sink, operands[0], TRAP_NULL_REFERENCE); return operands[0];
    case OP_REF_TEST:
    case OP_REF_TEST_NULL: return translate_test(sink, operands[0], instruction->type);
    case OP_REF_CAST:
    case OP_REF_CAST_NULL:
        step_cast(sink, operands[0], sink->type_of(sink, operands[0]), instruction->type, TRAP_CAST_FAILURE);
        return operands[0];
    case OP_ANY_CONVERT_EXTERN:
    case OP_EXTERN_CONVERT_ANY: return operands[0];
    case OP_REF_I31: return translate_new_i31(sink, operands[0]);
    case OP_I31_GET_S: return translate_i31_get(sink, MOP_I32_SHR_S, operands[0]);
    case OP_I31_GET_U: return translate_i31_get(sink, MOP_I32_SHR_U, operands[0]);
    default: return translate_instance_instruction(sink, instruction, operands);
    }
}
