/* What the kernel holds a worker to, should its own checks fail. */
#pragma once

#include "base/fault.h"
#include "proto/template.h"

#include <sys/types.h>

/* Sets RLIMIT_DATA of a process (0 for this one) to back the setting `memory`. */
bool sandbox_limit_memory(pid_t pid, uint64_t memory);

/* Before the VM opens: a page map that was opened with capabilities would show physical addresses. */
MUST_CHECK bool sandbox_drop_capabilities(void);

struct sandbox {
    int socket;
    uint64_t memory;
    bool may_map_code; /* A plug-in may have a compiler of its own. Otherwise no more memory becomes executable. */
};

/* From here on no thread of this process can open files or sockets, start programs, signal others or change its limits:
 * such system calls fail with EPERM. It reads nothing but its socket and the files that it has above stderr. */
MUST_CHECK bool sandbox_close(const struct sandbox *sandbox, struct fault *fault);
