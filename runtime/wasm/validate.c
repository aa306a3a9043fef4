/* The validator's loops, and the instructions that work on locals, numbers and the bytes of memories. */
#include "runtime/wasm/validator.h"

#include <inttypes.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { FIRST_STACK_CAPACITY = 64 };

struct validator *validator_open(struct wasm_module *module, struct arena *scratch,
                                 const struct wasm_watchdog *watchdog)
{
    struct validator *validator = ARENA_NEW(scratch, struct validator);
    *validator = (struct validator){.module = module, .scratch = scratch, .watchdog = watchdog};
    validator->stack.capacity = FIRST_STACK_CAPACITY;
    validator->stack.bottom = arena_alloc(scratch, FIRST_STACK_CAPACITY * sizeof(struct typed_operand));
    return validator;
}

void validator_allow_data(struct validator *validator)
{
    validator->may_name_data = true;
}

void validator_keep_allocations(struct validator *validator, struct arena *arena)
{
    uint32_t count = validator->allocations.count;
    size_t size = count * sizeof(struct wasm_allocation);
    if (size)
        validator->module->allocations = memcpy(arena_alloc_apart(arena, size), validator->allocations.items, size);
    validator->module->allocation_count = count;
}

/* Locals. */

static void list_locals(struct validator *validator, uint32_t end, wasm_type type)
{
    VECTOR_RESERVE(validator->scratch, &validator->listed_locals, end);
    while (validator->listed_locals.count < end)
        validator->listed_locals.items[validator->listed_locals.count++] = type;
}

static uint32_t read_locals(struct validator *validator, const struct wasm_signature *signature)
{
    struct wasm_reader *reader = &validator->reader;
    validator->listed_locals.count = validator->local_runs.count = 0;
    uint64_t total = 0;
    for (; total < signature->parameter_count; total++)
        list_locals(validator, total + 1, signature->parameters[total]);

    uint64_t most_listed = MIN(total + reader_left(reader), (uint64_t)WASM_MAX_LOCALS);
    for (uint32_t runs = reader_count(reader); runs > 0; runs--) {
        total += reader_u32(reader);
        wasm_type type = reader_value_type(reader);
        if (total > UINT32_MAX)
            reader_fail(reader, FAULT_MALFORMED, "too many locals");
        list_locals(validator, MIN(total, most_listed), type);
        VECTOR_PUSH(validator->scratch, &validator->local_runs, (struct local_run){total, type});
    }
    reader_check_limit(reader, total, WASM_MAX_LOCALS, "locals");
    VECTOR_RESERVE(validator->scratch, &validator->is_assigned, total);
    return total;
}

static wasm_type unlisted_local_type(const struct validator *validator, uint32_t index)
{
    validator_check_index(validator, index, validator->function->local_count, "local");
    uint32_t low = 0, high = validator->local_runs.count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (validator->local_runs.items[middle].end <= index)
            low = middle + 1;
        else
            high = middle;
    }
    return validator->local_runs.items[low].type;
}

ALWAYS_INLINE wasm_type local_type(const struct validator *validator, uint32_t index)
{
    return LIKELY(index < validator->listed_locals.count) ? validator->listed_locals.items[index]
                                                          : unlisted_local_type(validator, index);
}

ALWAYS_INLINE bool is_unassigned(const struct validator *validator, uint32_t index, wasm_type type)
{
    return UNLIKELY(!wasm_is_defaultable(type)) && index >= validator->blocks.items[0].signature.parameter_count &&
           !validator->is_assigned.items[index];
}

ALWAYS_INLINE void validate_local_get(struct validator *validator)
{
    uint32_t index = reader_u32(&validator->reader);
    wasm_type type = local_type(validator, index);
    if (is_unassigned(validator, index, type))
        validator_fail(validator, "uninitialized local %u", index);
    validator_push(validator, type);
}

ALWAYS_INLINE void validate_local_set(struct validator *validator, bool is_tee)
{
    uint32_t index = reader_u32(&validator->reader);
    wasm_type type = local_type(validator, index);
    if (is_tee)
        validator_replace(validator, type, type);
    else
        validator_pop(validator, type);
    if (is_unassigned(validator, index, type)) {
        validator->is_assigned.items[index] = true;
        VECTOR_PUSH(validator->scratch, &validator->assigned, index);
    }
}

/* Numbers. */

static unsigned lane_count(enum wasm_opcode opcode)
{
    switch (opcode) {
    case OP_I8X16_EXTRACT_LANE_S:
    case OP_I8X16_EXTRACT_LANE_U:
    case OP_I8X16_REPLACE_LANE: return 16;
    case OP_I16X8_EXTRACT_LANE_S:
    case OP_I16X8_EXTRACT_LANE_U:
    case OP_I16X8_REPLACE_LANE: return 8;
    case OP_I32X4_EXTRACT_LANE:
    case OP_I32X4_REPLACE_LANE:
    case OP_F32X4_EXTRACT_LANE:
    case OP_F32X4_REPLACE_LANE: return 4;
    default: return 2;
    }
}

