/* The macro assembler: three-address instructions that every target provides.
 *
 * - Use it under arena_run. Running out of memory, or code past MASM_SIZE_LIMIT, fails the arena.
 * - Any input may be a register, a constant or memory, and a destination may be any register that an input uses.
 * - Of a memory input, an operation that needs only a part (a wrap, an extension, a lane) may read only that part.
 * - No condition flags live from one call to the next.
 * - Every call keeps REG_TMP0, REG_TMP1 and REG_VECTOR_TMP, and takes them as operands, unless it says otherwise.
 * - Jumps get their shortest form in masm_finish, so offsets are unknown until then. To remember a place, such as
 *   a return address or an access that may fault, keep a label and ask masm_offset afterwards. */
#pragma once

#include "arch/operand.h"
#include "base/arena.h"

struct masm;

enum {
    MASM_CODE_ALIGNMENT = 32, /* Of the address that code runs at. */
    MASM_SIZE_LIMIT = 120 << 20,
};

struct masm *masm_new(struct arena *arena);
struct arena *masm_arena(const struct masm *masm);

/* Emits what was deferred, lays the code out and returns its size. Every label that is used must be bound by then. */
uint32_t masm_finish(struct masm *masm);
/* These three come after masm_finish, and allocate nothing. Constants and jump tables follow the instructions. */
uint32_t masm_offset(const struct masm *masm, label place);
uint32_t masm_instructions_size(const struct masm *masm);
void masm_copy(const struct masm *masm, void *writable, const void *executable);

/* Labels. */

label masm_label(struct masm *masm);
void masm_bind(struct masm *masm, label place);
/* A new label, bound here. */
label masm_here(struct masm *masm);
/* The same for a place that nothing jumps to. Straight after a call, it is the return address. */
label masm_mark(struct masm *masm);
/* A label at the instruction that made the latest access through an address. If a call has at most one memory
 * operand, that is its only instruction that can fault, and it has changed no allocatable register before it that
 * is not its destination. */
label masm_fault_site(struct masm *masm);
/* The same, for a label that was made earlier. */
void masm_bind_fault_site(struct masm *masm, label place);
/* Whether any jump, call or table has named it yet. */
bool masm_label_is_used(const struct masm *masm, label place);
/* Pads with no-ops to a power of two, up to MASM_CODE_ALIGNMENT. */
void masm_align(struct masm *masm, unsigned alignment);

/* Has `emit` called after the body, with a copy of `context`. It may defer more. Returns the copy, for reading. */
void *masm_defer(struct masm *masm, void (*emit)(struct masm *masm, void *context), const void *context, size_t size);
/* Emits the deferred code now, for a caller that has more to do before masm_finish. */
void masm_emit_deferred(struct masm *masm);
/* The memory that holds what is still deferred. */
size_t masm_deferred_size(const struct masm *masm);

/* Moving data. REG_SP is a legal operand of 64-bit moves, loads, stores, masm_lea and comparisons (as `a`). */

/* `type` is a register type, and so is the class of `dst`. A move of a register to itself is dropped: to clear
 * an upper half, use MOP_I32_WRAP_I64. */
void masm_move(struct masm *masm, enum machine_type type, reg dst, struct operand src);
void masm_load(struct masm *masm, enum machine_type type, reg dst, struct address src);
/* `src` is a register or a constant, or else memory holding the same type. */
void masm_store(struct masm *masm, enum machine_type type, struct address dst, struct operand src);
/* With MT_I32 the result wraps to 32 bits. */
void masm_lea(struct masm *masm, enum machine_type type, reg dst, struct address address);
void masm_lea_label(struct masm *masm, reg dst, label place);
/* `size` is the lane's, in bytes. */
void masm_load_lane(struct masm *masm, unsigned size, reg dst, reg vector, unsigned lane, struct address src);
void masm_store_lane(struct masm *masm, unsigned size, struct address dst, reg vector, unsigned lane);
void masm_prefetch_for_write(struct masm *masm, struct address address);

/* Each register goes to, or comes from, table + saved_reg_offset(r). */
void masm_save_registers(struct masm *masm, reg_set regs, struct address table);
void masm_restore_registers(struct masm *masm, reg_set regs, struct address table);

/* Arithmetic. */

