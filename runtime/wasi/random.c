#include "runtime/wasi/random.h"

#include "runtime/vm.h"

#include <sys/random.h>

/* A call can be stopped between two steps. */
#define STEP (4 * KIB)

/* The kernel must not write to a guest's memory itself, which may be write-protected to find its dirty pages. */
bool wasi_random_fill(const struct thread *thread, uint8_t *to, size_t size)
{
    uint8_t bytes[STEP];
    for (size_t done = 0; done < size;) {
        if (vm_interruption(thread) != FAULT_NONE)
            return false;
        ssize_t filled = getrandom(bytes, MIN(size - done, STEP), 0);
        if (filled < 0)
            return false;
        memcpy(to + done, bytes, (size_t)filled);
        done += (size_t)filled;
    }
    return true;
}
