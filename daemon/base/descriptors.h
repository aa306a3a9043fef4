/* Each kind of connection gets a share of the daemon's descriptors, so that some are always left for workers. */
#pragma once

#include <stddef.h>
#include <sys/resource.h>

static inline size_t descriptor_limit(void)
{
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_cur;
}
