/* Calls that can be suspended. The embedder runs its own code for a call as a fiber, on the stack of a VM thread. A
 * suspended fiber keeps that stack, whose frames the collector still sees, and no system thread.
 *
 * A fiber may go on on another system thread, so it holds no mutex and no thread-local address across a suspension. */
#pragma once

#include "runtime/vm.h"

/* vm_begin in two steps, and vm_end likewise, so that a fiber can outlast its call. A thread that is not in a call is
 * not managed. */
struct thread *vm_take_thread(struct vm *vm, struct fault *fault);
void vm_enter(struct thread *thread, void *host_context);
void vm_leave(struct thread *thread, struct usage *usage);
void vm_return_thread(struct thread *thread);

/* These run the fiber until `body` returns, which gives true, or until it is suspended. The caller is not managed. */
bool fiber_start(struct thread *thread, void (*body)(void *owner), void *owner);
bool fiber_resume(struct thread *thread);
/* As given to fiber_start, or NULL if the thread runs no fiber. */
void *fiber_owner(const struct thread *thread);

/* From the fiber itself. False while a plug-in, which may hold locks of its system thread, has a frame on the stack. */
bool fiber_can_suspend(const struct thread *thread);
/* From the fiber itself, at a safepoint or not managed. It makes no system call. */
void fiber_suspend(struct thread *thread);
/* The same for a long wait, during which the stack is charged only for the pages that are in use. From a host function,
 * so are the small linear memories of the running instance, which nothing may touch meanwhile. If their other pages
 * cannot be had back, the call is interrupted with FAULT_OUT_OF_MEMORY. */
void fiber_hibernate(struct thread *thread);

/* From any thread, between vm_enter and vm_leave: has the listener's `yield` called at the next safepoint at which the
 * fiber can be suspended. */
void fiber_request_yield(struct thread *thread);

/* Whether the system would still let the process map the stacks and linear memories of many more calls. */
bool vm_has_mappings_to_spare(const struct vm *vm);