static void check_lanes(const struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    unsigned flags = machine_ops[wasm_machine_op(instruction->opcode)].flags;
    if (flags & MOP_HAS_LANE)
        validator_check_lane(validator, instruction->lane, lane_count(instruction->opcode));
    if (flags & MOP_HAS_SHUFFLE)
        for (size_t i = 0; i < sizeof instruction->v128; i++)
            validator_check_lane(validator, instruction->v128[i], 2 * sizeof instruction->v128);
}

ALWAYS_INLINE void validate_numeric(struct validator *validator, enum wasm_opcode opcode)
{
    const struct machine_op_info *info = &machine_ops[wasm_machine_op(opcode)];
    if (UNLIKELY(info->input_count > 2))
        validator_pop(validator, info->inputs[2]);
    if (info->input_count > 1)
        validator_pop(validator, info->inputs[1]);
    validator_replace(validator, info->inputs[0], info->result);
}

ALWAYS_INLINE void validate_integer_constant(struct validator *validator, wasm_type type)
{
    reader_skip_signed(&validator->reader, type == WASM_I32 ? 32 : 64);
    validator_push(validator, type);
}

static void validate_select(struct validator *validator)
{
    validator_pop(validator, WASM_I32);
    wasm_type second = validator_pop_any(validator), first = validator_pop(validator, second);
    if (wasm_is_ref(first) || wasm_is_ref(second))
        validator_fail(validator, "type mismatch: a select of references must state its type");
    validator_push(validator, first == WASM_BOTTOM ? second : first);
}

static void validate_typed_select(struct validator *validator, wasm_type type)
{
    validator_pop(validator, WASM_I32);
    validator_pop(validator, type);
    validator_pop(validator, type);
    validator_push(validator, type);
}

static bool validate_basic(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    switch (instruction->opcode) {
    case OP_NOP:
    case OP_ATOMIC_FENCE: break;
    case OP_DROP: validator_pop_any(validator); break;
    case OP_SELECT: validate_select(validator); break;
    case OP_SELECT_TYPED: validate_typed_select(validator, instruction->type); break;
    case OP_F32_CONST: validator_push(validator, WASM_F32); break;
    case OP_F64_CONST: validator_push(validator, WASM_F64); break;
    case OP_V128_CONST: validator_push(validator, WASM_V128); break;
    default: return false;
    }
    return true;
}

/* Loads and stores. */

/* Returns the type of the address. */
ALWAYS_INLINE wasm_type check_memory_argument(const struct validator *validator,
                                              const struct wasm_instruction *instruction)
{
    wasm_type address = validator_memory_address(validator, instruction->index);
    if (instruction->alignment > wasm_opcodes[instruction->opcode].alignment)
        validator_fail(validator, "alignment must not be larger than natural");
    if (instruction->memory_offset > UINT32_MAX && address == WASM_I32)
        validator_fail(validator, "offset out of range: %" PRIu64, instruction->memory_offset);
    return address;
}

ALWAYS_INLINE void validate_access(struct validator *validator, const struct wasm_instruction *instruction)
{
    const struct wasm_opcode_info *info = &wasm_opcodes[instruction->opcode];
    wasm_type address = check_memory_argument(validator, instruction);
    if (info->immediates == IMM_LOAD) {
        validator_replace(validator, address, info->value);
        return;
    }
    validator_pop(validator, info->value);
    validator_pop(validator, address);
    if (info->immediates == IMM_LOAD_LANE)
        validator_push(validator, info->value);
}

static void check_accessed_lane(const struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    const struct wasm_opcode_info *info = &wasm_opcodes[instruction->opcode];
    if (info->immediates == IMM_LOAD_LANE || info->immediates == IMM_STORE_LANE)
        validator_check_lane(validator, instruction->lane, sizeof instruction->v128 >> info->alignment);
}

static void validate_atomic(struct validator *validator)
{
    const struct wasm_instruction *instruction = &validator->instruction;
    const struct wasm_opcode_info *info = &wasm_opcodes[instruction->opcode];
    enum atomic_kind kind = wasm_atomic_kind(instruction->opcode);
    wasm_type address = check_memory_argument(validator, instruction);
    if (instruction->alignment != info->alignment)
        validator_fail(validator, "atomic alignment must be natural");
    if (kind == ATOMIC_WAIT || kind == ATOMIC_CMPXCHG)
        validator_pop(validator, kind == ATOMIC_WAIT ? WASM_I64 : info->value);
    if (kind != ATOMIC_LOAD)
        validator_pop(validator, info->value);
    validator_pop(validator, address);
    if (kind != ATOMIC_STORE)
        validator_push(validator, kind == ATOMIC_WAIT ? WASM_I32 : info->value);
}

/* The loops. */

static void validate_rare_instruction(struct validator *validator)
{
    validator->reader.at = validator->start;
    wasm_read_instruction(&validator->reader, &validator->instruction);
    enum wasm_opcode opcode = validator->instruction.opcode;
    if (wasm_opcode_is_numeric(opcode)) {
        check_lanes(validator);
        validate_numeric(validator, opcode);
    } else if (wasm_opcode_is_access(opcode)) {
        check_accessed_lane(validator);
        validate_access(validator, &validator->instruction);
    } else if (wasm_opcode_is_atomic(opcode)) {
        validate_atomic(validator);
    } else {
        bool is_known = validate_control(validator) || validate_basic(validator) || validate_reference(validator) ||
                        validate_storage(validator);
        if (!is_known)
            UNREACHABLE();
    }
}

