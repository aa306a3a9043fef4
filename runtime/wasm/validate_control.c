/* Blocks, branches, calls and exceptions. */
#include "runtime/wasm/validator.h"

/* Blocks. */

static inline void open_block(struct validator *validator, enum wasm_opcode opcode,
                              const struct wasm_signature *signature)
{
    if (UNLIKELY(validator->blocks.count == validator->max_blocks)) {
        validator->max_blocks++;
        VECTOR_RESERVE(validator->scratch, &validator->blocks, validator->max_blocks);
    }
    validator->stack.floor = validator->stack.top;
    uint32_t floor = (uint32_t)(validator->stack.top - validator->stack.bottom);
    validator->blocks.items[validator->blocks.count++] =
        (struct open_block){*signature, opcode, floor, validator->assigned.count, 0, false};
}

void validator_open_block(struct validator *validator, enum wasm_opcode opcode, const struct wasm_signature *signature)
{
    open_block(validator, opcode, signature);
}

static void begin_block(struct validator *validator, enum wasm_opcode opcode, const struct wasm_signature *signature)
{
    validator_pop_all(validator, parameters_of(signature));
    open_block(validator, opcode, signature);
    validator_push_all(validator, parameters_of(signature));
}

/* What an instruction does besides beginning its block. */
static inline void prepare_block(struct validator *validator, enum wasm_opcode opcode)
{
    if (opcode == OP_IF)
        validator_pop(validator, WASM_I32);
    else if (opcode == OP_LOOP)
        validator->function->has_loops = true;
    else if (opcode == OP_TRY)
        validator->function->has_handlers = true;
}

void validate_block(struct validator *validator, enum wasm_opcode opcode)
{
    if (LIKELY(reader_byte_if(&validator->reader, CODE_EMPTY_BLOCK))) {
        prepare_block(validator, opcode);
        open_block(validator, opcode, &(struct wasm_signature){0});
        return;
    }
    struct wasm_signature signature = reader_block_type(&validator->reader);
    prepare_block(validator, opcode);
    begin_block(validator, opcode, &signature);
}

static inline void end_part(struct validator *validator, const struct open_block *block)
{
    validator_pop_all(validator, results_of(&block->signature));
    if (UNLIKELY(validator->stack.top != validator->stack.floor))
        validator_fail(validator, "type mismatch: a value of type %s is left on the stack",
                       wasm_type_name(validator->stack.top[-1].type).text);
    while (validator->assigned.count > block->assigned_floor)
        validator->is_assigned.items[VECTOR_POP(&validator->assigned)] = false;
}

/* Ends the part of the innermost block that is open, and begins one with these operands. */
static void next_part(struct validator *validator, enum wasm_opcode opcode, struct type_list operands)
{
    struct open_block *block = &VECTOR_LAST(&validator->blocks);
    end_part(validator, block);
    block->opcode = opcode;
    block->is_unreachable = false;
    validator_push_all(validator, operands);
}

void validate_end(struct validator *validator)
{
    const struct open_block *block = &VECTOR_LAST(&validator->blocks);
    bool has_values = block->signature.parameter_count || block->signature.result_count;
    if (has_values && block->opcode == OP_IF)
        next_part(validator, OP_ELSE, parameters_of(&block->signature));
    end_part(validator, block);
    validator_push_all(validator, results_of(&block->signature));
    if (--validator->blocks.count)
        validator->stack.floor = validator->stack.bottom + block[-1].floor;
}

/* The instruction may only follow a part that one of these two began. */
static void check_follows(const struct validator *validator, enum wasm_opcode one, enum wasm_opcode other)
{
    enum wasm_opcode open = VECTOR_LAST(&validator->blocks).opcode;
    char name[WASM_OPCODE_NAME_SIZE];
    if (open != one && open != other)
        reader_fail(&validator->reader, FAULT_MALFORMED, "END opcode expected, but found a misplaced %s",
                    wasm_opcode_name(validator->instruction.opcode, name));
}

static void become_unreachable(struct validator *validator)
{
    validator->stack.top = validator->stack.floor;
    VECTOR_LAST(&validator->blocks).is_unreachable = true;
}

/* Branches. */

static inline struct open_block *block_at(const struct validator *validator, uint32_t label)
{
    uint32_t count = validator->blocks.count;
    return &validator->blocks.items[count - 1 - validator_check_index(validator, label, count, "label")];
}

