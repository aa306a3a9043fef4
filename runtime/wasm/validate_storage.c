/* Globals, linear memories and tables. */
#include "runtime/wasm/validator.h"

static void pop_three(struct validator *validator, wasm_type first, wasm_type second, wasm_type third)
{
    validator_pop(validator, third);
    validator_pop(validator, second);
    validator_pop(validator, first);
}

/* The operands of a copy. Its length has the narrower of the two address types. */
static void pop_copy(struct validator *validator, wasm_type to, wasm_type from)
{
    pop_three(validator, to, from, to == from ? to : WASM_I32);
}

static struct wasm_global *check_global(const struct validator *validator, uint32_t index)
{
    return &validator->module
                ->globals[validator_check_index(validator, index, validator->module->global_count, "global")];
}

void validate_global_get(struct validator *validator)
{
    uint32_t index = reader_u32(&validator->reader);
    const struct wasm_global *global = check_global(validator, index);
    if (!global->is_mutable)
        validator_push_from(validator, global->type, (struct wasm_origin){WASM_ORIGIN_GLOBAL, index});
    else if (validator->function)
        validator_push(validator, global->type);
    else
        validator_fail(validator, "constant expression required: global %u is mutable", index);
}

void validate_global_set(struct validator *validator)
{
    uint32_t index = reader_u32(&validator->reader);
    struct wasm_global *global = check_global(validator, index);
    if (!global->is_mutable)
        validator_fail(validator, "immutable global %u", index);
    validator_note_write(validator, &global->is_written);
    validator_pop(validator, global->type);
}

static bool validate_memory(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    switch (instruction->opcode) {
    case OP_MEMORY_GROW:
        validator_pop(validator, validator_memory_address(validator, instruction->index));
        /* fall through */
    case OP_MEMORY_SIZE: validator_push(validator, validator_memory_address(validator, instruction->index)); break;
    case OP_MEMORY_FILL: {
        wasm_type address = validator_memory_address(validator, instruction->index);
        pop_three(validator, address, WASM_I32, address);
        break;
    }
    case OP_MEMORY_COPY: {
        wasm_type to = validator_memory_address(validator, instruction->index);
        pop_copy(validator, to, validator_memory_address(validator, instruction->second_index));
        break;
    }
    case OP_MEMORY_INIT: {
        wasm_type address = validator_memory_address(validator, instruction->second_index);
        validator_check_data_index(validator, instruction->index);
        pop_three(validator, address, WASM_I32, WASM_I32);
        break;
    }
    case OP_DATA_DROP: validator_check_data_index(validator, instruction->index); break;
    default: return false;
    }
    return true;
}

static void validate_table(struct validator *validator, uint32_t index)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    struct wasm_table *table = validator_check_table(validator, index);
    wasm_type address = wasm_address_type(table->limits);
    if (instruction->opcode != OP_TABLE_GET && instruction->opcode != OP_TABLE_SIZE)
        validator_note_write(validator, &table->is_written);
    switch (instruction->opcode) {
    case OP_TABLE_SIZE: validator_push(validator, address); break;
    case OP_TABLE_GET:
        validator_pop(validator, address);
        validator_push(validator, table->type);
        break;
    case OP_TABLE_SET:
        validator_pop(validator, table->type);
        validator_pop(validator, address);
        break;
    case OP_TABLE_GROW:
        validator_pop(validator, address);
        validator_pop(validator, table->type);
        validator_push(validator, address);
        break;
    case OP_TABLE_FILL: pop_three(validator, address, table->type, address); break;
    case OP_TABLE_COPY: {
        const struct wasm_table *source = validator_check_table(validator, instruction->second_index);
        validator_check_subtype(validator, source->type, table->type);
        pop_copy(validator, address, wasm_address_type(source->limits));
        break;
    }
    case OP_TABLE_INIT:
        validator_check_subtype(validator, validator_check_element_index(validator, instruction->index), table->type);
        pop_three(validator, address, WASM_I32, WASM_I32);
        break;
    default: UNREACHABLE();
    }
}

bool validate_storage(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    switch (instruction->opcode) {
    case OP_TABLE_SIZE:
    case OP_TABLE_GET:
    case OP_TABLE_SET:
    case OP_TABLE_GROW:
    case OP_TABLE_FILL:
    case OP_TABLE_COPY: validate_table(validator, instruction->index); break;
    case OP_TABLE_INIT: validate_table(validator, instruction->second_index); break;
    case OP_ELEM_DROP: validator_check_element_index(validator, instruction->index); break;
    default: return validate_memory(validator);
    }
    return true;
}
