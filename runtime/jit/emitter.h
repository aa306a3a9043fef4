/* What both compilers emit through: the macro assembler, plus the tables that the runtime needs about the code.
 *
 * The compiler keeps `position`, `map`, `landing_pad` and `in_frame` up to date. Each function here reads those that
 * it needs when it is called, also if what it emits is deferred. Use it all under arena_run. */
#pragma once

#include "arch/masm.h"
#include "base/vector.h"
#include "runtime/barrier/emit.h"
#include "runtime/exec/builtins.h"
#include "runtime/exec/code.h"
#include "runtime/exec/convention.h"
#include "runtime/exec/module.h"
#include "runtime/jit/stubs.h"
#include "runtime/jit/vm_config.h"

/* The poll at a function's entry comes before its frame, so a frame up to this size may reach into the reserve. */
enum { LARGEST_UNCHECKED_FRAME = STACK_RESERVE / 16 };

struct emitter {
    struct masm *masm;
    struct arena *arena;
    struct function *function;
    const struct module *module;
    /* As of the start. Another thread may change the JIT's settings, and with them the function's profile. */
    const struct settings *settings;
    const struct profile *profile;
    struct barrier_set barriers;

    struct position position;
    struct stack_map map;       /* What is live across the next safepoint. Needs no upkeep between safepoints. */
    label landing_pad;          /* For calls and throws, or none. */
    bool in_frame;              /* Safepoints and barriers need a frame; traps do not. */
    bool leaves_at_outer_loop;  /* As in struct code. */
    bool calls_itself_directly; /* `start` is an ordinary entry, and the code will count no uncommon path. */

    /* The emitter's own. Until installation each pc and landing pad is a label's id. */
    enum code_kind kind;
    const struct stubs *stubs;
    label start, stop;
    struct uncommon_path_counter *watch;
    VECTOR(struct safepoint) safepoints;
    VECTOR(struct trap_site) traps, trap_labels;
    VECTOR(struct code_note) notes;
    VECTOR(struct inlining) inlinings;
    VECTOR(struct slot_run) slot_runs;
    VECTOR(slot_set) last_list;
};

/* Starts outside any frame, at offset 0. */
struct emitter *emitter_new(struct arena *arena, struct function *function, enum code_kind kind);

/* Lays the code out and copies it into code space, where it belongs to the module. It does not become the function's
 * entry. `loop_offset` is 0 unless the code is entered inside a loop. */
struct code *emitter_install(struct emitter *emitter, uint32_t slots_size, uint32_t loop_offset);

/* The value for `position.inlining` within the body of `callee`, inlined at `call`. */
uint32_t emitter_add_inlining(struct emitter *emitter, const struct function *callee, struct position call);

/* `rest`, and `count` references that lie 4 bytes apart from sp + offset. */
slot_set emitter_add_slots(struct emitter *emitter, slot_set rest, uint32_t offset, uint32_t count);
/* The references at these offsets from sp. It shares the prefix that the list has in common with the last one, so put
 * the longest-lived first. */
slot_set emitter_list_slots(struct emitter *emitter, const uint32_t *offsets, uint32_t count);

/* Names what follows, for the disassembler. `text` is a literal. */
void emit_note(struct emitter *emitter, const char *text);

/* Entry and exit. */

/* Says that the parameters are where the convention has them. It emits no instruction. */
void emit_parameters_arrive(struct emitter *emitter);
/* The stack check and safepoint of a function's entry. It comes first, outside the frame, with the arguments where the
 * caller put them, and needs no map: its slow path enters the function anew. Code that calls nothing, tail calls
 * included, may leave it out. Code that is entered inside a loop must. */
void emit_entry_poll(struct emitter *emitter);
/* A deferred jump to one of the stubs that stand for the function's entry. */
label emit_entry_path(struct emitter *emitter, enum stub stub);
/* Sets `in_frame`. Keeps all registers. */
void emit_enter_frame(struct emitter *emitter);
/* Leaves the frame if `in_frame`, which stays as it is for the code that follows. */
void emit_leave_frame(struct emitter *emitter);
/* Leaves the frame likewise, and returns. This and the tail calls of a long function test for an interrupt. */
void emit_return(struct emitter *emitter);