struct machine_instruction {
    enum machine_op op;
    reg dst;
    uint8_t lane; /* With MOP_HAS_LANE. */
    struct operand inputs[3];
    const uint8_t *shuffle;          /* With MOP_HAS_SHUFFLE: 16 lane indices. */
    label traps[MACHINE_TRAP_COUNT]; /* Where to jump for each trap in machine_instruction_traps. */
};

/* The MOP_TRAPS flags that remain possible, given the inputs that are constants. */
unsigned machine_instruction_traps(const struct machine_instruction *instruction);

/* Integer add, sub, mul, logic, shifts, rotations by a constant, bit counts, extensions and comparisons keep the
 * temporaries. Any other operation may change them, and takes them only as its destination.
 *
 * The 32-bit add, sub, mul, logic, shifts and rotations ignore the upper halves of their inputs, and clear that of
 * their result, whatever the operands are. */
void masm_op(struct masm *masm, const struct machine_instruction *instruction);
/* Shorthands for operations that cannot trap. */
void masm_unary(struct masm *masm, enum machine_op op, reg dst, struct operand a);
void masm_binary(struct masm *masm, enum machine_op op, reg dst, struct operand a, struct operand b);
/* [place] = [place] op b, not atomically, for integer add, sub, and, or and xor. `b` is a register or a constant. */
void masm_update(struct masm *masm, enum machine_op op, struct address place, struct operand b);

/* dst = 1 if the comparison holds, else 0. */
void masm_set(struct masm *masm, reg dst, struct comparison comparison);
void masm_select(struct masm *masm, enum machine_type type, reg dst, struct comparison comparison,
                 struct operand if_true, struct operand if_false);

/* Control. A jump to the very next instruction takes no room. */

void masm_jump(struct masm *masm, label target);
void masm_branch(struct masm *masm, struct comparison comparison, label target);
/* Subtracts `amount` from the i32 at `counter`, and jumps if the result is negative. */
void masm_count_down(struct masm *masm, struct address counter, int32_t amount, label target);
/* `index` is an i32 below `count`. Changes REG_TMP0 and REG_TMP1, either of which may be `index`. */
void masm_jump_table(struct masm *masm, reg index, const label *targets, uint32_t count);
/* An instruction that raises SIGILL at its own address. */
void masm_trap(struct masm *masm);

/* `target` gives any 64-bit address. */
void masm_call(struct masm *masm, struct operand target);
void masm_jump_to(struct masm *masm, struct operand target);
void masm_call_label(struct masm *masm, label target);
/* Shorter and quicker, for a target within 2 GiB of where this code will run. */
void masm_call_near(struct masm *masm, const void *target);
void masm_jump_near(struct masm *masm, const void *target);
void masm_return(struct masm *masm);

/* Zero extension. Addresses are reckoned in 64 bits, so an i32 index is safe only if the upper half of its register is
 * clear. The encoder notes the width of each write to an allocatable general register, and these functions rest on that
 * alone. Other registers in their sets are ignored. */

/* From here on, requirements are checked rather than enforced. Call it before emitting anything. */
void masm_record_flow(struct masm *masm);
/* Without masm_record_flow, this clears the upper halves that the code since the latest label has not cleared. */
void masm_require_zero_extended(struct masm *masm, reg_set regs);
/* After all code has been emitted: whether each requirement holds on every way to it. */
MUST_CHECK bool masm_check_zero_extension(struct masm *masm);
/* For where control arrives from other code: these registers are zero-extended, and nothing is known of the rest. */
void masm_assume_zero_extended(struct masm *masm, reg_set regs);
/* For a 64-bit pointer of the runtime's own that lies in the low 4 GiB. */
void masm_assume_low_address(struct masm *masm, reg r);
/* For after a call that does not return. */
void masm_unreachable(struct masm *masm);
/* Makes sure that `index << shift` fits 32 bits. An index for which it does keeps its value. */
void masm_confine_index(struct masm *masm, reg index, unsigned shift);

/* Frames, laid out as frame_span says. Code must be in a frame to make a call, and out of it to return or to jump
 * to another function. */

/* Stands for a size that masm_set_late_size gives at any time before masm_finish. */
#define MASM_LATE_SIZE UINT32_MAX

void masm_enter_frame(struct masm *masm, uint32_t slots_size);
void masm_leave_frame(struct masm *masm, uint32_t slots_size);
void masm_set_late_size(struct masm *masm, uint32_t slots_size);
