/* Landlock, as a second guard behind the seccomp filter. */
#pragma once

#include "base/common.h"

/* The kernel's version of Landlock, or 0 if it has none or will not tell. */
int landlock_version(void);

/* Denies all that this kernel's Landlock can: opening, making and removing files, TCP, connecting to Unix sockets, and
 * signalling or tracing other processes. Descriptors that are open stay usable. Before version 8 it binds only the
 * calling thread and those that it starts. Without Landlock it does nothing. On failure errno says why. */
MUST_CHECK bool landlock_deny_all(void);
