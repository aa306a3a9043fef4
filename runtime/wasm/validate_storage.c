/* Globals, linear memories and tables. */
#include "runtime/wasm/validator.h"

#include <inttypes.h>

static void pop_three(struct validator *validator, wasm_type first, wasm_type second, wasm_type third)
{
    validator_pop(validator, third);
    validator_pop(validator, second);
    validator_pop(validator, first);
}

/* The operands of a copy. Its length has the narrower of the two address types. */
static void pop_copy(struct validator *validator, struct wasm_limits to, struct wasm_limits from)
{
    pop_three(validator, wasm_address_type(to), wasm_address_type(from), to.is_64 && from.is_64 ? WASM_I64 : WASM_I32);
}

static struct wasm_global *check_global(const struct validator *validator, uint32_t index)
{
    return &validator->module
                ->globals[validator_check_index(validator, index, validator->module->global_count, "global")];
}

static void validate_global_get(struct validator *validator, uint32_t index)
{
    const struct wasm_global *global = check_global(validator, index);
    if (!global->is_mutable)
        validator_push_from(validator, global->type, (struct wasm_origin){WASM_ORIGIN_GLOBAL, index});
    else if (validator->function)
        validator_push(validator, global->type);
    else
        validator_fail(validator, "constant expression required: global %u is mutable", index);
}

static void validate_global_set(struct validator *validator, uint32_t index)
{
    struct wasm_global *global = check_global(validator, index);
    if (!global->is_mutable)
        validator_fail(validator, "immutable global %u", index);
    global->is_written = true;
    validator_pop(validator, global->type);
}

static struct wasm_memory *check_memory(const struct validator *validator, uint32_t index)
{
    return &validator->module
                ->memories[validator_check_index(validator, index, validator->module->memory_count, "memory")];
}

static wasm_type memory_address(const struct validator *validator, uint32_t index)
{
    return wasm_address_type(check_memory(validator, index)->limits);
}

void validate_access(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    const struct wasm_opcode_info *info = &wasm_opcodes[instruction->opcode];
    wasm_type address = memory_address(validator, instruction->index);
    if (instruction->alignment > info->alignment)
        validator_fail(validator, "alignment must not be larger than natural");
    if (address == WASM_I32 && instruction->memory_offset > UINT32_MAX)
        validator_fail(validator, "offset out of range: %" PRIu64, instruction->memory_offset);
    if (info->immediates == IMM_LOAD_LANE || info->immediates == IMM_STORE_LANE)
        validator_check_lane(validator, instruction->lane, sizeof instruction->v128 >> info->alignment);

    if (info->immediates != IMM_LOAD)
        validator_pop(validator, info->value);
    validator_pop(validator, address);
    if (info->immediates == IMM_LOAD || info->immediates == IMM_LOAD_LANE)
        validator_push(validator, info->value);
}

static bool validate_memory(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    switch (instruction->opcode) {
    case OP_MEMORY_GROW:
        validator_pop(validator, memory_address(validator, instruction->index));
        /* fall through */
    case OP_MEMORY_SIZE: validator_push(validator, memory_address(validator, instruction->index)); break;
    case OP_MEMORY_FILL: {
        wasm_type address = memory_address(validator, instruction->index);
        pop_three(validator, address, WASM_I32, address);
        break;
    }
    case OP_MEMORY_COPY: {
        const struct wasm_memory *to = check_memory(validator, instruction->index);
        pop_copy(validator, to->limits, check_memory(validator, instruction->second_index)->limits);
        break;
    }
    case OP_MEMORY_INIT: {
        wasm_type address = memory_address(validator, instruction->second_index);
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
    table->is_written |= instruction->opcode != OP_TABLE_GET && instruction->opcode != OP_TABLE_SIZE;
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
        pop_copy(validator, table->limits, source->limits);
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
    case OP_GLOBAL_GET: validate_global_get(validator, instruction->index); break;
    case OP_GLOBAL_SET: validate_global_set(validator, instruction->index); break;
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
