/* References, structs and arrays. */
#include "runtime/wasm/validator.h"

/* The struct or array that the instruction names. */
static void pop_object(struct validator *validator)
{
    validator_pop(validator, WASM_REF(validator->instruction.index, true));
}

static void push_new_object(struct validator *validator)
{
    validator_push(validator, WASM_REF(validator->instruction.index, false));
}

static void check_defaultable(const struct validator *validator, const struct wasm_defined_type *type)
{
    if (!type->is_defaultable)
        validator_fail(validator, "type mismatch: type %u has a field without a default value",
                       validator->instruction.index);
}

static void push_loaded(struct validator *validator, struct wasm_field field, bool extends)
{
    if (wasm_is_packed(field.type) != extends)
        validator_fail(validator, "type mismatch: the field is %s", extends ? "unpacked" : "packed");
    validator_push(validator, wasm_unpacked(field.type));
}

/* Structs. */

static struct wasm_origin operand_origin(const struct validator *validator, uint32_t depth)
{
    return (validator->stack.top - depth)->origin;
}

static void record_allocation(struct validator *validator, const struct wasm_defined_type *type)
{
    /* One that lacks operands never runs, and must not stand in the way of folding. */
    if (validator->instruction.opcode == OP_STRUCT_NEW && type->field_count > operands_in_block(validator))
        return;
    struct wasm_allocation allocation = {.offset = validator->instruction.offset,
                                         .type_index = validator->instruction.index};
    for (uint32_t i = 0; i < MIN(type->field_count, (uint32_t)WASM_TRACKED_FIELDS); i++) {
        if (validator->instruction.opcode == OP_STRUCT_NEW)
            allocation.fields[i] = operand_origin(validator, type->field_count - i);
        else if (wasm_is_ref(type->fields[i].type))
            allocation.fields[i].kind = WASM_ORIGIN_NULL;
    }
    VECTOR_PUSH(validator->scratch, &validator->allocations, allocation);
    validator->has_affected_module = true;
}

/* Past the first operand that is missing there is nothing more to check. */
static uint32_t operands_to_check(const struct validator *validator, uint32_t count)
{
    return MIN(count, operands_in_block(validator) + 1);
}

static void validate_struct_new(struct validator *validator)
{
    const struct wasm_defined_type *type =
        validator_check_defined_type(validator, validator->instruction.index, WASM_FORM_STRUCT);
    record_allocation(validator, type);
    if (validator->instruction.opcode == OP_STRUCT_NEW_DEFAULT)
        check_defaultable(validator, type);
    else
        for (uint32_t depth = 1, count = operands_to_check(validator, type->field_count); depth <= count; depth++)
            validator_pop(validator, wasm_unpacked(type->fields[type->field_count - depth].type));
    push_new_object(validator);
}

static struct wasm_field named_field(const struct validator *validator)
{
    const struct wasm_defined_type *type =
        validator_check_defined_type(validator, validator->instruction.index, WASM_FORM_STRUCT);
    return type
        ->fields[validator_check_index(validator, validator->instruction.second_index, type->field_count, "field")];
}

static void validate_struct_get(struct validator *validator)
{
    struct wasm_field field = named_field(validator);
    pop_object(validator);
    push_loaded(validator, field, validator->instruction.opcode != OP_STRUCT_GET);
}

static void validate_struct_set(struct validator *validator)
{
    struct wasm_field field = named_field(validator);
    if (!field.is_mutable)
        validator_fail(validator, "immutable field %u", validator->instruction.second_index);
    validator_pop(validator, wasm_unpacked(field.type));
    pop_object(validator);
}

/* Arrays. */

static struct wasm_field element_of(const struct validator *validator, uint32_t type_index)
{
    return validator_check_defined_type(validator, type_index, WASM_FORM_ARRAY)->fields[0];
}

/* Checks a segment that fills an array, and pops the offset in it and the length. */
static void pop_segment_range(struct validator *validator, wasm_type element)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    if (wasm_opcodes[instruction->opcode].immediates == IMM_TYPE_ELEMENT)
        validator_check_subtype(validator, validator_check_element_index(validator, instruction->second_index),
                                element);
    else if (wasm_is_ref(element))
        validator_fail(validator, "array type is not numeric or vector");
    else
        validator_check_data_index(validator, instruction->second_index);
    validator_pop(validator, WASM_I32);
    validator_pop(validator, WASM_I32);
}

static void validate_array_new(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    wasm_type element = element_of(validator, instruction->index).type;
    switch (instruction->opcode) {
    case OP_ARRAY_NEW:
        validator_pop(validator, WASM_I32);
        validator_pop(validator, wasm_unpacked(element));
        break;
    case OP_ARRAY_NEW_DEFAULT:
        check_defaultable(validator, &validator->module->types[instruction->index]);
        validator_pop(validator, WASM_I32);
        break;
    case OP_ARRAY_NEW_FIXED:
        if (instruction->second_index > WASM_MAX_FIXED_ARRAY_LENGTH)
            validator_fail(validator, "too many operands (%u, and the limit is %d)", instruction->second_index,
                           WASM_MAX_FIXED_ARRAY_LENGTH);
        for (uint32_t count = operands_to_check(validator, instruction->second_index); count > 0; count--)
            validator_pop(validator, wasm_unpacked(element));
        break;
    default: pop_segment_range(validator, element); break;
    }
    push_new_object(validator);
}

