/* The registers of a thread that a signal has stopped. `context` is the third argument of an SA_SIGINFO handler,
 * and changes take effect when the handler returns. */
#pragma once

#include "arch/target.h"

uintptr_t signal_context_pc(const void *context);
void signal_context_set_pc(void *context, uintptr_t pc);

/* Where the value of a general register, REG_SP included, is kept. */
uint64_t *signal_context_register(void *context, reg r);

/* The return address of a function that was stopped before it had entered its frame, or after it had left it. */
uintptr_t signal_context_frameless_return(const void *context);
