/* The state of one baseline compilation, and the parts that share it.
 *
 * Locals live in the frame. Each operand has a home in the frame too, but the top few may instead be in a register, or
 * still be the local that they were read from. Below a block's own operands all are at home or constant, so the paths
 * that meet at a label need agree on nothing but where the label's values go. */
#pragma once

#include "runtime/jit/emitter.h"
#include "runtime/jit/lower/translate.h"
#include "runtime/jit/moves.h"
#include "runtime/jit/profile.h"
#include "runtime/jit/profile_memory.h"

enum stack_place { AT_HOME, IN_REGISTER, IN_LOCAL, IS_CONSTANT };

/* A value on the operand stack. */
struct stack_value {
    wasm_type type;
    uint8_t place;  /* An enum stack_place. */
    bool is_caught; /* No operand, but the exception that a legacy catch block keeps for `rethrow`. */
    uint32_t home;  /* From sp. */
    slot_set slots; /* The references in the frame up to and with this value, if it is below `mapped`. */
    union {
        reg reg;
        uint32_t local_home;
        uint64_t bits;
        const uint64_t *v128;
    };
};

enum { NO_HANDLER = UINT32_MAX };

/* A block that is open. The function's body is the first. */
struct block {
    enum wasm_opcode opcode; /* The last that began or divided it: an `if` becomes OP_ELSE, a `try` OP_CATCH. */
    struct wasm_signature signature;
    uint32_t base;    /* The height of the stack below its parameters. */
    uint32_t handler; /* The block whose landing pad serves calls in this one, or NO_HANDLER. */
    label target;     /* Where a branch to it goes. */
    label next_arm;   /* Of an `if`, or of a `try` whose catches so far did not match. */
    label pad;        /* Of a `try` or `try_table`, once something in it may throw. */
    struct wasm_list catches;
    /* Where the br_table at `table_offset` goes on its way here. */
    uint32_t table_offset;
    label table_target;
};

/* A test that has not been emitted, on values that have left the stack. */
struct test {
    struct operation operation;
    struct operand inputs[2];
};

struct loop_entry {
    struct loop_profile *loop;
    label place;
};

struct compiler {
    struct function *function;
    const _Atomic uint32_t *interrupt;
    struct code *code; /* The result. */

    struct sink sink;
    struct emitter *emitter;
    struct masm *masm;
    struct arena *arena;
    const struct module *module;
    const struct wasm_function *source;
    struct wasm_reader reader;
    bool reachable;

    wasm_type *local_types;
    uint32_t *local_homes;
    slot_set local_slots;
    uint32_t locals_end, frame_size;

    struct stack_value *stack;
    uint32_t height;
    uint32_t settled; /* Values below this are at home or constant. */
    uint32_t mapped;  /* Values below this have their `slots`. Never above `settled`. */
    reg_set free_regs;
    reg_set held_regs; /* Inputs of the operation in hand, which must not be taken for anything else. */

    struct block *blocks;
    uint32_t depth;
    VECTOR(struct move) moves;
    VECTOR(value_id) operands;

    struct profile *profile; /* NULL when there is no tier to move up to. */
    VECTOR(struct profile_site) sites;
    struct profile_memory profile_memory;
    uint32_t stretch_start; /* The offset from which the work of running the body has not been counted. */
    VECTOR(struct loop_entry) loop_entries;
    label leave_loop, enter_loop;
    uint32_t transfer_costs; /* Of the loops so far. */
};

static inline struct address frame_slot(uint32_t home)
{
    return address_at(REG_SP, (int32_t)home);
}

static inline struct block *block_at(struct compiler *c, uint32_t label_index)
{
    return &c->blocks[c->depth - 1 - label_index];
}

/* stack.c: values, registers and stack maps. */

static inline uint32_t home_size(wasm_type type)
{
    static const uint8_t sizes[WASM_REF_BIT] = {[WASM_BOTTOM] = sizeof(gc_ref),
                                                [WASM_I32] = 4,
                                                [WASM_I64] = 8,
                                                [WASM_F32] = 4,
                                                [WASM_F64] = 8,
                                                [WASM_V128] = 16};
    return sizes[type % WASM_REF_BIT];
}

/* The home of a value of this type that follows what ends at *end, which it moves. */
static inline uint32_t next_home(uint32_t *end, wasm_type type)
{
    uint32_t home = (uint32_t)align_up(*end, home_size(type));
    *end = home + home_size(type);
    return home;
}

/* Where the homes of the values below `height` end. */
static inline uint32_t homes_end(const struct compiler *c, uint32_t height)
{
    return height ? c->stack[height - 1].home + home_size(c->stack[height - 1].type) : c->locals_end;
}

static inline struct operand value_operand(const struct stack_value *value)
{
    switch (value->place) {
    case IN_REGISTER: return operand_reg(value->reg);
    case IN_LOCAL: return operand_mem(frame_slot(value->local_home));
    case IS_CONSTANT:
        return value->type == WASM_V128 ? operand_v128((const uint8_t *)value->v128)
                                        : operand_imm((int64_t)value->bits);
    default: return operand_mem(frame_slot(value->home));
    }
}

