/* Running a thread as a fiber. */
#include "runtime/fiber.h"

#include "runtime/exec/hibernation.h"
#include "runtime/exec/runtime.h"

/* A host function has read its arguments, so the transfer slots are dead. So is `fault`, unless it is pending. */
static const void *end_of_live_state(const struct thread *thread)
{
    if (thread->stack != &thread->own_stack)
        return thread->stack->end;
    return thread->fiber.is_in_host && thread->pending == PENDING_NONE ? (const void *)thread->transfer : thread + 1;
}

static bool enter(struct thread *thread)
{
    struct fiber *fiber = &thread->fiber;
    if (stack_switch_enter(&fiber->run, thread->stack)) {
        fiber->run.argument = NULL;
        thread->stack_top = thread->own_stack.top;
        return true;
    }
    if (fiber->is_hibernating)
        stack_shrink(thread->stack, fiber->run.suspended, end_of_live_state(thread));
    return false;
}

bool fiber_start(struct thread *thread, void (*body)(void *owner), void *owner)
{
    thread->fiber = (struct fiber){.run = stack_switch_to(body, owner)};
    thread->stack_top = NULL;
    return enter(thread);
}

bool fiber_resume(struct thread *thread)
{
    if (thread->fiber.is_hibernating) {
        thread->fiber.is_hibernating = false;
        stack_restore(thread->stack);
        mutator_set_stack_limit(&thread->mutator, stack_limit(thread->stack));
    }
    return enter(thread);
}

void *fiber_owner(const struct thread *thread)
{
    return thread->fiber.run.argument;
}

bool fiber_can_suspend(const struct thread *thread)
{
    return thread->fiber.run.body && thread->plugin_depth == 0;
}

void fiber_suspend(struct thread *thread)
{
    struct fiber *fiber = &thread->fiber;
    assert(fiber_can_suspend(thread));
    fiber->is_in_host = thread->mutator.state != MUTATOR_MANAGED;
    if (!fiber->is_in_host)
        mutator_enter_native(&thread->mutator);
    stack_switch_leave(&fiber->run);
    if (!fiber->is_in_host)
        mutator_leave_native(&thread->mutator);
}

static bool is_in_host_function(const struct thread *thread)
{
    return thread->mutator.state != MUTATOR_MANAGED && thread->last_frame;
}

void fiber_hibernate(struct thread *thread)
{
    size_t released = is_in_host_function(thread) ? memories_hibernate(thread->instance) : 0;
    thread->fiber.is_hibernating = true;
    fiber_suspend(thread);
    if (released == 0)
        return;
    vm_unblock(thread);
    if (!memories_wake(thread, released))
        vm_interrupt(thread, FAULT_OUT_OF_MEMORY);
    vm_block(thread);
}

void fiber_request_yield(struct thread *thread)
{
    mutator_request(&thread->mutator, REQUEST_YIELD);
}
