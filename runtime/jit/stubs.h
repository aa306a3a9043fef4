/* The code that is generated once for each VM: the ways from C into managed code, and back out. */
#pragma once

#include "arch/masm.h"
#include "runtime/barrier/emit.h"
#include "runtime/exec/frame.h"

/* Those that stand for a function's entry are jumped to, with its arguments in place and the function in REG_TMP0. */
#define STUBS(X)                                                                                                  \
    X(ENTER, "enter")                     /* from C: see enter_stub */                                            \
    X(COMPILE, "compile")                 /* entry: of a function that has no code */                             \
    X(ENTRY_POLL, "entry_poll")           /* entry: sp is below the poll limit */                                 \
    X(HOT_ENTRY, "hot_entry")             /* entry: the function's hotness has run out */                         \
    X(STACK_OVERFLOW, "stack_overflow")   /* entry: the frame would not fit */                                    \
    X(STOP, "stop")                       /* entry, with no arguments: thread->interrupt is set */                \
    X(POLL, "poll")                       /* keeps registers */                                                   \
    X(REFILL, "refill")                   /* TMP0 the size; keeps registers */                                    \
    X(HOT_LOOP, "hot_loop")               /* TMP0 the loop's profile; keeps registers; TMP0 code to enter or 0 */ \
    X(BUILTIN, "builtin")                 /* TMP0 the C function; arguments in the transfer slots; TMP0 result */ \
    X(BUILTIN_KEEPING, "builtin_keeping") /* the same, and keeps registers */                                     \
    X(THROW, "throw")                     /* TMP0 the exception */                                                \
    X(UNWIND, "unwind") /* jumped to in an open exit frame, with something pending or an interrupt */             \
    X(COPY, "copy")     /* TMP0 to, TMP1 from, bytes in transfer slot 0 */                                        \
    X(FILL, "fill")     /* TMP0 to, kept; TMP1 bytes; VECTOR_TMP the value */                                     \
    X(COPY_REFERENCES, "copy_references") /* these two write one whole reference at a time, and at least one */   \
    X(FILL_REFERENCES, "fill_references")                                                                         \
    X(UNCOMMON_PATH, "uncommon_path") /* TMP0 and TMP1 as for uncommon_path_alarm; keeps registers */             \
    X(NOTE_CHANGE, "note_change")     /* TMP0 and TMP1 as for change_log_note; keeps registers */                 \
    X(PROFILE_VALUE, "profile_value") /* TMP0 the value, TMP1 its struct value_profile; keeps all */

enum stub {
#define X(stub, name) STUB_##stub,
    STUBS(X)
#undef X
        STUB_COUNT
};

struct stubs {
    const void *entries[STUB_COUNT];
    const void *barriers[BARRIER_ROUTINE_COUNT];
};

/* Calls a function with the managed registers from a table of saved registers, and puts its results there.
 * False if it was unwound. */
typedef bool enter_stub(struct thread *thread, struct instance *instance, uint32_t callee, void *registers);

const char *stub_name(enum stub stub);
const char *barrier_routine_name(enum barrier_routine routine);

/* Emits all stubs, and gives a bound label for each. */
void stubs_generate(struct masm *masm, label entries[STUB_COUNT]);

/* Jumps if the call has been told to stop. Unlike a poll it is no safepoint, so `target` has to unwind. */
void stub_branch_if_interrupted(struct masm *masm, label target);

/* For code that managed code has called, and that calls C. Enters a frame with `slots_size` bytes of slots, puts a
 * struct exit_frame at sp + `offset`, and stores its address and INSTANCE in the thread. Changes only REG_TMP1. An
 * EXIT_BRIDGE or EXIT_ENTRY frame takes its function from REG_TMP0. To leave, use masm_leave_frame. */
void stub_open_exit_frame(struct masm *masm, enum exit_kind kind, uint32_t slots_size, uint32_t offset);
