/* What the files of the validator share: its state, and its stacks of operands and blocks. */
#pragma once

#include "base/vector.h"
#include "runtime/wasm/validate.h"

struct typed_operand {
    wasm_type type;
    struct wasm_origin origin;
};

struct operand_stack {
    struct typed_operand *bottom;
    struct typed_operand *floor;   /* The first operand of the innermost block. */
    struct typed_operand *top;     /* Past the last one. */
    struct typed_operand *ceiling; /* The highest `top` of this function so far. */
    uint32_t capacity;
};

struct open_block {
    struct wasm_signature signature;
    enum wasm_opcode opcode; /* What began this part of it. A function's body is an OP_BLOCK. */
    uint32_t floor;          /* How many operands are below it. */
    uint32_t assigned_floor; /* How many locals had been assigned when it began. */
    uint32_t checked_by;     /* The offset of the last br_table that was checked against its label. */
    bool is_unreachable;
};

struct local_run {
    uint32_t end; /* The index after its last local. */
    wasm_type type;
};

struct type_list {
    const wasm_type *types;
    uint32_t count;
};

struct validator {
    struct wasm_module *module;
    struct arena *scratch;
    struct wasm_reader reader;
    const uint8_t *start;                /* Of the current instruction. */
    struct wasm_instruction instruction; /* Whole only for those that do not read their own immediates. */
    struct wasm_function *function;      /* NULL in a constant expression. */
    uint32_t function_index;
    bool has_affected_module; /* That function allocates a struct, or is the first to write a global or a table. */
    bool is_read_only;        /* The module is in use, and is not to be changed. */

    struct operand_stack stack;
    VECTOR(struct open_block) blocks;
    uint32_t max_blocks;

    /* A few bytes can declare many locals, so only as many are listed as the function has bytes. */
    VECTOR(wasm_type) listed_locals;
    VECTOR(struct local_run) local_runs;
    /* The locals without a default value that have been set: as a stack, and as a flag for each. */
    VECTOR(uint32_t) assigned;
    VECTOR(bool) is_assigned;

    VECTOR(struct wasm_allocation) allocations;
    bool may_name_data;
    const struct wasm_watchdog *watchdog;
    int64_t work_until_poll;
};

/* Writes what it finds to `function`. */
void validate_function(struct validator *validator, struct wasm_reader body, uint32_t index,
                       struct wasm_function *function);

/* The message gets the instruction, its function and its place. */
_Noreturn void validator_fail(const struct validator *validator, const char *format, ...) PRINTF_LIKE(2, 3);
void validator_poll(struct validator *validator);

static inline void validator_spend(struct validator *validator, size_t work)
{
    if (!work)
        return;
    validator->work_until_poll -= (int64_t)work;
    if (UNLIKELY(validator->work_until_poll < 0))
        validator_poll(validator);
}

static inline void validator_note_write(struct validator *validator, bool *is_written)
{
    if (LIKELY(*is_written))
        return;
    validator->has_affected_module = true;
    if (!validator->is_read_only)
        *is_written = true;
}

static inline uint32_t validator_check_index(const struct validator *validator, uint32_t index, uint32_t count,
                                             const char *space)
{
    if (UNLIKELY(index >= count))
        validator_fail(validator, "unknown %s %u", space, index);
    return index;
}

static inline void validator_check_lane(const struct validator *validator, unsigned lane, unsigned count)
{
    if (lane >= count)
        validator_fail(validator, "invalid lane index %u", lane);
}

const struct wasm_defined_type *validator_check_defined_type(const struct validator *validator, uint32_t index,
                                                             enum wasm_form form);
void validator_check_subtype(const struct validator *validator, wasm_type type, wasm_type expected);
void validator_check_data_index(const struct validator *validator, uint32_t index);
wasm_type validator_check_element_index(const struct validator *validator, uint32_t index);
struct wasm_table *validator_check_table(const struct validator *validator, uint32_t index);

