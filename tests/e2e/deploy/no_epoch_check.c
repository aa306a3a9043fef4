/* Makes a worker that believes what it has in memory, to show that the test of linearizability can fail. */
#include "worker/epoch.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap sets the name.
__typeof__(epoch_confirm) __wrap_epoch_confirm;

bool __wrap_epoch_confirm(struct job *job, struct named_instance *named, uint64_t arrival, bool *is_current,
                          struct fault *fault)
{
    (void)job, (void)named, (void)arrival, (void)fault;
    *is_current = true;
    return true;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
