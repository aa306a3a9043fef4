/* Running a function on a stack of its own, which it can leave and come back to. Fibers and coroutines are built on
 * this. It tells the sanitizers which stack is in use. */
#pragma once

#include "runtime/exec/stack.h"

struct stack_switch {
    void (*body)(void *argument); /* NULL once it has returned. */
    void *argument;
    struct context *caller;
    struct context *suspended; /* The stack pointer at which it was left. */

    /* For the sanitizers. */
    void *own_state, *caller_state;
    const void *caller_stack;
    size_t caller_stack_size;
};

static inline struct stack_switch stack_switch_to(void (*body)(void *argument), void *argument)
{
    return (struct stack_switch){.body = body, .argument = argument};
}

/* Starts the body on `stack`, or resumes it there. True when it has returned, and false when it has left. */
bool stack_switch_enter(struct stack_switch *self, const struct stack *stack);
/* From within the body, which may be on a further stack by now. */
void stack_switch_leave(struct stack_switch *self);
