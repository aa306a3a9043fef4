/* What lives in an instance: globals, tables, memories and segments. */
#include "runtime/jit/lower/steps.h"

#include "runtime/jit/vm_config.h"

/* Globals. */

static struct place place_of_global(struct sink *sink, uint32_t index)
{
    const struct wasm_global *global = &sink->module->wasm->globals[index];
    return step_place_in_instance(sink->module->globals[index].offset, wasm_machine_type(global->type),
                                  global->is_mutable ? alias_of_global(index) : ALIAS_IMMUTABLE);
}

static value_id translate_global_get(struct sink *sink, uint32_t index)
{
    const struct global_layout *layout = &sink->module->globals[index];
    wasm_type type = sink->module->wasm->globals[index].type;
    if (layout->is_constant)
        return sink->constant(sink, type, layout->constant);
    return step_load(sink, place_of_global(sink, index), type);
}

/* Tables. */

static uint32_t table_alias(const struct module *module, uint32_t index)
{
    return module->wasm->tables[index].is_written ? ALIAS_TABLE : ALIAS_IMMUTABLE;
}

static value_id table_member(struct sink *sink, uint32_t index, uint32_t member, wasm_type type)
{
    const struct table_layout *layout = &sink->module->tables[index];
    uint32_t alias = table_alias(sink->module, index);
    return step_load(sink, step_place_in_instance(layout->offset + member, MT_I32, alias), type);
}

/* In the table's address type. */
static value_id table_size(struct sink *sink, uint32_t index)
{
    wasm_type type = wasm_address_type(sink->module->wasm->tables[index].limits);
    gc_ref constant = sink->module->tables[index].constant;
    return ref_is_null(constant) ? table_member(sink, index, TABLE_SIZE, type)
                                 : step_constant(sink, type, array_length(constant));
}

static struct place checked_table_element(struct sink *sink, uint32_t index, value_id at, enum trap if_outside)
{
    const struct wasm_table *table = &sink->module->wasm->tables[index];
    gc_ref constant = sink->module->tables[index].constant;
    wasm_type array = WASM_REF(WASM_HEAP_ARRAY, true);
    step_check(sink, wasm_machine_type(wasm_address_type(table->limits)), COND_LT_U, at, table_size(sink, index),
               if_outside);
    value_id elements = ref_is_null(constant) ? table_member(sink, index, TABLE_ELEMENTS, array)
                                              : step_constant(sink, array, ref_bits(constant));
    if (table->limits.is_64)
        at = step_unary(sink, MOP_I32_WRAP_I64, at);
    return step_place_of_element(elements, at, table->type, table_alias(sink->module, index));
}

value_id translate_indirect_callee(struct sink *sink, const struct wasm_instruction *instruction, value_id index)
{
    const struct wasm_module *wasm = sink->module->wasm;
    uint32_t table = instruction->second_index;
    wasm_type stored = wasm->tables[table].type, wanted = wasm->types[instruction->index].references[0];
    value_id callee = step_load(sink, checked_table_element(sink, table, index, TRAP_UNDEFINED_ELEMENT), stored);
    translate_null_check(sink, callee, TRAP_UNINITIALIZED_ELEMENT);
    if (!wasm_is_subtype(wasm, wasm_non_null(stored), wanted))
        step_cast(sink, callee, wasm_non_null(stored), wanted, TRAP_INDIRECT_CALL_TYPE);
    return callee;
}

/* Memories. */

static value_id memory_member(struct sink *sink, uint32_t index, uint32_t member, uint32_t alias)
{
    const struct memory_layout *layout = &sink->module->memories[index];
    return step_load(sink, step_place_in_instance(layout->offset + member, MT_I64, alias), WASM_I64);
}

static value_id memory_bytes(struct sink *sink, uint32_t index)
{
    return memory_member(sink, index, MEMORY_SIZE, ALIAS_MEMORY_SIZE);
}

static value_id translate_memory_size(struct sink *sink, uint32_t index)
{
    value_id shift = step_constant(sink, WASM_I64, MEMORY_PAGE_SHIFT);
    value_id pages = step_binary(sink, MOP_I64_SHR_U, memory_bytes(sink, index), shift);
    return sink->module->wasm->memories[index].limits.is_64 ? pages : step_unary(sink, MOP_I32_WRAP_I64, pages);
}

/* Guard pages cannot cover a 64-bit memory. */
static void check_bounds64(struct sink *sink, uint32_t index, value_id at, uint64_t offset, unsigned length)
{
    uint64_t reach = offset > UINT64_MAX - length ? UINT64_MAX : offset + length;
    value_id size = memory_bytes(sink, index);
    step_check(sink, MT_I64, COND_LT_U, at, size, TRAP_MEMORY_BOUNDS);
    value_id room = step_binary(sink, MOP_I64_SUB, size, at);
    step_check(sink, MT_I64, COND_GE_U, room, step_constant(sink, WASM_I64, reach), TRAP_MEMORY_BOUNDS);
}

