/* The handler runs on the guest's stack, in its reserve. It acts only when compiled code was stopped, which holds no
 * lock, so it may do all the work of unwinding and return straight to the entry frame. The exception
 * is the first write to a page of a durable instance, which any code may make. */
#include "runtime/exec/signals.h"

#include "arch/signal_context.h"
#include "runtime/exec/code_space.h"
#include "runtime/exec/dirty_pages.h"
#include "runtime/exec/instance.h"
#include "runtime/exec/module.h"
#include "runtime/exec/unwind.h"
#include "runtime/wasm/module.h"

#include <signal.h>

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL};
static struct sigaction previous_actions[COUNT_OF(fault_signals)];

static void *register_value(void *context, reg r)
{
    return (void *)*signal_context_register(context, r);
}

static bool is_in_guard_pages(const struct instance *instance, uintptr_t address)
{
    for (uint32_t i = 0; i < instance->module->wasm->memory_count; i++) {
        const struct memory *memory = instance_memory(instance, i);
        uintptr_t offset = address - (uintptr_t)memory->base;
        if (offset >= memory->size && offset < MEMORY32_RESERVATION)
            return true;
    }
    return false;
}

/* A fault at any other address is a bug, and must not pass for the guest's. */
static bool is_expected(const struct trap_site *site, const siginfo_t *info, void *context)
{
    if (info->si_code <= 0)
        return false;
    if (info->si_signo == SIGILL)
        return true;
    if (site->trap == TRAP_MEMORY_BOUNDS)
        return is_in_guard_pages(register_value(context, REG_INSTANCE), (uintptr_t)info->si_addr);
    return (uintptr_t)info->si_addr < STATIC_SPACE_START;
}

static void handle_fault(int number, siginfo_t *info, void *context)
{
    if (number == SIGSEGV && info->si_code > 0 && dirty_pages_handle_fault((uintptr_t)info->si_addr))
        return;
    uintptr_t pc = signal_context_pc(context);
    const struct code *code = code_space_find(pc);
    const struct trap_site *site = code ? code_trap_at(code, pc) : NULL;
    if (!site || !is_expected(site, info, context)) {
        /* The instruction faults again on return. A signal that was sent must be sent again. */
        signals_restore();
        if (info->si_code <= 0)
            raise(number);
        return;
    }
    uint8_t *sp = register_value(context, REG_SP);
    struct frame caller;
    if (site->in_frame)
        frame_return_from(&caller, sp, code->frame_span);
    else
        frame_return_to(&caller, signal_context_frameless_return(context), sp + CALL_PUSHED_SIZE);
    struct resumption target = unwind_trap(register_value(context, REG_THREAD), code, site, &caller);
    *signal_context_register(context, REG_SP) = (uintptr_t)target.sp;
    signal_context_set_pc(context, target.pc);
}

void signals_install(void)
{
    struct sigaction action = {.sa_sigaction = handle_fault, .sa_flags = SA_SIGINFO};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
        sigaction(fault_signals[i], &action, &previous_actions[i]);
}

void signals_restore(void)
{
    for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
        sigaction(fault_signals[i], &previous_actions[i], NULL);
}
