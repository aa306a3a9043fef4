/* The processor, and its state under Linux. */
#include "arch/signal_context.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { LINK = 30 };

#define TEN(prefix)                                                                                             \
    prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6", prefix "7", prefix "8", \
        prefix "9"

const char *reg_name(reg r)
{
    static const char *const names[REG_LIMIT] = {TEN("x"), TEN("x1"), TEN("x2"), "x30", "sp",
                                                 TEN("v"), TEN("v1"), TEN("v2"), "v30", "v31"};
    return names[r];
}

const char *const *target_feature_names(void)
{
    static const char *const names[] = {"FP", "NEON", NULL};
    return names;
}

/* Every processor that runs Linux's C library has those two, but the kernel has a part in publishing code. */
bool target_check_processor(struct fault *fault)
{
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) != 0)
        return fault_set(fault, FAULT_UNAVAILABLE,
                         "membarrier cannot synchronise cores: Tenure needs Linux 4.16 or later");
    return true;
}

/* Instruction fetch does not see stores by itself, so this takes the steps that the architecture asks for.
 *
 * Cleaning the data cache and invalidating the instruction caches reach all cores. Data caches behave as if indexed by
 * physical address, so both can be done through the executable mapping, which is the one that instruction caches know.
 * A core may still hold stale instructions that it has fetched, from code that was here before, until it synchronises
 * its context: membarrier makes each running thread do that, and the others do on their way out of the kernel. It is
 * also a full fence on each of them, so a thread that later loads the code's address sees its constants and metadata.
 *
 * Published instructions are never patched, so nothing rests on the rules for changing code while it runs. */
void target_publish_code(const void *executable, size_t size)
{
    __builtin___clear_cache((char *)executable, (char *)executable + size);
    while (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) != 0 && errno == ENOMEM)
        sched_yield();
}

uintptr_t signal_context_pc(const void *context)
{
    return ((const ucontext_t *)context)->uc_mcontext.pc;
}

void signal_context_set_pc(void *context, uintptr_t pc)
{
    ((ucontext_t *)context)->uc_mcontext.pc = pc;
}

uint64_t *signal_context_register(void *context, reg r)
{
    mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
    return (uint64_t *)(r == REG_SP ? &registers->sp : &registers->regs[r]);
}

uintptr_t signal_context_frameless_return(const void *context)
{
    return ((const ucontext_t *)context)->uc_mcontext.regs[LINK];
}
