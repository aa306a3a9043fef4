/* Matching imports with what provides them. */
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/exec/module.h"
#include "runtime/exec/thread.h"

/* Checks that the host provides every import of a sealed module, and lists all that it does not. */
MUST_CHECK bool link_sealed(struct module *module, struct fault *fault);
/* Fills in the imports, closures and tags of a linked module's new instance. Failure leaves a fault pending. */
MUST_CHECK bool link_instance(struct thread *thread, struct instance *instance, const struct resolver *resolver);
