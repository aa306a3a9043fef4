/* What the files of the validator share: its state, and its stacks of operands and blocks. */
#pragma once

#include "base/vector.h"
#include "runtime/wasm/validate.h"

struct typed_operand {
    wasm_type type;
    struct wasm_origin origin;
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
    struct wasm_instruction instruction;
    struct wasm_function *function; /* NULL in a constant expression. */

    VECTOR(struct typed_operand) operands;
    VECTOR(struct open_block) blocks;
    uint32_t max_operands, max_blocks;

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

/* The message gets the instruction, its function and its place. */
_Noreturn void validator_fail(const struct validator *validator, const char *format, ...) PRINTF_LIKE(2, 3);
void validator_poll(struct validator *validator);

static inline void validator_spend(struct validator *validator, size_t work)
{
    validator->work_until_poll -= (int64_t)work;
    if (UNLIKELY(validator->work_until_poll < 0))
        validator_poll(validator);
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

static inline void validator_push_from(struct validator *validator, wasm_type type, struct wasm_origin origin)
{
    VECTOR_PUSH(validator->scratch, &validator->operands, (struct typed_operand){type, origin});
    validator->max_operands = MAX(validator->max_operands, validator->operands.count);
}

static inline void validator_push(struct validator *validator, wasm_type type)
{
    validator_push_from(validator, type, (struct wasm_origin){0});
}

static inline uint32_t operands_in_block(const struct validator *validator)
{
    return validator->operands.count - VECTOR_LAST(&validator->blocks).floor;
}

/* Fails unless the code is unreachable. */
void validator_check_missing_operand(const struct validator *validator, wasm_type expected);

/* Returns the operand's own type, which is WASM_BOTTOM if unreachable code has none. */
static inline wasm_type validator_pop(struct validator *validator, wasm_type expected)
{
    if (UNLIKELY(operands_in_block(validator) == 0)) {
        validator_check_missing_operand(validator, expected);
        return WASM_BOTTOM;
    }
    wasm_type type = VECTOR_POP(&validator->operands).type;
    if (type != expected && expected != WASM_BOTTOM)
        validator_check_subtype(validator, type, expected);
    return type;
}

static inline wasm_type validator_pop_any(struct validator *validator)
{
    return validator_pop(validator, WASM_BOTTOM);
}

wasm_type validator_pop_reference(struct validator *validator);
/* Checks the top of the stack and leaves it as it is. */
void validator_check_operands(struct validator *validator, struct type_list expected);
void validator_pop_all(struct validator *validator, struct type_list expected);
void validator_push_all(struct validator *validator, struct type_list list);

static inline struct type_list parameters_of(const struct wasm_signature *signature)
{
    return (struct type_list){signature->parameters, signature->parameter_count};
}

static inline struct type_list results_of(const struct wasm_signature *signature)
{
    return (struct type_list){signature->results, signature->result_count};
}

/* The current instruction, by family. Each returns false if the opcode is none of its own. */
bool validate_control(struct validator *validator);
bool validate_storage(struct validator *validator);
bool validate_reference(struct validator *validator);
void validate_access(struct validator *validator);

void validator_open_block(struct validator *validator, enum wasm_opcode opcode, struct wasm_signature signature);
/* Moves past as many plainly valid instructions of the commonest kinds as it can. */
void validate_quickly(struct validator *validator);