static inline struct type_list label_types(const struct validator *validator, uint32_t label)
{
    const struct open_block *block = block_at(validator, label);
    return block->opcode == OP_LOOP ? parameters_of(&block->signature) : results_of(&block->signature);
}

static inline void leave_with(struct validator *validator, struct type_list types)
{
    validator_pop_all(validator, types);
    become_unreachable(validator);
}

static inline void maybe_leave_with(struct validator *validator, struct type_list types)
{
    validator_pop_all(validator, types);
    validator_push_all(validator, types);
}

void validate_br(struct validator *validator)
{
    leave_with(validator, label_types(validator, reader_u32(&validator->reader)));
}

void validate_br_if(struct validator *validator)
{
    uint32_t label = reader_u32(&validator->reader);
    validator_pop(validator, WASM_I32);
    maybe_leave_with(validator, label_types(validator, label));
}

static void validate_br_table(struct validator *validator)
{
    struct wasm_instruction *instruction = &validator->instruction;
    validator_pop(validator, WASM_I32);
    struct type_list by_default = label_types(validator, instruction->index);
    while (instruction->list.count) {
        uint32_t label = wasm_next_label(&instruction->list);
        struct type_list types = label_types(validator, label);
        if (types.count != by_default.count)
            validator_fail(validator, "type mismatch: label %u takes %u values and the default takes %u", label,
                           types.count, by_default.count);
        struct open_block *block = block_at(validator, label);
        if (types.count && block->checked_by != instruction->offset)
            validator_check_operands(validator, types);
        block->checked_by = instruction->offset;
    }
    leave_with(validator, by_default);
}

/* A branch that, if taken, hands a reference to the label above the other operands. */
static void maybe_leave_with_reference(struct validator *validator, wasm_type reference)
{
    struct type_list types = label_types(validator, validator->instruction.index);
    if (types.count == 0)
        validator_fail(validator, "type mismatch: the label takes no reference");
    validator_check_subtype(validator, reference, types.types[--types.count]);
    maybe_leave_with(validator, types);
}

static void validate_br_on_null(struct validator *validator)
{
    wasm_type reference = validator_pop_reference(validator);
    maybe_leave_with(validator, label_types(validator, validator->instruction.index));
    validator_push(validator, wasm_non_null(reference));
}

static void validate_br_on_cast(struct validator *validator, bool leaves_on_success)
{
    wasm_type source = validator->instruction.source_type, target = validator->instruction.type;
    wasm_type rest = wasm_is_nullable(target) ? wasm_non_null(source) : source;
    validator_check_subtype(validator, target, source);
    validator_pop(validator, source);
    maybe_leave_with_reference(validator, leaves_on_success ? target : rest);
    validator_push(validator, leaves_on_success ? rest : target);
}

/* Calls. */

static const struct wasm_signature *direct_callee(const struct validator *validator, uint32_t index)
{
    const struct wasm_module *module = validator->module;
    return wasm_function_signature(module, validator_check_index(validator, index, module->function_count, "function"));
}

static const struct wasm_signature *indirect_callee(struct validator *validator)
{
    const struct wasm_table *table = validator_check_table(validator, validator->instruction.second_index);
    const struct wasm_defined_type *type =
        validator_check_defined_type(validator, validator->instruction.index, WASM_FORM_FUNCTION);
    validator_check_subtype(validator, table->type, WASM_FUNCREF);
    validator_pop(validator, wasm_address_type(table->limits));
    return &type->signature;
}

static const struct wasm_signature *referenced_callee(struct validator *validator)
{
    const struct wasm_defined_type *type =
        validator_check_defined_type(validator, validator->instruction.index, WASM_FORM_FUNCTION);
    validator_pop(validator, WASM_REF(validator->instruction.index, true));
    return &type->signature;
}

static inline void validate_call(struct validator *validator, const struct wasm_signature *callee)
{
    validator->function->has_calls = true;
    validator_pop_all(validator, parameters_of(callee));
    validator_push_all(validator, results_of(callee));
}

void validate_direct_call(struct validator *validator)
{
    validate_call(validator, direct_callee(validator, reader_u32(&validator->reader)));
}

static struct type_list own_results(const struct validator *validator)
{
    return results_of(&validator->blocks.items[0].signature);
}

