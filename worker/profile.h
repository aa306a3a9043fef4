/* Sampling the stacks of running guests. */
#pragma once

#include "runtime/vm.h"

/* The VM's listener. */
void profile_take_sample(void *worker, const struct thread *thread);