/* By one operand. The stack may move. */
void validator_raise_ceiling(struct validator *validator);

static inline void validator_push_from(struct validator *validator, wasm_type type, struct wasm_origin origin)
{
    if (UNLIKELY(validator->stack.top == validator->stack.ceiling))
        validator_raise_ceiling(validator);
    *validator->stack.top++ = (struct typed_operand){type, origin};
}

static inline void validator_push(struct validator *validator, wasm_type type)
{
    validator_push_from(validator, type, (struct wasm_origin){0});
}

static inline uint32_t operands_in_block(const struct validator *validator)
{
    return (uint32_t)(validator->stack.top - validator->stack.floor);
}

/* Fails unless the code is unreachable. */
void validator_check_missing_operand(const struct validator *validator, wasm_type expected);

/* Returns the operand's own type, which is WASM_BOTTOM if unreachable code has none. */
static inline wasm_type validator_pop(struct validator *validator, wasm_type expected)
{
    if (UNLIKELY(validator->stack.top == validator->stack.floor)) {
        validator_check_missing_operand(validator, expected);
        return WASM_BOTTOM;
    }
    wasm_type type = (--validator->stack.top)->type;
    if (UNLIKELY(type != expected && expected != WASM_BOTTOM))
        validator_check_subtype(validator, type, expected);
    return type;
}

/* A pop and a push. */
static inline void validator_replace(struct validator *validator, wasm_type expected, wasm_type result)
{
    struct typed_operand *top = validator->stack.top;
    if (LIKELY(top != validator->stack.floor && top[-1].type == expected)) {
        top[-1] = (struct typed_operand){.type = result};
    } else {
        validator_pop(validator, expected);
        validator_push(validator, result);
    }
}

static inline wasm_type validator_pop_any(struct validator *validator)
{
    return validator_pop(validator, WASM_BOTTOM);
}

wasm_type validator_pop_reference(struct validator *validator);

/* Checks the top of the stack and leaves it as it is. */
void validator_check_operands(struct validator *validator, struct type_list expected);

static inline void validator_pop_all(struct validator *validator, struct type_list expected)
{
    for (uint32_t i = expected.count; i-- > 0;) {
        wasm_type found = validator_pop(validator, expected.types[i]);
        if (found == WASM_BOTTOM && operands_in_block(validator) == 0)
            break; /* The code is unreachable, so the rest may be missing too. */
    }
    validator_spend(validator, expected.count);
}

static inline void validator_push_all(struct validator *validator, struct type_list list)
{
    for (uint32_t i = 0; i < list.count; i++)
        validator_push(validator, list.types[i]);
    validator_spend(validator, list.count);
}

static inline struct type_list parameters_of(const struct wasm_signature *signature)
{
    return (struct type_list){signature->parameters, signature->parameter_count};
}

static inline struct type_list results_of(const struct wasm_signature *signature)
{
    return (struct type_list){signature->results, signature->result_count};
}

static inline wasm_type validator_memory_address(const struct validator *validator, uint32_t index)
{
    const struct wasm_module *module = validator->module;
    return wasm_address_type(
        module->memories[validator_check_index(validator, index, module->memory_count, "memory")].limits);
}

void validator_open_block(struct validator *validator, enum wasm_opcode opcode, const struct wasm_signature *signature);

/* The commonest instructions, which read their own immediates. */
void validate_block(struct validator *validator, enum wasm_opcode opcode);
void validate_end(struct validator *validator);
void validate_br(struct validator *validator);
void validate_br_if(struct validator *validator);
void validate_direct_call(struct validator *validator);
void validate_global_get(struct validator *validator);
void validate_global_set(struct validator *validator);

/* The others by family, once they have been read. Each returns false if the opcode is none of its own. */
bool validate_control(struct validator *validator);
bool validate_storage(struct validator *validator);
bool validate_reference(struct validator *validator);
