/* Running a thread as a fiber. */
#include "runtime/fiber.h"

#include "arch/context.h"
#include "runtime/exec/hibernation.h"
#include "runtime/exec/runtime.h"

/* The sanitizers must be told which stack is in use. */

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/common_interface_defs.h>

static void before_entering(struct thread *thread)
{
    const struct stack *stack = &thread->stack;
    __sanitizer_start_switch_fiber(&thread->fiber.caller_state, stack->start, (size_t)(stack->top - stack->start));
}

static void after_entering(struct fiber *fiber)
{
    __sanitizer_finish_switch_fiber(fiber->own_state, &fiber->caller_stack, &fiber->caller_stack_size);
}

static void before_leaving(struct fiber *fiber)
{
    __sanitizer_start_switch_fiber(fiber->body ? &fiber->own_state : NULL, fiber->caller_stack,
                                   fiber->caller_stack_size);
}

static void after_leaving(struct fiber *fiber)
{
    __sanitizer_finish_switch_fiber(fiber->caller_state, NULL, NULL);
}
#elif defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>

static void before_entering(struct thread *thread)
{
    struct fiber *fiber = &thread->fiber;
    fiber->caller_state = __tsan_get_current_fiber();
    if (!fiber->own_state)
        fiber->own_state = __tsan_create_fiber(0);
    __tsan_switch_to_fiber(fiber->own_state, 0);
}

static void after_leaving(struct fiber *fiber)
{
    __tsan_switch_to_fiber(fiber->caller_state, 0);
    if (!fiber->body)
        __tsan_destroy_fiber(fiber->own_state);
}

#define after_entering(fiber) (void)(fiber)
#define before_leaving(fiber) (void)(fiber)
#else
#define before_entering(thread) (void)(thread)
#define after_entering(fiber) (void)(fiber)
#define before_leaving(fiber) (void)(fiber)
#define after_leaving(fiber) (void)(fiber)
#endif

static struct context *run_body(void *argument)
{
    struct fiber *fiber = argument;
    after_entering(fiber);
    fiber->body(fiber->owner);
    fiber->body = NULL;
    before_leaving(fiber);
    return fiber->caller;
}

/* A host function has read its arguments, so the transfer slots are dead. So is `fault`, unless it is pending. */
static const void *end_of_live_state(const struct thread *thread)
{
    return thread->fiber.is_in_host && thread->pending == PENDING_NONE ? (const void *)thread->transfer : thread + 1;
}

/* Back on the caller's stack. True if the fiber has ended. */
static bool come_back(struct thread *thread)
{
    after_leaving(&thread->fiber);
    if (thread->fiber.is_hibernating)
        stack_shrink(&thread->stack, thread->fiber.suspended, end_of_live_state(thread));
    if (thread->fiber.body)
        return false;
    thread->fiber.owner = NULL;
    thread->stack_top = thread->stack.top;
    return true;
}

bool fiber_start(struct thread *thread, void (*body)(void *owner), void *owner)
{
    thread->fiber = (struct fiber){.body = body, .owner = owner};
    thread->stack_top = NULL;
    before_entering(thread);
    context_start(&thread->fiber.caller, thread->stack.top, run_body, &thread->fiber);
    return come_back(thread);
}

bool fiber_resume(struct thread *thread)
{
    if (thread->fiber.is_hibernating) {
        thread->fiber.is_hibernating = false;
        stack_restore(&thread->stack);
        mutator_set_stack_limit(&thread->mutator, stack_limit(&thread->stack));
    }
    before_entering(thread);
    context_switch(&thread->fiber.caller, thread->fiber.suspended);
    return come_back(thread);
}

void *fiber_owner(const struct thread *thread)
{
    return thread->fiber.owner;
}

bool fiber_can_suspend(const struct thread *thread)
{
    return thread->fiber.body && thread->plugin_depth == 0;
}

void fiber_suspend(struct thread *thread)
{
    struct fiber *fiber = &thread->fiber;
    assert(fiber_can_suspend(thread));
    fiber->is_in_host = thread->mutator.state != MUTATOR_MANAGED;
    if (!fiber->is_in_host)
        mutator_enter_native(&thread->mutator);
    before_leaving(fiber);
    context_switch(&fiber->suspended, fiber->caller);
    after_entering(fiber);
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
