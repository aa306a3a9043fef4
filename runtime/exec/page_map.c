#include "runtime/exec/page_map.h"

#include "runtime/heap/bitmap.h"

#include <fcntl.h>
#include <unistd.h>

#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
#define PAGE_IS_OF_FILE (UINT64_C(1) << 61)

enum { ENTRIES_PER_READ = 2048 };

static int page_map = -1;

void page_map_open(void)
{
    page_map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
}

void page_map_close(void)
{
    if (page_map >= 0)
        close(page_map);
    page_map = -1;
}

int page_map_descriptor(void)
{
    return page_map;
}

bool page_map_find_private(const uint8_t *start, size_t page_count, uint64_t *bitmap)
{
    uint64_t entries[ENTRIES_PER_READ];
    size_t first_page = (uintptr_t)start / (size_t)getpagesize();
    for (size_t done = 0; done < page_count; done += ENTRIES_PER_READ) {
        size_t count = MIN(page_count - done, (size_t)ENTRIES_PER_READ), size = count * sizeof *entries;
        if (pread(page_map, entries, size, (off_t)((first_page + done) * sizeof *entries)) != (ssize_t)size)
            return false;
        for (size_t i = 0; i < count; i++)
            if (entries[i] & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED) && !(entries[i] & PAGE_IS_OF_FILE))
                bitmap_set(bitmap, done + i);
    }
    return true;
}
