#include "runtime/exec/unwind.h"

static void note_frame(void *thread, const struct function *function, uint32_t offset)
{
    thread_note_frame(thread, function, offset);
}

static struct resumption leave_for_c(struct thread *thread, struct frame frame)
{
    for (; frame.kind != FRAME_ENTRY; frame_next(&frame))
        frame_trace(&frame, note_frame, thread);
    return (struct resumption){.pc = ((const struct entry_frame *)frame.sp)->on_failure, .sp = frame.sp};
}

static bool find_landing_pad(struct thread *thread, struct resumption *target)
{
    for (struct frame frame = frame_first(thread); frame.kind != FRAME_ENTRY; frame_next(&frame)) {
        if (!frame.code || !frame.safepoint->landing_pad)
            continue;
        *target = (struct resumption){(uintptr_t)frame.code->start + frame.safepoint->landing_pad, frame.sp,
                                      thread->exception};
        return true;
    }
    return false;
}

void unwind_pending(struct thread *thread, struct resumption *target)
{
    if (thread->pending != PENDING_EXCEPTION || !find_landing_pad(thread, target)) {
        *target = leave_for_c(thread, frame_first(thread));
        return;
    }
    thread->pending = PENDING_NONE;
    thread->exception = (gc_ref){0};
    /* It may have come through a host function, and left frames behind on its way there. */
    thread->backtrace.count = thread->backtrace.omitted = 0;
}

struct resumption unwind_trap(struct thread *thread, const struct code *code, const struct trap_site *site,
                              struct frame caller)
{
    thread_trap(thread, site->trap);
    position_trace(code, site->position, note_frame, thread);
    return leave_for_c(thread, caller);
}
