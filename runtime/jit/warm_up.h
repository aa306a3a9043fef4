/* Compiles in the background what a module's first call is expected to need. See module_warm_up. */
#pragma once

#include "runtime/exec/module.h"

struct warm_up {
    struct module *module;
    uint32_t count;
    uint32_t functions[];
};

/* Does such a job of the compile queue. */
void warm_up_run(const struct warm_up *warm_up);
