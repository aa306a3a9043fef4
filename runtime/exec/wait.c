/* memory.atomic.wait. No other thread could notify, so only its timeout can end a wait. */
#include "base/clock.h"
#include "runtime/exec/builtins.h"
#include "runtime/exec/instance.h"

enum wait_result { WAIT_NOT_EQUAL = 1, WAIT_TIMED_OUT = 2 };

uint64_t builtin_memory_wait(struct thread *thread, uint64_t found, uint64_t expected, int64_t timeout_ns,
                             uint32_t index)
{
    if (!thread->instance->module->wasm->memories[index].limits.is_shared)
        return thread_trap(thread, TRAP_UNSHARED_WAIT);
    if (found != expected)
        return WAIT_NOT_EQUAL;
    if (timeout_ns < 0)
        return thread_trap(thread, TRAP_ENDLESS_WAIT);
    if (timeout_ns > 0) {
        int64_t now = clock_now();
        thread_sleep(thread, now + MIN(timeout_ns, INT64_MAX - now));
    }
    return WAIT_TIMED_OUT;
}
