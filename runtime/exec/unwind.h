/* Finds where control goes after an exception or a fault: to a landing pad, or out to the nearest entry from C. No C
 * frame is ever unwound, and nothing is collected on the way. */
#pragma once

#include "runtime/exec/frame.h"

struct resumption {
    uintptr_t pc;
    uint8_t *sp;
    gc_ref exception; /* For a landing pad. */
};

/* For what is pending in a thread that has called C. A landing pad takes the exception over from the thread. Otherwise
 * it stays pending, and the backtrace says where it came from. If the call has been told to stop, that fault takes the
 * place of an exception, and nothing need be pending. */
void unwind_pending(struct thread *thread, struct resumption *target);

/* The same for a trap at `site`, in a frame whose caller is `caller`. */
struct resumption unwind_trap(struct thread *thread, const struct code *code, const struct trap_site *site,
                              struct frame *caller);
