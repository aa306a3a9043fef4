#pragma once

#include "base/common.h"

#include <sys/mman.h>
#include <unistd.h>

/* Gives the system back the whole pages among these bytes. They then read as zeros, or as their file has them. */
static inline void discard_pages_within(struct bytes bytes)
{
    size_t page_size = (size_t)getpagesize();
    size_t skipped = align_up((uintptr_t)bytes.data, page_size) - (uintptr_t)bytes.data;
    if (bytes.size >= skipped + page_size)
        madvise((void *)(bytes.data + skipped), (bytes.size - skipped) / page_size * page_size, MADV_DONTNEED);
}
