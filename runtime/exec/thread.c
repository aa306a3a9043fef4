/* Raising faults and exceptions on a thread, and stopping it. */
#include "runtime/exec/thread.h"

#include "base/clock.h"
#include "runtime/exec/runtime.h"
#include "runtime/fiber.h"

#include <inttypes.h>

bool thread_fail(struct thread *thread, enum fault_kind kind, const char *format, ...)
{
    if (thread->pending == PENDING_FAULT)
        return false;
    thread->pending = PENDING_FAULT;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&thread->fault, kind, format, arguments);
    va_end(arguments);
    return false;
}

bool thread_trap(struct thread *thread, enum trap trap)
{
    return thread_fail(thread, trap_fault_kind(trap), "%s", trap_message(trap));
}

bool thread_out_of_memory(struct thread *thread)
{
    if (thread->pending == PENDING_FAULT)
        return false;
    thread->pending = PENDING_FAULT;
    if (thread->vm->budget.limit <= 2 * GIB)
        return fault_out_of_memory(&thread->fault);
    return fault_set(&thread->fault, FAULT_OUT_OF_MEMORY,
                     "out of memory: the `memory` limit is reached, or else the heap's own limit of 3.5 GiB, or of "
                     "2^31 - 1 elements in an array");
}

bool thread_exit(struct thread *thread, int32_t code)
{
    thread->exit_code = code;
    return thread_fail(thread, FAULT_EXIT, "exited with code %" PRId32, code);
}

bool thread_throw(struct thread *thread, gc_ref exception)
{
    if (thread->pending != PENDING_FAULT) {
        thread->pending = PENDING_EXCEPTION;
        thread->exception = exception;
    }
    return false;
}

bool thread_take_fault(struct thread *thread, struct fault *fault)
{
    assert(thread->pending == PENDING_FAULT);
    thread->pending = PENDING_NONE;
    thread->exception = NULL_REF;
    return fault_set(fault, thread->fault.kind, "%s", thread->fault.message);
}

bool thread_grow_stack(struct thread *thread)
{
    struct stack *stack = thread->stack;
    size_t extra = stack_next_grant(stack);
    if (extra == 0)
        return thread_trap(thread, TRAP_STACK_OVERFLOW);
    if (!vm_charge_to(thread, MEMORY_STACKS, extra))
        return thread_out_of_memory(thread);
    /* Charging may have suspended the thread, which changes what it is granted. */
    size_t wanted = MIN(extra, stack->size - stack->granted);
    vm_release(thread->vm, MEMORY_STACKS, extra - wanted);
    if (!stack_grow(stack, wanted))
        return thread_out_of_memory(thread);
    mutator_set_stack_limit(&thread->mutator, stack_limit(stack));
    return true;
}

void thread_announce_charge(struct thread *thread, size_t size)
{
    const struct vm_listener *listener = &thread->vm->listener;
    if (listener->charging && fiber_can_suspend(thread))
        listener->charging(listener->context, thread, size);
}

bool thread_poll(struct thread *thread)
{
    const struct vm_listener *listener = &thread->vm->listener;
    uint32_t requests = mutator_poll(&thread->mutator);
    if (requests & REQUEST_SAMPLE && listener->sampled)
        listener->sampled(listener->context, thread);
    if (requests & REQUEST_YIELD && listener->yield && fiber_can_suspend(thread))
        listener->yield(listener->context, thread);
    return thread_check_interruption(thread);
}

bool thread_check_interruption(struct thread *thread)
{
    enum fault_kind kind = vm_interruption(thread);
    if (kind == FAULT_NONE)
        return true;
    /* A host function may swallow the fault, so the next poll has to fire too. */
    mutator_request(&thread->mutator, REQUEST_OWNER);
    if (kind == FAULT_OUT_OF_MEMORY)
        return thread_out_of_memory(thread);
    return thread_fail(thread, kind, "%s", kind == FAULT_DEADLINE ? "the deadline passed" : "the call was stopped");
}

bool thread_sleep(struct thread *thread, int64_t deadline)
{
    const struct vm_listener *listener = &thread->vm->listener;
    vm_block(thread);
    for (int64_t now; vm_interruption(thread) == FAULT_NONE && (now = clock_now()) < deadline;) {
        if (listener->sleep && fiber_owner(thread))
            listener->sleep(listener->context, thread, deadline);
        else
            nanosleep(&(struct timespec){.tv_nsec = MIN(deadline - now, NS_PER_MS)}, NULL);
    }
    vm_unblock(thread);
    return thread_poll(thread);
}

void vm_interrupt(struct thread *thread, enum fault_kind kind)
{
    uint32_t none = FAULT_NONE;
    atomic_compare_exchange_strong(&thread->interrupt, &none, kind);
    mutator_request(&thread->mutator, REQUEST_OWNER);
}

void vm_request_sample(struct thread *thread)
{
    mutator_request(&thread->mutator, REQUEST_SAMPLE);
}

enum fault_kind vm_interruption(const struct thread *thread)
{
    return atomic_load(&thread->interrupt);
}

void vm_block(struct thread *thread)
{
    mutator_enter_native(&thread->mutator);
}

void vm_unblock(struct thread *thread)
{
    mutator_leave_native(&thread->mutator);
}

const struct backtrace *vm_backtrace(const struct thread *thread)
{
    return &thread->backtrace;
}

bool vm_exit(struct thread *thread, int32_t code, struct fault *fault)
{
    thread_exit(thread, code);
    return thread_take_fault(thread, fault);
}

int32_t vm_exit_code(const struct thread *thread)
{
    return thread->exit_code;
}

bool vm_refused_growth(const struct thread *thread)
{
    return thread->refused_growth;
}

void vm_warn(struct vm *vm, const char *format, ...)
{
    struct fault warning;
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(&warning, FAULT_INTERNAL, format, arguments);
    va_end(arguments);
    if (vm->listener.warned)
        vm->listener.warned(vm->listener.context, warning.message);
}
