/* What runs one call at a time: a mutator, a stack, and the state that generated code reaches through THREAD. It is
 * not tied to a system thread. */
#pragma once

#include "base/list.h"
#include "runtime/exec/stack_switch.h"
#include "runtime/exec/trap.h"
#include "runtime/heap/handles.h"
#include "runtime/vm.h"

enum { TRANSFER_SLOTS = 1024 };

/* Bits of the mutator's requests. REQUEST_OWNER itself stands for an interrupt. */
enum { REQUEST_SAMPLE = REQUEST_OWNER << 1, REQUEST_YIELD = REQUEST_OWNER << 2 };

/* Numbers start at the lowest byte. A reference is its 32 bits, and is not a root while it is here. */
union slot {
    uint32_t i32;
    uint64_t i64;
    float f32;
    double f64;
    gc_ref ref;
    _Alignas(16) uint8_t v128[16];
};

/* What a builtin or host function has raised. The stub that called it tests this on return, and unwinds. */
enum pending {
    PENDING_NONE,
    PENDING_EXCEPTION, /* `exception`, which guests may catch. Who catches it clears both. */
    PENDING_FAULT,     /* `fault`, which unwinds to the nearest entry from C. */
};

/* The exception that the backtrace belongs to, if a handler has taken it. It is no root, so it is known by its address
 * only until the next pause. */
struct last_catch {
    const uint8_t *sp; /* Of the handler's frame, or NULL. */
    gc_ref exception;
    int64_t paused_ns; /* The mutator's, at the time. */
};

/* See runtime/fiber.h. */
struct fiber {
    struct stack_switch run; /* Its body is NULL unless the thread is running as a fiber. */
    bool is_in_host;         /* It was suspended outside managed code. */
    bool is_hibernating;
};

struct thread {
    struct mutator mutator;
    uint32_t pending; /* An enum pending. */
    gc_ref exception; /* A root. */
    /* INSTANCE, as vm_call sets it. */
    struct instance *instance;
    /* Where a walk of the stack starts, or NULL when no guest code is on it. See frame.h. */
    struct exit_frame *last_frame;
    uint8_t *stack_top; /* Where a call from C switches to. NULL if C is on the running stack already. */
    struct vm *vm;
    void *host_context;
    int32_t exit_code;          /* With FAULT_EXIT. */
    _Atomic uint32_t interrupt; /* An enum fault_kind; FAULT_NONE unless the call has been told to stop. */
    /* The unwinder fills it in before it leaves frames for a fault or an uncaught exception. */
    struct backtrace backtrace;
    struct last_catch last_catch;
    size_t released_footprint; /* Of the largest instance that this call has released. */
    int64_t compile_cpu_ns;    /* The compilers add what they spend on this thread. ACTIVITY_COMPILE has it already. */
    uint32_t plugin_depth;     /* Plug-in functions on the stack. While there is one, the thread is never suspended. */

    /* The runtime's own. */
    gc_ref held[2];              /* Roots for the arguments of the running builtin. */
    gc_ref uncaught;             /* A root: the exception that the last call failed with. */
    struct evaluator *evaluator; /* Of the constant expression under way, whose operands are roots. */
    bool refused_growth;         /* See vm_refused_growth. */
    struct thread *next_idle;
    struct stack own_stack, *stack; /* The running one is its own, or that of `coroutine`. */
    struct fiber fiber;
    struct coroutine *coroutine; /* The running one, if any. */
    struct link coroutines, spare_coroutines;
    unsigned spare_coroutine_count;

    /* Last, so that their pages stay untouched in most calls. */
    union slot transfer[TRANSFER_SLOTS];
    struct fault fault;
};

/* These make a fault pending and return false. The first fault stays. They also serve in the native state. */
bool thread_trap(struct thread *thread, enum trap trap);
bool thread_fail(struct thread *thread, enum fault_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
bool thread_out_of_memory(struct thread *thread);
bool thread_exit(struct thread *thread, int32_t code);

/* Makes an exception pending, and returns false. */
bool thread_throw(struct thread *thread, gc_ref exception);

/* For when the stack limit has been reached. May collect. False, with a fault pending, if the limit cannot move. */
bool thread_grow_stack(struct thread *thread);

/* A safepoint before the call takes memory, at which a fiber may be made to wait. */
void thread_announce_charge(struct thread *thread, size_t size);

/* The same before an object is made. One that fits in the allocation buffer was announced with it. */
static inline void thread_announce_allocation(struct thread *thread, size_t size)
{
    const struct mutator *mutator = &thread->mutator;
    if (UNLIKELY(size > mutator->tlab_limit - mutator->tlab_top))
        thread_announce_charge(thread, MAX(size, mutator->tlab_size));
}

/* A safepoint, at which a fiber may be suspended. False, with a fault pending, if the call has been told to stop. */
bool thread_poll(struct thread *thread);
/* From a builtin: a safepoint that lasts until `deadline`, by clock_now. False, with a fault pending, if the call is
 * told to stop first. Nothing may touch the instance's memories meanwhile. */
bool thread_sleep(struct thread *thread, int64_t deadline);
/* Like thread_poll, without the safepoint. It also serves in the native state. */
bool thread_check_interruption(struct thread *thread);

static inline bool thread_poll_if_asked(struct thread *thread)
{
    return !mutator_has_requests(&thread->mutator) || thread_poll(thread);
}

/* Moves the pending fault to `fault`, and returns false. */
bool thread_take_fault(struct thread *thread, struct fault *fault);

static inline void thread_clear_backtrace(struct thread *thread)
{
    thread->backtrace.count = thread->backtrace.omitted = 0;
}

/* Returns held[0]. */
static inline gc_ref thread_drop_held(struct thread *thread)
{
    gc_ref first = thread->held[0];
    thread->held[0] = thread->held[1] = NULL_REF;
    return first;
}
