/* Finds the pages of a linear memory that have been written, whoever writes them. Pages are write-protected, and the
 * first write to one faults, which copies it to its twin and opens it. Saving then compares each open page with its
 * twin. Pages that keep changing stay open, so the usual call takes no fault and makes no system call.
 *
 * A system call that writes to a protected page fails instead of faulting, so it needs dirty_pages_open_range. */
#pragma once

#include "base/budget.h"

/* A zeroed one watches nothing. */
struct dirty_pages {
    uint8_t *base;
    size_t size;    /* What is watched. The memory may have grown since. */
    uint8_t *twins; /* A sparse mapping of `twins_size` bytes, with a page's twin at the page's own offset. */
    size_t twins_size;
    uint32_t *open; /* The numbers of the open pages, with room for all. */
    uint32_t open_count;
    uint8_t *lives;     /* For each page, how many more saves it stays open without changing. 0 if it is protected. */
    uint32_t faults;    /* Since the last save. */
    uint32_t kept;      /* Open pages that the last save left. */
    size_t allowance;   /* For twins, which are charged to `budget`. */
    bool is_incomplete; /* More has been written than that, so all pages are writable until dirty_pages_reset. */
    struct budget *budget;
};

/* Makes room for a memory of `size` bytes, which is no less than before. */
MUST_CHECK bool dirty_pages_reserve(struct dirty_pages *pages, struct budget *budget, uint8_t *base, size_t size);
/* Starts to watch what that has added. */
MUST_CHECK bool dirty_pages_watch(struct dirty_pages *pages);
/* Protects every watched page, and leaves the twins zero, for the caller to use until the next call of this. */
MUST_CHECK bool dirty_pages_reset(struct dirty_pages *pages);
/* Makes the memory writable. */
void dirty_pages_close(struct dirty_pages *pages);

/* Gets a page and its twin, and says whether they differ. */
typedef bool page_visitor(void *context, size_t offset, const uint8_t *now, const uint8_t *before, size_t size);
/* Visits the open pages in order of address. Afterwards they count as unchanged. */
MUST_CHECK bool dirty_pages_collect(struct dirty_pages *pages, page_visitor *visit, void *context);

/* For the signal handler. True if the address is in a protected page, which it then opens. */
bool dirty_pages_handle_fault(uintptr_t address);
/* Opens what is protected of a range that lies within one linear memory, watched or not. False if the system refuses.
 */
MUST_CHECK bool dirty_pages_open_range(const uint8_t *start, size_t size);

size_t dirty_pages_footprint(const struct dirty_pages *pages);
