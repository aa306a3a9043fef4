#include "runtime/wasm/validator.h"

enum { WORK_BETWEEN_POLLS = 1 << 20 };

void validator_fail(const struct validator *validator, const char *format, ...)
{
    struct fault cause;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&cause, FAULT_INVALID, format, arguments);
    va_end(arguments);

    char buffer[WASM_OPCODE_NAME_SIZE];
    struct wasm_reader start = validator->reader;
    start.at = validator->start;
    const char *instruction = wasm_opcode_name(wasm_peek_opcode(&start), buffer);
    struct wasm_place place = wasm_place_of(validator->module, wasm_reader_offset(&start));
    if (!validator->function)
        arena_fail(validator->scratch, FAULT_INVALID, "%s (%s in a constant expression) at %s", cause.message,
                   instruction, place.text);
    struct bytes name = validator->module->functions[validator->function_index].name;
    arena_fail(validator->scratch, FAULT_INVALID, "%s (%s in function %u%s%s) at %s", cause.message, instruction,
               validator->function_index, name.size ? " $" : "", wasm_printable(name).text, place.text);
}

void validator_poll(struct validator *validator)
{
    wasm_watchdog_check(validator->watchdog, validator->scratch);
    validator->work_until_poll = WORK_BETWEEN_POLLS;
}

const struct wasm_defined_type *validator_check_defined_type(const struct validator *validator, uint32_t index,
                                                             enum wasm_form form)
{
    static const char *const forms[] = {
        [WASM_FORM_FUNCTION] = "function", [WASM_FORM_STRUCT] = "struct", [WASM_FORM_ARRAY] = "array"};
    const struct wasm_module *module = validator->module;
    const struct wasm_defined_type *type =
        &module->types[validator_check_index(validator, index, module->type_count, "type")];
    if (type->form != form)
        validator_fail(validator, "type mismatch: type %u is no %s type", index, forms[form]);
    return type;
}

void validator_check_subtype(const struct validator *validator, wasm_type type, wasm_type expected)
{
    if (!wasm_is_subtype(validator->module, type, expected))
        validator_fail(validator, "type mismatch: expected %s but found %s", wasm_type_name(expected).text,
                       wasm_type_name(type).text);
}

void validator_check_data_index(const struct validator *validator, uint32_t index)
{
    if (!validator->may_name_data)
        reader_fail(&validator->reader, FAULT_MALFORMED, "data count section required");
    validator_check_index(validator, index, validator->module->data_count, "data segment");
}

wasm_type validator_check_element_index(const struct validator *validator, uint32_t index)
{
    return validator->module
        ->elements[validator_check_index(validator, index, validator->module->element_count, "elem segment")]
        .type;
}

struct wasm_table *validator_check_table(const struct validator *validator, uint32_t index)
{
    return &validator->module->tables[validator_check_index(validator, index, validator->module->table_count, "table")];
}

void validator_raise_ceiling(struct validator *validator)
{
    struct operand_stack *stack = &validator->stack;
    size_t depth = stack->top - stack->bottom, floor = stack->floor - stack->bottom;
    if (depth == stack->capacity)
        stack->bottom =
            vector_grow(validator->scratch, stack->bottom, &stack->capacity, depth + 1, sizeof *stack->bottom);
    stack->floor = stack->bottom + floor;
    stack->top = stack->bottom + depth;
    stack->ceiling = stack->top + 1;
}

void validator_check_missing_operand(const struct validator *validator, wasm_type expected)
{
    if (!VECTOR_LAST(&validator->blocks).is_unreachable)
        validator_fail(validator, "type mismatch: expected %s but the stack is empty",
                       expected == WASM_BOTTOM ? "a value" : wasm_type_name(expected).text);
}

wasm_type validator_pop_reference(struct validator *validator)
{
    wasm_type type = validator_pop_any(validator);
    if (type == WASM_BOTTOM)
        return WASM_REF(WASM_HEAP_BOTTOM, false);
    if (!wasm_is_ref(type))
        validator_fail(validator, "type mismatch: expected a reference but found %s", wasm_type_name(type).text);
    return type;
}

void validator_check_operands(struct validator *validator, struct type_list expected)
{
    uint32_t present = MIN(expected.count, operands_in_block(validator));
    for (uint32_t depth = 1; depth <= present; depth++) {
        wasm_type type = (validator->stack.top - depth)->type;
        if (type != expected.types[expected.count - depth])
            validator_check_subtype(validator, type, expected.types[expected.count - depth]);
    }
    if (present < expected.count)
        validator_check_missing_operand(validator, expected.types[expected.count - present - 1]);
    validator_spend(validator, present);
}