/* Traps. */

/* A label to jump to, from code that is in the frame or out of it as this is. Unused, it costs no code. */
label emit_trap_label(struct emitter *emitter, enum trap trap);
void emit_trap(struct emitter *emitter, enum trap trap);
/* A fault of the instruction at `site` (see masm_fault_site) is this trap. The address must then be below
 * STATIC_SPACE_START or, for TRAP_MEMORY_BOUNDS, in the guard pages of one of the instance's memories. */
void emit_trap_site(struct emitter *emitter, label site, enum trap trap);

/* Calls. The arguments are in place (see convention.h). No register survives, and `map.regs` is not used. */

/* `index` is that of any function in the module, imported or not. */
void emit_call(struct emitter *emitter, uint32_t index);
/* Calls the funcref in REG_TMP0, and traps if that is null. */
void emit_call_reference(struct emitter *emitter, const struct wasm_signature *signature);
/* These leave the frame as emit_leave_frame does. */
void emit_tail_call(struct emitter *emitter, uint32_t index);
void emit_tail_call_reference(struct emitter *emitter, const struct wasm_signature *signature);

/* `exception` is not null. Control goes on at `landing_pad`, or in a caller. Nothing is collected on the way, so
 * `map` is not used. A compiler may as well jump to a handler in the same frame by itself. */
void emit_throw(struct emitter *emitter, struct operand exception);
/* Binds a label that was, or will be, a `landing_pad`. The exception arrives in exception_reg(), and the frame's slots
 * are as the call left them. Keeps all allocatable registers, so ordinary jumps may arrive here too. */
void emit_landing_pad(struct emitter *emitter, label pad);

/* Calls into the runtime. They change the temporaries, and no guest can catch what they raise. */

struct builtin_argument {
    enum machine_type type; /* MT_I32, MT_I64, MT_F32 or MT_F64. */
    struct operand value;   /* Does not use REG_TMP0. */
};

enum register_policy {
    CLOBBER_REGISTERS, /* As a call does. */
    KEEP_REGISTERS,    /* All allocatable registers survive, and those in `map.regs` are updated. Slower. */
};

/* There are as many arguments as the builtin's signature has. The result, if any, is in REG_TMP0. */
void emit_builtin(struct emitter *emitter, enum builtin builtin, const struct builtin_argument *arguments,
                  enum register_policy policy);

/* A deferred path that calls a builtin, keeping registers, and then jumps to `resume`. */
label emit_builtin_path(struct emitter *emitter, enum builtin builtin,
                        const struct builtin_argument arguments[BUILTIN_MAX_ARGUMENTS], label resume);

/* The safepoint of a loop. Keeps registers. */
void emit_poll(struct emitter *emitter);

/* A deferred path that makes room for `size` bytes, an i32 below HUMONGOUS_SIZE, in the allocation buffer and then
 * jumps to `retry`. Keeps registers. `size` may be in a temporary when the path is entered. */
label emit_refill_path(struct emitter *emitter, struct operand size, label retry);

/* Calls a stub, and records the safepoint. */
void emit_stub_call(struct emitter *emitter, enum stub stub);

/* Like masm_defer, but `emit` finds `position`, `map`, `landing_pad` and `in_frame` as they are now, and the label that
 * this returns is bound before it runs. */
label emit_deferred(struct emitter *emitter, void (*emit)(struct emitter *emitter, void *context), const void *context,
                    size_t size);
/* Emits the deferred paths and the traps behind labels, where control does not fall into them. It may change
 * `position`, `map` and `landing_pad`. Installation does this, but a long function saves memory by doing it now and
 * then. */
void emit_backlog(struct emitter *emitter);

static inline size_t emitter_backlog_size(const struct emitter *emitter)
{
    return masm_deferred_size(emitter->masm) + emitter->trap_labels.count * sizeof *emitter->trap_labels.items;
}
