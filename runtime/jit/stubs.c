/* Generates the stubs. Those that call C share one shape: open an exit frame, save what must survive, call, unwind if
 * something is pending or the call has been told to stop, restore and leave. */
#include "runtime/jit/stubs.h"

#include "runtime/exec/builtins.h"
#include "runtime/exec/change_log.h"
#include "runtime/exec/convention.h"
#include "runtime/exec/unwind.h"
#include "runtime/jit/bulk_stubs.h"
#include "runtime/jit/profile.h"
#include "runtime/jit/slow_paths.h"
#include "runtime/jit/uncommon_path.h"

const char *stub_name(enum stub stub)
{
#define X(constant, name) name,
    static const char *const names[] = {STUBS(X)};
    return names[stub];
}

const char *barrier_routine_name(enum barrier_routine routine)
{
    static const char *const names[] = {BARRIER_ROUTINES(X)};
#undef X
    return names[routine];
}

static struct address stack_at(size_t offset)
{
    return address_at(REG_SP, (int32_t)offset);
}

static void copy_register(struct masm *masm, reg to, reg from)
{
    masm_move(masm, MT_I64, to, operand_reg(from));
}

static void jump_to_entry(struct masm *masm)
{
    masm_jump_to(masm, operand_mem(address_at(REG_TMP0, FUNCTION_ENTRY)));
}

/* From C into managed code. */

/* The part of the enter stub's frame that stays on C's stack: C's registers, then the address of the managed ones. */
enum { ENTER_TABLE_SLOT = SAVED_REGS_SIZE, ENTER_SLOTS = ENTER_TABLE_SLOT + sizeof(void *) };

/* Switches to the thread's stack unless it is on it already. */
static void push_entry_frame(struct masm *masm, reg scratch, label on_failure)
{
    label switched = masm_label(masm);
    copy_register(masm, REG_TMP1, REG_SP);
    masm_load(masm, MT_I64, scratch, thread_field(THREAD_LAST_FRAME));
    masm_branch(masm, comparison_of(MT_I64, COND_NE, operand_reg(scratch), operand_imm(0)), switched);
    struct operand top = operand_mem(thread_field(THREAD_STACK_TOP));
    masm_branch(masm, comparison_of(MT_I64, COND_EQ, top, operand_imm(0)), switched);
    masm_load(masm, MT_I64, REG_SP, thread_field(THREAD_STACK_TOP));
    masm_bind(masm, switched);
    masm_lea(masm, MT_I64, REG_SP, address_at(REG_SP, -(int32_t)sizeof(struct entry_frame)));
    masm_store(masm, MT_I64, stack_at(offsetof(struct entry_frame, previous)), operand_reg(scratch));
    masm_store(masm, MT_I64, stack_at(offsetof(struct entry_frame, c_sp)), operand_reg(REG_TMP1));
    masm_lea_label(masm, scratch, on_failure);
    masm_store(masm, MT_I64, stack_at(offsetof(struct entry_frame, on_failure)), operand_reg(scratch));
}

static void return_to_c(struct masm *masm, bool result)
{
    masm_load(masm, MT_I64, REG_TMP1, stack_at(offsetof(struct entry_frame, previous)));
    masm_store(masm, MT_I64, thread_field(THREAD_LAST_FRAME), operand_reg(REG_TMP1));
    masm_load(masm, MT_I64, REG_SP, stack_at(offsetof(struct entry_frame, c_sp)));
    masm_restore_registers(masm, C_PRESERVED_REGS, stack_at(0));
    masm_move(masm, MT_I32, C_GENERAL_RESULT, operand_imm(result));
    masm_leave_frame(masm, ENTER_SLOTS);
    masm_return(masm);
}

static void generate_enter(struct masm *masm)
{
    label failed = masm_label(masm);
    masm_enter_frame(masm, ENTER_SLOTS);
    masm_save_registers(masm, C_PRESERVED_REGS, stack_at(0));
    copy_register(masm, REG_THREAD, c_general_argument(0));
    copy_register(masm, REG_INSTANCE, c_general_argument(1));
    masm_unary(masm, MOP_I32_WRAP_I64, REG_TMP0, operand_reg(c_general_argument(2)));
    masm_store(masm, MT_I64, stack_at(ENTER_TABLE_SLOT), operand_reg(c_general_argument(3)));
    push_entry_frame(masm, c_general_argument(0), failed);

    copy_register(masm, REG_TMP1, c_general_argument(3));
    masm_restore_registers(masm, convention_regs(), address_at(REG_TMP1, 0));
    masm_call(masm, operand_mem(address_at(REG_TMP0, FUNCTION_ENTRY)));
    masm_load(masm, MT_I64, REG_TMP1, stack_at(offsetof(struct entry_frame, c_sp)));
    masm_load(masm, MT_I64, REG_TMP1, address_at(REG_TMP1, ENTER_TABLE_SLOT));
    masm_save_registers(masm, convention_regs(), address_at(REG_TMP1, 0));
    return_to_c(masm, true);

    masm_bind(masm, failed);
    return_to_c(masm, false);
}

