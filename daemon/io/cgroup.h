/* The limit on memory that control groups put on a process. */
#pragma once

#include "base/common.h"

/* The lowest limit of its own group and of those above, in cgroup v2 or v1, or UINT64_MAX if there is none.
 * `membership` is a file such as /proc/self/cgroup, and `mount` is where the hierarchies are mounted. */
uint64_t cgroup_memory_limit(const char *membership, const char *mount);
