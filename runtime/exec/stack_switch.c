#include "runtime/exec/stack_switch.h"

#include "arch/context.h"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/common_interface_defs.h>

static void before_entering(struct stack_switch *self, const struct stack *stack)
{
    __sanitizer_start_switch_fiber(&self->caller_state, stack->start, (size_t)(stack->top - stack->start));
}

static void after_entering(struct stack_switch *self)
{
    __sanitizer_finish_switch_fiber(self->own_state, &self->caller_stack, &self->caller_stack_size);
}

static void before_leaving(struct stack_switch *self)
{
    __sanitizer_start_switch_fiber(self->body ? &self->own_state : NULL, self->caller_stack, self->caller_stack_size);
}

static void after_leaving(struct stack_switch *self)
{
    __sanitizer_finish_switch_fiber(self->caller_state, NULL, NULL);
}
#elif defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>

/* A function that switched would be entered on one of the sanitizer's shadow stacks, and left on another. */
__attribute__((always_inline)) static inline void before_entering(struct stack_switch *self, const struct stack *stack)
{
    (void)stack;
    self->caller_state = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(self->own_state ? self->own_state : __tsan_create_fiber(0), 0);
}

__attribute__((always_inline)) static inline void after_leaving(struct stack_switch *self)
{
    self->own_state = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(self->caller_state, 0);
    if (!self->body)
        __tsan_destroy_fiber(self->own_state);
}

#define after_entering(self) (void)(self)
#define before_leaving(self) (void)(self)
#else
#define before_entering(self, stack) (void)(self)
#define after_entering(self) (void)(self)
#define before_leaving(self) (void)(self)
#define after_leaving(self) (void)(self)
#endif

static struct context *run_body(void *argument)
{
    struct stack_switch *self = argument;
    after_entering(self);
    self->body(self->argument);
    self->body = NULL;
    before_leaving(self);
    return self->caller;
}

bool stack_switch_enter(struct stack_switch *self, const struct stack *stack)
{
    before_entering(self, stack);
    if (self->suspended)
        context_switch(&self->caller, self->suspended);
    else
        context_start(&self->caller, stack->top, run_body, self);
    after_leaving(self);
    return !self->body;
}

void stack_switch_leave(struct stack_switch *self)
{
    before_leaving(self);
    context_switch(&self->suspended, self->caller);
    after_entering(self);
}