/* From managed code into C. */

void stub_open_exit_frame(struct masm *masm, enum exit_kind kind, uint32_t slots_size, uint32_t offset)
{
    masm_enter_frame(masm, slots_size);
    masm_store(masm, MT_I32, stack_at(offset + offsetof(struct exit_frame, kind)), operand_imm(kind));
    masm_store(masm, MT_I32, stack_at(offset + offsetof(struct exit_frame, span)),
               operand_imm(frame_span(slots_size) - offset));
    if (kind == EXIT_BRIDGE || kind == EXIT_ENTRY)
        masm_store(masm, MT_I32, stack_at(offset + offsetof(struct exit_frame, function)), operand_reg(REG_TMP0));
    masm_lea(masm, MT_I64, REG_TMP1, stack_at(offset));
    masm_store(masm, MT_I64, thread_field(THREAD_LAST_FRAME), operand_reg(REG_TMP1));
    masm_store(masm, MT_I64, thread_field(THREAD_INSTANCE), operand_reg(REG_INSTANCE));
}

void stub_branch_if_interrupted(struct masm *masm, label target)
{
    struct operand interrupt = operand_mem(thread_field(THREAD_INTERRUPT));
    masm_branch(masm, comparison_of(MT_I32, COND_NE, interrupt, operand_imm(FAULT_NONE)), target);
}

/* Calls `path` with what is in REG_TMP0 or, without one, the builtin whose address is there. */
static void call_c(struct masm *masm, slow_path *path)
{
    copy_register(masm, c_general_argument(0), REG_THREAD);
    if (path) {
        copy_register(masm, c_general_argument(1), REG_TMP0);
        masm_call(masm, operand_imm((intptr_t)path));
    } else {
        for (unsigned i = 0; i < BUILTIN_MAX_ARGUMENTS; i++)
            masm_load(masm, MT_I64, c_general_argument(1 + i), transfer_slot(i));
        masm_call(masm, operand_reg(REG_TMP0));
    }
    copy_register(masm, REG_TMP0, C_GENERAL_RESULT);
}

static void generate_exit(struct masm *masm, enum exit_kind kind, slow_path *path, label unwind)
{
    reg_set saved = kind == EXIT_TRAP ? ALLOCATABLE_REGS : kind == EXIT_ENTRY ? convention_regs() : 0;
    uint32_t slots_size = sizeof(struct exit_frame) + (saved ? SAVED_REGS_SIZE : 0);
    struct address table = stack_at(sizeof(struct exit_frame));
    stub_open_exit_frame(masm, kind, slots_size, 0);
    masm_save_registers(masm, saved, table);
    call_c(masm, path);
    struct operand pending = operand_mem(thread_field(THREAD_PENDING));
    masm_branch(masm, comparison_of(MT_I32, COND_NE, pending, operand_imm(PENDING_NONE)), unwind);
    stub_branch_if_interrupted(masm, unwind);
    masm_restore_registers(masm, saved, table);
    if (kind == EXIT_ENTRY)
        masm_load(masm, MT_I32, REG_TMP0, stack_at(offsetof(struct exit_frame, function)));
    masm_leave_frame(masm, slots_size);
    if (kind == EXIT_ENTRY)
        jump_to_entry(masm);
    else
        masm_return(masm);
}

static void generate_stop(struct masm *masm, label unwind)
{
    stub_open_exit_frame(masm, EXIT_ENTRY, sizeof(struct exit_frame), 0);
    masm_jump(masm, unwind);
}

static void generate_throw(struct masm *masm, label unwind)
{
    stub_open_exit_frame(masm, EXIT_BUILTIN, sizeof(struct exit_frame), 0);
    masm_store(masm, MT_I32, thread_field(THREAD_EXCEPTION), operand_reg(REG_TMP0));
    masm_store(masm, MT_I32, thread_field(THREAD_PENDING), operand_imm(PENDING_EXCEPTION));
    masm_jump(masm, unwind);
}

/* The transfer slots are free while unwinding, and take the answer. */
static void generate_unwind(struct masm *masm)
{
    struct address target = transfer_slot(0);
    copy_register(masm, c_general_argument(0), REG_THREAD);
    masm_lea(masm, MT_I64, c_general_argument(1), target);
    masm_call(masm, operand_imm((intptr_t)unwind_pending));
    masm_load(masm, MT_I32, exception_reg(), address_plus(target, offsetof(struct resumption, exception)));
    masm_load(masm, MT_I64, REG_SP, address_plus(target, offsetof(struct resumption, sp)));
    masm_jump_to(masm, operand_mem(address_plus(target, offsetof(struct resumption, pc))));
}

