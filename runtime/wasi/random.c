#include "runtime/wasi/random.h"

#include "runtime/vm.h"

#include <sys/random.h>

/* Between two of these a call can be stopped. */
#define STEP (64 * KIB)

bool wasi_random_fill(const struct thread *thread, uint8_t *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        if (vm_interruption(thread) != FAULT_NONE)
            return false;
        ssize_t filled = getrandom(to + done, MIN(size - done, STEP), 0);
        if (filled < 0)
            return false;
        done += (size_t)filled;
    }
    return true;
}
