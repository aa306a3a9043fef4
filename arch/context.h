/* Switching between stacks. A context is the stack pointer of a stack that is not running. The registers that C
 * preserves lie on that stack. The signal mask and the floating-point modes belong to the system thread. */
#pragma once

struct context;

/* Saves the running context in `*saved`, and goes on in `target`. Returns when something switches back. */
void context_switch(struct context **saved, struct context *target);

/* Saves the running context likewise, and calls `entry` on an empty stack whose 16-aligned top is given. When `entry`
 * returns, the context that it gives goes on. */
void context_start(struct context **saved, void *stack_top, struct context *(*entry)(void *argument), void *argument);