/* The commonest instructions take one dispatch, on their first byte, and read their own immediates. Returns
 * whether a block is still open. */
ALWAYS_INLINE bool validate_instruction(struct validator *validator)
{
    validator->start = validator->reader.at;
    enum wasm_opcode opcode = wasm_opcode_by_slot[reader_byte(&validator->reader)];
    if (opcode == OP_LOCAL_GET) {
        validate_local_get(validator);
        return true;
    }
    if (wasm_opcode_is_numeric(opcode)) {
        validate_numeric(validator, opcode);
        return true;
    }
    if (wasm_opcode_is_access(opcode)) {
        struct wasm_instruction access = {.opcode = opcode};
        reader_memory_argument(&validator->reader, &access);
        validate_access(validator, &access);
        return true;
    }
    switch (opcode) {
    case OP_LOCAL_SET: validate_local_set(validator, false); break;
    case OP_LOCAL_TEE: validate_local_set(validator, true); break;
    case OP_GLOBAL_GET: validate_global_get(validator); break;
    case OP_GLOBAL_SET: validate_global_set(validator); break;
    case OP_I32_CONST: validate_integer_constant(validator, WASM_I32); break;
    case OP_I64_CONST: validate_integer_constant(validator, WASM_I64); break;
    case OP_BLOCK:
    case OP_LOOP:
    case OP_IF:
    case OP_TRY: validate_block(validator, opcode); break;
    case OP_END: validate_end(validator); return validator->blocks.count;
    case OP_BR: validate_br(validator); break;
    case OP_BR_IF: validate_br_if(validator); break;
    case OP_CALL: validate_direct_call(validator); break;
    default: validate_rare_instruction(validator); return validator->blocks.count;
    }
    return true;
}

static void begin(struct validator *validator, struct wasm_function *function, struct wasm_signature signature)
{
    validator->function = function;
    validator->stack.top = validator->stack.ceiling = validator->stack.bottom;
    validator->max_blocks = 0;
    validator_open_block(validator, OP_BLOCK, &signature);
}

void validate_function(struct validator *validator, struct wasm_reader body, uint32_t index,
                       struct wasm_function *function)
{
    const struct wasm_signature *signature = wasm_function_signature(validator->module, index);
    reader_check_limit(&body, reader_left(&body), WASM_MAX_FUNCTION_SIZE, "bytes in a function");
    validator_spend(validator, reader_left(&body) + signature->parameter_count);

    validator->reader = body;
    validator->function_index = index;
    validator->has_affected_module = false;
    function->locals_offset = wasm_reader_offset(&body);
    function->local_count = read_locals(validator, signature);
    function->code_offset = wasm_reader_offset(&validator->reader);
    begin(validator, function, *signature);
    while (validate_instruction(validator))
        continue;
    if (reader_left(&validator->reader))
        reader_fail(&validator->reader, FAULT_MALFORMED, "section size mismatch: function %u goes on after its end",
                    index);
    function->end_offset = wasm_reader_offset(&validator->reader);
    function->max_operands = (uint32_t)(validator->stack.ceiling - validator->stack.bottom);
    function->max_blocks = validator->max_blocks;
}

static bool is_constant(enum wasm_opcode opcode)
{
    switch (opcode) {
    case OP_END:
    case OP_I32_CONST:
    case OP_I64_CONST:
    case OP_F32_CONST:
    case OP_F64_CONST:
    case OP_V128_CONST:
    case OP_I32_ADD:
    case OP_I32_SUB:
    case OP_I32_MUL:
    case OP_I64_ADD:
    case OP_I64_SUB:
    case OP_I64_MUL:
    case OP_GLOBAL_GET:
    case OP_REF_NULL:
    case OP_REF_FUNC:
    case OP_REF_I31:
    case OP_STRUCT_NEW:
    case OP_STRUCT_NEW_DEFAULT:
    case OP_ARRAY_NEW:
    case OP_ARRAY_NEW_DEFAULT:
    case OP_ARRAY_NEW_FIXED:
    case OP_ANY_CONVERT_EXTERN:
    case OP_EXTERN_CONVERT_ANY: return true;
    default: return false;
    }
}

uint32_t validate_constant(struct validator *validator, struct wasm_reader *reader, wasm_type type)
{
    uint32_t offset = wasm_reader_offset(reader);
    begin(validator, NULL, (struct wasm_signature){.result_count = 1, .results = &type});
    validator->reader = *reader;
    while (validator->blocks.count) {
        validator->start = validator->reader.at;
        if (!is_constant(wasm_peek_opcode(&validator->reader)))
            validator_fail(validator, "constant expression required");
        validator_spend(validator, 1);
        validate_instruction(validator);
    }
    reader->at = validator->reader.at;
    return offset;
}