/* Where the value is now. If that is a register, it is held until release_registers. */
static inline struct operand hold_value(struct compiler *c, value_id value)
{
    if (c->stack[value].place == IN_REGISTER)
        c->held_regs |= REG_BIT(c->stack[value].reg);
    return value_operand(&c->stack[value]);
}

static inline void release_registers(struct compiler *c)
{
    c->held_regs = 0;
}

struct stack_value *baseline_push_at_home(struct compiler *c, wasm_type type);
void baseline_push_register(struct compiler *c, wasm_type type, reg r);
void baseline_push_constant(struct compiler *c, wasm_type type, const uint64_t bits[2]);
void baseline_push_local(struct compiler *c, uint32_t local);
/* From a register that is free, or from memory outside the frame. */
void baseline_push_from(struct compiler *c, wasm_type type, struct operand source);
void baseline_pop_to(struct compiler *c, uint32_t height);
/* Pops to `height`, and pushes what was `value`. */
void baseline_replace_top(struct compiler *c, uint32_t height, value_id value);

/* These two hold the register. The first takes one that holds no value. */
reg baseline_take_register(struct compiler *c, wasm_type type);
reg baseline_value_register(struct compiler *c, value_id value);

/* Sends all values below `height` home, but for constants. */
void baseline_settle(struct compiler *c, uint32_t height);
/* Sends the whole stack home, and the constants among the top `count` as well. */
void baseline_settle_for_label(struct compiler *c, uint32_t count);
/* Before the local changes. */
void baseline_detach_from_local(struct compiler *c, uint32_t local, uint32_t height);
/* Gives the emitter the map of the locals and of the values below `height`. */
void baseline_update_map(struct compiler *c, uint32_t height);

/* operations.c: instructions that are made of operations. */

void baseline_open_sink(struct compiler *c);
void baseline_translate(struct compiler *c, const struct wasm_instruction *instruction);
/* The ids of the top `count` values. */
const value_id *baseline_top_values(struct compiler *c, uint32_t count);

/* These leave their inputs on the stack, and hold their registers. */
struct test baseline_test_zero(struct compiler *c, value_id value, enum condition condition);
struct test baseline_test_type(struct compiler *c, value_id value, wasm_type source, wasm_type target);
/* If the instruction is a test, makes it and pops its operands. */
bool baseline_test_instruction(struct compiler *c, const struct wasm_instruction *instruction, struct test *test);
/* Jumps if the outcome is `sense`, and releases the registers. */
void baseline_test_branch(struct compiler *c, const struct test *test, bool sense, label target);

/* control.c: blocks and branches. */

struct block *baseline_open_block(struct compiler *c, const struct wasm_instruction *instruction);
void baseline_if(struct compiler *c, const struct wasm_instruction *instruction, const struct test *test);
void baseline_else(struct compiler *c);
/* Ends an arm of the innermost block by a jump to its end. */
void baseline_finish_arm(struct compiler *c);
void baseline_end(struct compiler *c, const struct wasm_instruction *instruction);
/* Passes the top values to the block's label. It changes nothing that the compiler knows. */
void baseline_branch_to(struct compiler *c, const struct block *block);
void baseline_branch_if(struct compiler *c, uint32_t label_index, const struct test *test, bool sense);
void baseline_br_on(struct compiler *c, const struct wasm_instruction *instruction);
void baseline_br_table(struct compiler *c, const struct wasm_instruction *instruction);

/* loops.c: loops, and moving between tiers at their heads. */

void baseline_loop(struct compiler *c, const struct wasm_instruction *instruction);
void baseline_emit_loop_transfers(struct compiler *c);
void baseline_publish_loop_entries(const struct compiler *c);

/* calls.c */

void baseline_call(struct compiler *c, const struct wasm_instruction *instruction);
void baseline_return(struct compiler *c, const struct wasm_signature *signature);

/* exceptions.c */

/* The landing pad for what may throw here, or none. */
label baseline_current_pad(struct compiler *c);
void baseline_throw(struct compiler *c, const struct wasm_instruction *instruction);
void baseline_catch(struct compiler *c, const struct wasm_instruction *instruction);
/* Emits what is left of the handler of a block that has just been closed. Control does not come out of it. */
void baseline_finish_handler(struct compiler *c, const struct block *block, const struct wasm_instruction *instruction);

/* counting.c: the profile. Without one, these do nothing and give 0. */

void baseline_open_profile(struct compiler *c);
void baseline_close_profile(struct compiler *c);
/* The address of zeroed counters for the instruction in hand. */
uint32_t baseline_add_profile_site(struct compiler *c, enum profile_kind kind, size_t size);
void baseline_count_at(struct compiler *c, uint32_t counters, uint32_t index);
/* Adds a site of plain counters, and counts in the first. */
uint32_t baseline_count_site(struct compiler *c, enum profile_kind kind);
/* Records the value in REG_TMP0. */
void baseline_count_value(struct compiler *c);
/* Jumps when the function's hotness runs out. */
void baseline_count_hotness(struct compiler *c, label alarm);
