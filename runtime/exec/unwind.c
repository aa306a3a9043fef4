/* Every unwinding notes the frames that it passes, also on the way to a handler: compilers catch and throw again for a
 * `finally`, or for a type that does not match, and the backtrace should still start where the exception did. */
#include "runtime/exec/unwind.h"

#include "runtime/exec/builtins.h"

static void note_frame(void *thread, const struct function *function, uint32_t offset)
{
    struct backtrace *backtrace = &((struct thread *)thread)->backtrace;
    if (backtrace->count < BACKTRACE_CAPACITY)
        backtrace->frames[backtrace->count++] = (struct backtrace_frame){function, offset};
    else
        backtrace->omitted++;
}

static void note_catch(struct thread *thread, const struct frame *frame, gc_ref exception)
{
    thread->last_catch = (struct last_catch){frame->sp, exception, thread->mutator.paused_ns};
}

void builtin_note_throw(struct thread *thread, gc_ref exception)
{
    struct frame frame = frame_first(thread);
    frame_next(&frame);
    thread_clear_backtrace(thread);
    frame_trace(&frame, note_frame, thread);
    note_catch(thread, &frame, exception);
}

static inline struct resumption unwind_from(struct thread *thread, struct frame *frame, bool is_noted)
{
    thread->last_catch.sp = NULL;
    for (; frame->kind != FRAME_ENTRY; frame_next(frame), is_noted = false) {
        if (!is_noted)
            frame_trace(frame, note_frame, thread);
        if (thread->pending != PENDING_EXCEPTION || !frame->code || !frame->safepoint->landing_pad)
            continue;
        note_catch(thread, frame, thread->exception);
        thread->pending = PENDING_NONE;
        thread->exception = NULL_REF;
        uintptr_t pad = (uintptr_t)frame->code->start + frame->safepoint->landing_pad;
        return (struct resumption){pad, frame->sp, thread->last_catch.exception};
    }
    return (struct resumption){.pc = ((const struct entry_frame *)frame->sp)->on_failure, .sp = frame->sp};
}

static bool is_thrown_again(const struct thread *thread, const struct frame *thrower)
{
    const struct last_catch *caught = &thread->last_catch;
    return thread->pending == PENDING_EXCEPTION && caught->sp == thrower->sp && thread->backtrace.count > 0 &&
           ref_equal(caught->exception, thread->exception) && caught->paused_ns == thread->mutator.paused_ns;
}

void unwind_pending(struct thread *thread, struct resumption *target)
{
    thread_check_interruption(thread);
    struct frame frame = frame_first(thread);
    /* A host function may be passing on the failure of a call that it made, whose frames are noted already. */
    bool is_passed_on = frame.kind == FRAME_BRIDGE && !thread->last_catch.sp;
    if (!frame.function)
        frame_next(&frame);
    bool is_rethrown = frame.code && is_thrown_again(thread, &frame);
    if (!is_passed_on && !is_rethrown)
        thread_clear_backtrace(thread);
    *target = unwind_from(thread, &frame, is_rethrown);
}

struct resumption unwind_trap(struct thread *thread, const struct code *code, const struct trap_site *site,
                              struct frame *caller)
{
    thread_trap(thread, site->trap);
    thread_clear_backtrace(thread);
    frame_trace_position(code, site->position, note_frame, thread);
    return unwind_from(thread, caller, false);
}
