/* The stack of a thread. It is charged to the budget as it grows, and only that part and the reserve are accessible.
 *
 *     | guard | reserve | ... room to grow ... | granted | header, whose first part shares a page with the stack |
 *
 * The stack has no lock: it belongs to whoever runs its thread. */
#pragma once

#include "base/budget.h"

/* Below the stack limit, for stubs, builtins, the compilers, host functions and signal handlers. */
enum { STACK_RESERVE = 256 * KIB };

struct stack {
    struct budget *budget;
    uint8_t *start, *end; /* Of the mapping. */
    uint8_t *top;         /* The header starts here. */
    uint8_t *accessible;  /* From here up. */
    size_t size;          /* The most that can be granted. */
    size_t granted;       /* How far below `top` the limit lies. */
    size_t charged;
};

/* What a new stack is granted, and its caller has charged for it. */
size_t stack_first_grant(size_t size);
/* The header is zeroed. Only its first `busy_size` bytes are written in most calls. False if the system refuses. */
MUST_CHECK bool stack_open(struct stack *stack, struct budget *budget, size_t size, size_t header_size,
                           size_t busy_size);
/* `stack` may lie in its own header. */
void stack_close(struct stack *stack);

/* How much the next step of growth adds, or 0 at the full size. */
size_t stack_next_grant(const struct stack *stack);
/* The caller has charged `extra`, which is released again if the system refuses. */
MUST_CHECK bool stack_grow(struct stack *stack, size_t extra);

/* For a stack that is not running: gives back all below `sp`, the reserve included. The header is kept as far as
 * `header_end`, and whole pages after that become zero. */
void stack_shrink(struct stack *stack, const void *sp, const void *header_end);
/* Makes it fit to run again. The little that this charges may overdraw the budget. */
void stack_restore(struct stack *stack);

static inline uintptr_t stack_limit(const struct stack *stack)
{
    return (uintptr_t)stack->top - stack->granted;
}
