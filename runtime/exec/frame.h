/* The frames on a thread's stack, and the one walk that gives roots, backtraces and unwinding.
 *
 * A stack holds runs of compiled frames. Each run starts at an entry frame, where C called in, and ends at an exit
 * frame, where a stub called out. Compiled frames have a fixed size and no frame pointer: a return address leads to
 * the code, and the code gives the size of its frame and the map for that place. */
#pragma once

#include "arch/target.h"
#include "runtime/exec/code.h"
#include "runtime/exec/code_space.h"
#include "runtime/exec/module.h"
#include "runtime/exec/thread.h"

enum exit_kind {
    EXIT_BUILTIN, /* No register is live. */
    EXIT_TRAP,    /* A slow path interrupted its caller. A table of saved registers follows the exit frame. */
    EXIT_ENTRY,   /* `function` is about to start. Its arguments are in such a table and in the transfer slots. */
    EXIT_BRIDGE,  /* `function` is a host function. Its references are in handles. */
};

/* It lies in the frame of a stub that is calling C. */
struct exit_frame {
    uint32_t kind;     /* An enum exit_kind. */
    uint32_t span;     /* From here to the caller's sp. */
    uint32_t function; /* The address of a struct function. */
    uint32_t unused;
};

/* It lies at the sp of the stub that C calls. */
struct entry_frame {
    struct exit_frame *previous; /* thread->last_frame at the time. */
    uintptr_t c_sp;              /* On the stack that C was using. */
    uintptr_t on_failure;        /* Where unwinding goes on, with sp at this frame. */
    uintptr_t unused;
};

enum frame_kind {
    FRAME_BASELINE,
    FRAME_OPTIMIZED,
    FRAME_BUILTIN,
    FRAME_TRAP,
    FRAME_CALLEE, /* Of a function that has not started. */
    FRAME_BRIDGE,
    FRAME_ENTRY,
    FRAME_END,
};

/* A step of a walk, which goes from the innermost frame outwards. */
struct frame {
    enum frame_kind kind;
    uint8_t *sp;        /* For a stub's frame, its struct exit_frame or entry_frame. */
    uint8_t *registers; /* Where this frame's registers were saved, by saved_reg_offset, or NULL. */
    const struct function *function;
    /* Compiled frames only. */
    const struct code *code;
    const struct safepoint *safepoint;
};

/* The thread is in C: at a safepoint, in a builtin or host function, or not running a guest at all. */
struct frame frame_first(const struct thread *thread);
void frame_next(struct frame *frame);

/* These start a walk elsewhere: at the frame that a return address leads to, whose sp is `sp`; and at the caller of the
 * frame that starts at `sp` and has this span. */
static inline void frame_return_to(struct frame *frame, uintptr_t pc, uint8_t *sp)
{
    const struct code *code = code_space_find(pc);
    /* Of the stubs, only the one that C calls makes calls into managed code. */
    if (code->kind == CODE_STUBS) {
        *frame = (struct frame){.kind = FRAME_ENTRY, .sp = sp};
        return;
    }
    *frame = (struct frame){.kind = code->kind == CODE_BASELINE ? FRAME_BASELINE : FRAME_OPTIMIZED,
                            .sp = sp,
                            .function = code->function,
                            .code = code,
                            .safepoint = code_safepoint_at(code, pc)};
}

static inline void frame_return_from(struct frame *frame, uint8_t *sp, uint32_t span)
{
    frame_return_to(frame, ((const uintptr_t *)(sp + span))[-1], sp + span);
}

/* Visits the references in all frames of one of the thread's stacks. */
void frames_visit_roots(struct thread *thread, struct exit_frame *last_frame, struct root_visitor *visitor);

/* These give `note` the functions that are running in one frame, or at one place in code: innermost first, and
 * inlined ones included. `offset` is in the module's bytes. */
typedef void frame_listener(void *context, const struct function *function, uint32_t offset);

static inline void frame_trace_position(const struct code *code, struct position position, frame_listener *note,
                                        void *context)
{
    for (;;) {
        const struct inlining *body = &code->inlinings[position.inlining];
        note(context, body->function, position.offset);
        if (position.inlining == 0)
            return;
        position = body->call;
    }
}

static inline void frame_trace(const struct frame *frame, frame_listener *note, void *context)
{
    const struct function *function = frame->function;
    if (frame->code)
        frame_trace_position(frame->code, frame->safepoint->position, note, context);
    else if (function)
        note(context, function, function->module->wasm->functions[function->index].code_offset);
}