/* Profiling. */

static void count_and_return(struct masm *masm, int32_t offset)
{
    masm_update(masm, MOP_I32_ADD, address_at(REG_TMP1, offset), operand_imm(1));
    masm_return(masm);
}

static void generate_profile_value(struct masm *masm)
{
    for (int32_t i = 0; i < PROFILE_VALUES; i++) {
        int32_t entry = i * (int32_t)sizeof((struct value_profile){0}.seen[0]);
        struct address value = address_at(REG_TMP1, entry);
        label hit = masm_label(masm), miss = masm_label(masm);
        masm_branch(masm, comparison_of(MT_I32, COND_EQ, operand_mem(value), operand_reg(REG_TMP0)), hit);
        masm_branch(masm, comparison_of(MT_I32, COND_NE, operand_mem(value), operand_imm(0)), miss);
        masm_store(masm, MT_I32, value, operand_reg(REG_TMP0));
        masm_bind(masm, hit);
        count_and_return(masm, entry + (int32_t)offsetof(struct value_profile, seen[0].count));
        masm_bind(masm, miss);
    }
    count_and_return(masm, offsetof(struct value_profile, others));
}

/* Nothing walks the stack meanwhile, so it needs no exit frame. */
static void generate_uncommon_path(struct masm *masm)
{
    masm_enter_frame(masm, SAVED_REGS_SIZE);
    masm_save_registers(masm, ALLOCATABLE_REGS, stack_at(0));
    copy_register(masm, c_general_argument(0), REG_TMP0);
    copy_register(masm, c_general_argument(1), REG_TMP1);
    masm_call(masm, operand_imm((intptr_t)uncommon_path_alarm));
    masm_restore_registers(masm, ALLOCATABLE_REGS, stack_at(0));
    masm_leave_frame(masm, SAVED_REGS_SIZE);
    masm_return(masm);
}

static void generate(struct masm *masm, enum stub stub, label unwind)
{
    switch (stub) {
    case STUB_ENTER: generate_enter(masm); break;
    case STUB_COMPILE: generate_exit(masm, EXIT_ENTRY, slow_compile, unwind); break;
    case STUB_ENTRY_POLL: generate_exit(masm, EXIT_ENTRY, slow_poll, unwind); break;
    case STUB_HOT_ENTRY: generate_exit(masm, EXIT_ENTRY, slow_hot_entry, unwind); break;
    case STUB_STACK_OVERFLOW: generate_exit(masm, EXIT_ENTRY, slow_stack_overflow, unwind); break;
    case STUB_STOP: generate_stop(masm, unwind); break;
    case STUB_POLL: generate_exit(masm, EXIT_TRAP, slow_poll, unwind); break;
    case STUB_REFILL: generate_exit(masm, EXIT_TRAP, slow_refill, unwind); break;
    case STUB_HOT_LOOP: generate_exit(masm, EXIT_TRAP, slow_hot_loop, unwind); break;
    case STUB_BUILTIN: generate_exit(masm, EXIT_BUILTIN, NULL, unwind); break;
    case STUB_BUILTIN_KEEPING: generate_exit(masm, EXIT_TRAP, NULL, unwind); break;
    case STUB_THROW: generate_throw(masm, unwind); break;
    case STUB_UNWIND: generate_unwind(masm); break;
    case STUB_COPY: stub_generate_copy(masm); break;
    case STUB_FILL: stub_generate_fill(masm); break;
    case STUB_COPY_REFERENCES: stub_generate_copy_references(masm); break;
    case STUB_FILL_REFERENCES: stub_generate_fill_references(masm); break;
    case STUB_UNCOMMON_PATH: generate_uncommon_path(masm); break;
    case STUB_NOTE_CHANGE: barrier_emit_call_to_c(masm, (uintptr_t)change_log_note); break;
    case STUB_PROFILE_VALUE: generate_profile_value(masm); break;
    case STUB_COUNT: UNREACHABLE();
    }
}

void stubs_generate(struct masm *masm, label entries[STUB_COUNT])
{
    for (enum stub stub = 0; stub < STUB_COUNT; stub++)
        entries[stub] = masm_label(masm);
    for (enum stub stub = 0; stub < STUB_COUNT; stub++) {
        masm_align(masm, 16);
        masm_bind(masm, entries[stub]);
        generate(masm, stub, entries[STUB_UNWIND]);
    }
}