static void validate_array_get(struct validator *validator)
{
    struct wasm_field element = element_of(validator, validator->instruction.index);
    validator_pop(validator, WASM_I32);
    pop_object(validator);
    push_loaded(validator, element, validator->instruction.opcode != OP_ARRAY_GET);
}

static void validate_array_write(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    struct wasm_field element = element_of(validator, instruction->index);
    if (!element.is_mutable)
        validator_fail(validator, "immutable array");
    switch (instruction->opcode) {
    case OP_ARRAY_FILL: validator_pop(validator, WASM_I32); /* fall through */
    case OP_ARRAY_SET: validator_pop(validator, wasm_unpacked(element.type)); break;
    case OP_ARRAY_COPY:
        if (!wasm_is_subtype(validator->module, element_of(validator, instruction->second_index).type, element.type))
            validator_fail(validator, "array types do not match");
        validator_pop(validator, WASM_I32);
        validator_pop(validator, WASM_I32);
        validator_pop(validator, WASM_REF(instruction->second_index, true));
        break;
    default: pop_segment_range(validator, element.type); break;
    }
    validator_pop(validator, WASM_I32);
    pop_object(validator);
}

/* References of any kind. */

static void validate_ref_func(struct validator *validator, uint32_t index)
{
    struct wasm_module *module = validator->module;
    struct wasm_function *function =
        &module->functions[validator_check_index(validator, index, module->function_count, "function")];
    if (!validator->function)
        function->is_referenced = true;
    else if (!function->is_referenced)
        validator_fail(validator, "undeclared function reference: function %u is in no element segment or export",
                       index);
    validator_push_from(validator, WASM_REF(function->type_index, false),
                        (struct wasm_origin){WASM_ORIGIN_FUNCTION, index});
}

static void validate_cast(struct validator *validator, wasm_type result)
{
    uint32_t top = wasm_heap_top(validator->module, wasm_heap_type(validator->instruction.type));
    validator_replace(validator, WASM_REF(top, true), result);
}

static void validate_conversion(struct validator *validator, wasm_type from, uint32_t to)
{
    validator_push(validator, WASM_REF(to, wasm_is_nullable(validator_pop(validator, from))));
}

bool validate_reference(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    switch (instruction->opcode) {
    case OP_REF_NULL:
        validator_push_from(validator, instruction->type, (struct wasm_origin){WASM_ORIGIN_NULL, 0});
        break;
    case OP_REF_FUNC: validate_ref_func(validator, instruction->index); break;
    case OP_REF_IS_NULL:
        validator_pop_reference(validator);
        validator_push(validator, WASM_I32);
        break;
    case OP_REF_AS_NON_NULL: validator_push(validator, wasm_non_null(validator_pop_reference(validator))); break;
    case OP_REF_EQ:
        validator_pop(validator, WASM_REF(WASM_HEAP_EQ, true));
        validator_replace(validator, WASM_REF(WASM_HEAP_EQ, true), WASM_I32);
        break;
    case OP_REF_TEST:
    case OP_REF_TEST_NULL: validate_cast(validator, WASM_I32); break;
    case OP_REF_CAST:
    case OP_REF_CAST_NULL: validate_cast(validator, instruction->type); break;
    case OP_ANY_CONVERT_EXTERN: validate_conversion(validator, WASM_EXTERNREF, WASM_HEAP_ANY); break;
    case OP_EXTERN_CONVERT_ANY: validate_conversion(validator, WASM_ANYREF, WASM_HEAP_EXTERN); break;
    case OP_REF_I31: validator_replace(validator, WASM_I32, WASM_REF(WASM_HEAP_I31, false)); break;
    case OP_I31_GET_S:
    case OP_I31_GET_U: validator_replace(validator, WASM_REF(WASM_HEAP_I31, true), WASM_I32); break;
    case OP_STRUCT_NEW:
    case OP_STRUCT_NEW_DEFAULT: validate_struct_new(validator); break;
    case OP_STRUCT_GET:
    case OP_STRUCT_GET_S:
    case OP_STRUCT_GET_U: validate_struct_get(validator); break;
    case OP_STRUCT_SET: validate_struct_set(validator); break;
    case OP_ARRAY_NEW:
    case OP_ARRAY_NEW_DEFAULT:
    case OP_ARRAY_NEW_FIXED:
    case OP_ARRAY_NEW_DATA:
    case OP_ARRAY_NEW_ELEM: validate_array_new(validator); break;
    case OP_ARRAY_GET:
    case OP_ARRAY_GET_S:
    case OP_ARRAY_GET_U: validate_array_get(validator); break;
    case OP_ARRAY_SET:
    case OP_ARRAY_FILL:
    case OP_ARRAY_COPY:
    case OP_ARRAY_INIT_DATA:
    case OP_ARRAY_INIT_ELEM: validate_array_write(validator); break;
    case OP_ARRAY_LEN: validator_replace(validator, WASM_REF(WASM_HEAP_ARRAY, true), WASM_I32); break;
    default: return false;
    }
    return true;
}