static void check_lists_match(struct validator *validator, struct type_list given, struct type_list expected)
{
    if (given.count != expected.count)
        validator_fail(validator, "type mismatch: expected %u values but found %u", expected.count, given.count);
    for (uint32_t i = 0; i < given.count; i++)
        validator_check_subtype(validator, given.types[i], expected.types[i]);
    validator_spend(validator, given.count);
}

static void validate_tail_call(struct validator *validator, const struct wasm_signature *callee)
{
    validator->function->has_calls = true;
    check_lists_match(validator, results_of(callee), own_results(validator));
    leave_with(validator, parameters_of(callee));
}

/* Exceptions. */

static struct type_list tag_payload(const struct validator *validator, uint32_t tag)
{
    const struct wasm_module *module = validator->module;
    return parameters_of(wasm_tag_signature(module, validator_check_index(validator, tag, module->tag_count, "tag")));
}

static void validate_catch_clause(struct validator *validator, struct wasm_catch clause)
{
    struct type_list payload = clause.has_tag ? tag_payload(validator, clause.tag) : (struct type_list){0};
    struct type_list expected = label_types(validator, clause.label);
    if (clause.has_reference) {
        if (expected.count == 0)
            validator_fail(validator, "type mismatch: label %u takes no exnref", clause.label);
        validator_check_subtype(validator, wasm_non_null(WASM_EXNREF), expected.types[--expected.count]);
    }
    check_lists_match(validator, payload, expected);
}

static void validate_rethrow(struct validator *validator, uint32_t label)
{
    enum wasm_opcode part = block_at(validator, label)->opcode;
    if (part != OP_CATCH && part != OP_CATCH_ALL)
        validator_fail(validator, "invalid rethrow label %u", label);
    become_unreachable(validator);
}

static bool validate_exception(struct validator *validator)
{
    struct wasm_instruction *instruction = &validator->instruction;
    switch (instruction->opcode) {
    case OP_TRY_TABLE:
        while (instruction->list.count)
            validate_catch_clause(validator, wasm_next_catch(&instruction->list));
        validator->function->has_handlers = true;
        begin_block(validator, OP_TRY_TABLE, &instruction->block);
        break;
    case OP_CATCH:
        check_follows(validator, OP_TRY, OP_CATCH);
        next_part(validator, OP_CATCH, tag_payload(validator, instruction->index));
        break;
    case OP_CATCH_ALL:
        check_follows(validator, OP_TRY, OP_CATCH);
        next_part(validator, OP_CATCH_ALL, (struct type_list){0});
        break;
    case OP_DELEGATE:
        check_follows(validator, OP_TRY, OP_TRY);
        validator_check_index(validator, instruction->index, validator->blocks.count - 1, "label");
        validate_end(validator);
        break;
    case OP_THROW: leave_with(validator, tag_payload(validator, instruction->index)); break;
    case OP_THROW_REF:
        validator_pop(validator, WASM_EXNREF);
        become_unreachable(validator);
        break;
    case OP_RETHROW: validate_rethrow(validator, instruction->index); break;
    default: return false;
    }
    return true;
}

bool validate_control(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    switch (instruction->opcode) {
    case OP_UNREACHABLE: become_unreachable(validator); break;
    case OP_ELSE:
        check_follows(validator, OP_IF, OP_IF);
        next_part(validator, OP_ELSE, parameters_of(&VECTOR_LAST(&validator->blocks).signature));
        break;
    case OP_BR_TABLE: validate_br_table(validator); break;
    case OP_BR_ON_NULL: validate_br_on_null(validator); break;
    case OP_BR_ON_NON_NULL:
        maybe_leave_with_reference(validator, wasm_non_null(validator_pop_reference(validator)));
        break;
    case OP_BR_ON_CAST: validate_br_on_cast(validator, true); break;
    case OP_BR_ON_CAST_FAIL: validate_br_on_cast(validator, false); break;
    case OP_RETURN: leave_with(validator, own_results(validator)); break;
    case OP_CALL_INDIRECT: validate_call(validator, indirect_callee(validator)); break;
    case OP_CALL_REF: validate_call(validator, referenced_callee(validator)); break;
    case OP_RETURN_CALL: validate_tail_call(validator, direct_callee(validator, instruction->index)); break;
    case OP_RETURN_CALL_INDIRECT: validate_tail_call(validator, indirect_callee(validator)); break;
    case OP_RETURN_CALL_REF: validate_tail_call(validator, referenced_callee(validator)); break;
    default: return validate_exception(validator);
    }
    return true;
}
