/* While a call waits, the pages of its linear memories that hold nothing can serve other calls. */
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/exec/thread.h"

/* Returns the bytes that it has released. Unless that is 0, nothing may touch the memories until memories_wake. */
size_t memories_hibernate(struct instance *instance);
/* For the running instance. May collect. If it fails the memories are usable all the same, but overdraw the budget. */
MUST_CHECK bool memories_wake(struct thread *thread, size_t released);
