/* Further stacks within one call, of which one runs at a time. They share the call's thread, and so its deadline, its
 * time slices and its pending fault. Each has its own frames and handle scopes, which the collector sees whether it
 * runs or not, and may grow to the setting `stack`.
 *
 * The thread is managed, in a host function or between calls into the guest. It need not be a fiber. Every coroutine
 * must be run to its end before the call ends. Switching is no safepoint. */
#pragma once

#include "runtime/exec/thread.h"

/* May collect. NULL with a fault pending. The body has not begun yet. */
struct coroutine *coroutine_new(struct thread *thread, void (*body)(void *argument), void *argument);
/* Runs it until it is suspended, or until its body returns, which frees it and gives true. This may nest. */
bool coroutine_resume(struct thread *thread, struct coroutine *coroutine);
/* Goes back to whoever resumed the running one. */
void coroutine_suspend(struct thread *thread);

/* For the VM. */

/* The roots of all of the thread's stacks but the running one. */
void coroutines_visit_roots(struct thread *thread, struct root_visitor *visitor);
/* Frees those that the thread keeps for reuse. */
void coroutines_free_spare(struct thread *thread);