struct place step_place_in_memory(struct sink *sink, const struct wasm_instruction *instruction, value_id at)
{
    uint32_t index = instruction->index;
    bool is_64 = sink->module->wasm->memories[index].limits.is_64;
    uint32_t base_offset = sink->module->memories[index].base_offset;
    uint64_t offset = instruction->memory_offset;
    struct place place = {NO_VALUE, at, {.type = wasm_opcodes[instruction->opcode].access, .alias = ALIAS_MEMORY}};
    if (is_64) {
        check_bounds64(sink, index, at, offset, machine_type_size(place.access.type));
        place.access.flags = IS_MEMORY64;
    } else {
        place.access.flags = MAY_TRAP;
        place.access.trap = TRAP_MEMORY_BOUNDS;
    }
    if (base_offset && offset <= GIB) {
        place.access.offset = (int32_t)(base_offset + offset);
        return place;
    }
    /* A large offset goes into the base, so that the index of a 32-bit memory stays an i32. */
    place.base = memory_member(sink, index, MEMORY_BASE, ALIAS_IMMUTABLE);
    if (offset > GIB)
        place.base = step_binary(sink, MOP_I64_ADD, place.base, step_constant(sink, WASM_I64, offset));
    else
        place.access.offset = (int32_t)offset;
    return place;
}

value_id translate_memory_access(struct sink *sink, const struct wasm_instruction *instruction,
                                 const value_id *operands)
{
    const struct wasm_opcode_info *info = &wasm_opcodes[instruction->opcode];
    struct place place = step_place_in_memory(sink, instruction, operands[0]);
    if (info->immediates == IMM_LOAD)
        return step_load(sink, place, info->value);
    if (info->immediates == IMM_STORE)
        return step_access(sink, DO_STORE, place, operands[1], WASM_BOTTOM);
    place.access.lane = instruction->lane;
    if (info->immediates == IMM_LOAD_LANE)
        return step_access(sink, DO_LOAD_LANE, place, operands[1], WASM_V128);
    return step_access(sink, DO_STORE_LANE, place, operands[1], WASM_BOTTOM);
}

static bool is_bulk_in_near_memory(const struct module *module, const struct wasm_instruction *instruction)
{
    bool is_bulk = instruction->opcode == OP_MEMORY_FILL ||
                   (instruction->opcode == OP_MEMORY_COPY && instruction->second_index == 0);
    return is_bulk && instruction->index == 0 && module->memories[0].base_offset &&
           !module->wasm->memories[0].limits.is_64;
}

/* The builtin takes the instruction's operands, and then its immediates with the destination first. */
static value_id call_builtin(struct sink *sink, enum builtin builtin, wasm_type result,
                             const struct wasm_instruction *instruction, const value_id *operands)
{
    enum wasm_immediates immediates = wasm_opcodes[instruction->opcode].immediates;
    bool source_first = immediates == IMM_DATA_MEMORY || immediates == IMM_ELEMENT_TABLE;
    value_id arguments[BUILTIN_MAX_ARGUMENTS];
    uint32_t count = translate_operand_count(sink->module, instruction);
    for (uint32_t i = 0; i < count; i++)
        arguments[i] = operands[i];
    arguments[count++] = step_constant(sink, WASM_I32, source_first ? instruction->second_index : instruction->index);
    if (source_first || immediates == IMM_MEMORY_MEMORY || immediates == IMM_TABLE_TABLE)
        arguments[count++] =
            step_constant(sink, WASM_I32, source_first ? instruction->index : instruction->second_index);
    if (is_bulk_in_near_memory(sink->module, instruction))
        return step_bulk(sink, builtin, WASM_I8, result, arguments, count);
    return step_builtin(sink, builtin, result, arguments, count);
}

value_id translate_instance_instruction(struct sink *sink, const struct wasm_instruction *instruction,
                                        const value_id *operands)
{
    static const uint8_t plain_builtins[OP_FIRST_ACCESS] = {
        [OP_MEMORY_INIT] = BUILTIN_MEMORY_INIT, [OP_MEMORY_COPY] = BUILTIN_MEMORY_COPY,
        [OP_MEMORY_FILL] = BUILTIN_MEMORY_FILL, [OP_DATA_DROP] = BUILTIN_DATA_DROP,
        [OP_TABLE_INIT] = BUILTIN_TABLE_INIT,   [OP_TABLE_COPY] = BUILTIN_TABLE_COPY,
        [OP_TABLE_FILL] = BUILTIN_TABLE_FILL,   [OP_ELEM_DROP] = BUILTIN_ELEM_DROP,
    };
    const struct wasm_module *wasm = sink->module->wasm;
    uint32_t index = instruction->index;
    switch (instruction->opcode) {
    case OP_GLOBAL_GET: return translate_global_get(sink, index);
    case OP_GLOBAL_SET: step_store(sink, place_of_global(sink, index), operands[0]); return NO_VALUE;
    case OP_TABLE_GET:
        return step_load(sink, checked_table_element(sink, index, operands[0], TRAP_TABLE_BOUNDS),
                         wasm->tables[index].type);
    case OP_TABLE_SET:
        step_store(sink, checked_table_element(sink, index, operands[0], TRAP_TABLE_BOUNDS), operands[1]);
        return NO_VALUE;
    case OP_TABLE_SIZE: return table_size(sink, index);
    case OP_TABLE_GROW:
        return call_builtin(sink, BUILTIN_TABLE_GROW, wasm_address_type(wasm->tables[index].limits), instruction,
                            operands);
    case OP_MEMORY_SIZE: return translate_memory_size(sink, index);
    case OP_MEMORY_GROW:
        return call_builtin(sink, BUILTIN_MEMORY_GROW, wasm_address_type(wasm->memories[index].limits), instruction,
                            operands);
    default: return call_builtin(sink, plain_builtins[instruction->opcode], WASM_BOTTOM, instruction, operands);
    }
}
