/* The work on either side of a host function, which bridge stubs leave to C. */
#pragma once

#include "runtime/exec/frame.h"
#include "runtime/native/host.h"

/* A call in progress, in the frame of its stub. */
struct bridge_call {
    struct exit_frame exit;
    struct handle_scope scope;
    /* The arguments, then the results. A reference is its bits, in `i32`, for the stub, and a slot for the host. */
    union host_value values[];
};

/* Puts the references among the arguments in a new handle scope, zeroes the results, enters the native state and takes
 * the lock, as far as the function asks for these. If it leaves a fault pending, it has done none of them. */
void bridge_enter(struct thread *thread, struct bridge_call *call);
/* Undoes all that, polls, and checks and unwraps the references among the results unless something is pending. */
void bridge_leave(struct thread *thread, struct bridge_call *call);
