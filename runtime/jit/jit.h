/* The compilers, as the rest of the runtime sees them. A function is compiled when it is first called, and again by
 * the optimiser when it has grown hot. A process has one JIT at a time. */
#pragma once

#include "base/buffer.h"
#include "config/counters.h"
#include "config/settings.h"
#include "runtime/exec/code.h"
#include "runtime/exec/thread.h"

struct jit;

/* Makes the code space and the stubs, and takes over SIGSEGV, SIGBUS and SIGILL. The heap is open already. `budget`
 * and `counters` outlive the JIT; `counters` is not NULL. */
struct jit *jit_open(const struct settings *settings, struct budget *budget, struct counters *counters,
                     struct fault *fault);
/* All modules have been removed. */
void jit_close(struct jit *jit);
/* For later calls. A change of gc.count_barriers or of a jit setting has every function compiled anew. */
void jit_configure(struct jit *jit, const struct settings *settings);
/* With jit.perf_map, compiled code is listed in this file, which stays the caller's. */
void jit_set_perf_map(int fd);

/* Sets module->code, and the entry of each of module->functions, whose other fields are filled in. */
MUST_CHECK bool jit_add_module(struct jit *jit, struct module *module, struct fault *fault);
/* Frees the module's code, which no call will run again. It may wait a moment for the optimiser to give up. Call
 * it before freeing anything else of the module. Does nothing if the module was never added. */
void jit_remove_module(struct module *module);

/* Calls a funcref, which runs in `instance`. Argument n is
 * in thread->transfer[n], and so is result n afterwards. If no guest code is on the thread's stack, it switches to
 * thread->stack_top. False if the call was unwound: thread->pending then says why, and the backtrace is filled in.
 * thread->instance and thread->last_frame are afterwards as they were before. */
MUST_CHECK bool jit_call(struct thread *thread, struct instance *instance, gc_ref callee);

/* The function's best code so far, or NULL. */
static inline const struct code *function_code(const struct function *function)
{
    return atomic_load_explicit(&function->code, memory_order_acquire);
}

/* Compiles the function as its first call would, if it has no code. From any thread that is not managed. */
MUST_CHECK bool jit_compile(struct function *function, struct fault *fault);

/* Frees the code and profiles of every module, to be made anew by later calls. No call is running or can start, and
 * nothing holds a struct code. */
void jit_discard_code(struct jit *jit);

/* Waits until the optimiser has done all that it has been asked for. */
void jit_await_optimizer(struct jit *jit);

/* The stubs and barrier routines. Its notes name them. */
const struct code *jit_stub_code(const struct jit *jit);
