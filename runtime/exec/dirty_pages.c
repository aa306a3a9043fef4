#include "runtime/exec/dirty_pages.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LIVES = 8,
    /* Each run of open pages is a mapping of its own, and a process may have only some 65,000. So these bound the pages
     * that stay open in one memory and in all, and a fault opens twice as many pages after each so many faults. */
    MOST_KEPT = 256,
    MOST_KEPT_IN_ALL = 8192,
    FAULTS_PER_DOUBLING = 256,
    /* These get twins even if that overdraws the budget, or small changes would be saved whole when memory is full. */
    ALWAYS_TWINNED = 16,
};

static _Atomic uint32_t kept_in_all;

static size_t page_size(void)
{
    return (size_t)getpagesize();
}

/* ---- From an address to its memory. Memories start at least 8 GiB apart, and are at most 16 GiB long. */

enum { ADDRESS_BITS = 48, ZONE_SHIFT = 33, MOST_ZONES_SPANNED = 3 };

/* The memory that starts in a zone. The bounds are here because another's `pages` may be freed at any time. */
static struct zone {
    _Atomic uintptr_t start, end;
    struct dirty_pages *_Atomic pages;
} zones[(size_t)1 << (ADDRESS_BITS - ZONE_SHIFT)];

static void publish(struct dirty_pages *pages, size_t size)
{
    struct zone *zone = &zones[(uintptr_t)pages->base >> ZONE_SHIFT];
    zone->end = 0;
    zone->pages = pages;
    zone->start = size ? (uintptr_t)pages->base : UINTPTR_MAX;
    zone->end = size ? (uintptr_t)pages->base + size : 0;
}

static struct dirty_pages *find(uintptr_t address)
{
    size_t last = address >> ZONE_SHIFT;
    for (size_t back = 0; last < COUNT_OF(zones) && back < MOST_ZONES_SPANNED && back <= last; back++) {
        const struct zone *zone = &zones[last - back];
        if (address >= zone->start && address < zone->end)
            return zone->pages;
    }
    return NULL;
}

/* ---- Opening pages */

static bool protect(const struct dirty_pages *pages, size_t first, size_t count, int protection)
{
    return count == 0 || mprotect(pages->base + first * page_size(), count * page_size(), protection) == 0;
}

static bool open_pages(struct dirty_pages *pages, size_t first, size_t count)
{
    if (!protect(pages, first, count, PROT_READ | PROT_WRITE))
        return false;
    for (size_t page = first; page < first + count; page++) {
        if (pages->lives[page])
            continue;
        memcpy(pages->twins + page * page_size(), pages->base + page * page_size(), page_size());
        pages->lives[page] = 1;
        pages->open[pages->open_count++] = (uint32_t)page;
        budget_overdraw(pages->budget, page_size()); /* A signal handler cannot wait for a charge. */
    }
    return true;
}

static bool has_room_for_twins(const struct dirty_pages *pages, size_t count)
{
    size_t total = pages->open_count + count;
    return total * page_size() <= pages->allowance &&
           (total <= ALWAYS_TWINNED || count * page_size() <= budget_available(pages->budget));
}

/* If the process has run out of mappings, making the whole memory writable takes none. */
static bool make_writable(struct dirty_pages *pages, size_t first, size_t count)
{
    if (has_room_for_twins(pages, count) && open_pages(pages, first, count))
        return true;
    pages->is_incomplete = true;
    return protect(pages, 0, pages->size / page_size(), PROT_READ | PROT_WRITE);
}

bool dirty_pages_handle_fault(uintptr_t address)
{
    struct dirty_pages *pages = find(address);
    if (!pages)
        return false;
    size_t page = (address - (uintptr_t)pages->base) / page_size(), total = pages->size / page_size();
    if (pages->lives[page])
        return false;
    size_t width = (size_t)1 << pages->faults++ / FAULTS_PER_DOUBLING, first = page & ~(width - 1);
    return make_writable(pages, first, MIN(width, total - first));
}

bool dirty_pages_open_range(const uint8_t *start, size_t size)
{
    struct dirty_pages *pages = size ? find((uintptr_t)start) : NULL;
    if (!pages || pages->is_incomplete)
        return true;
    size_t offset = (size_t)(start - pages->base), end = (MIN(offset + size, pages->size) - 1) / page_size() + 1;
    size_t first = offset / page_size();
    while (first < end && pages->lives[first])
        first++;
    return first == end || make_writable(pages, first, end - first);
}

/* ---- Closing them */

/* The twins of the others have been dropped. */
static void keep_open(struct dirty_pages *pages, uint32_t count)
{
    budget_release(pages->budget, (pages->open_count - count) * page_size());
    if (count != pages->kept)
        kept_in_all += count - pages->kept;
    pages->kept = pages->open_count = count;
    pages->faults = 0;
}

static bool close_pages(struct dirty_pages *pages, size_t first, size_t count)
{
    if (count == 0)
        return true;
    memset(pages->lives + first, 0, count);
    return protect(pages, first, count, PROT_READ) &&
           madvise(pages->twins + first * page_size(), count * page_size(), MADV_DONTNEED) == 0;
}

bool dirty_pages_reset(struct dirty_pages *pages)
{
    keep_open(pages, 0);
    pages->is_incomplete = false;
    if (pages->twins_size == 0)
        return true;
    memset(pages->lives, 0, pages->size / page_size());
    return protect(pages, 0, pages->size / page_size(), PROT_READ) &&
           madvise(pages->twins, pages->twins_size, MADV_DONTNEED) == 0;
}

static int compare_pages(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

/* Whether there is room for one more than `count` pages to stay open. */
static bool can_keep(const struct dirty_pages *pages, uint32_t count)
{
    return count < pages->kept || (count < MOST_KEPT && count * page_size() < pages->allowance / 2 &&
                                   kept_in_all < MOST_KEPT_IN_ALL && budget_available(pages->budget) > 0);
}

bool dirty_pages_collect(struct dirty_pages *pages, page_visitor *visit, void *context)
{
    if (pages->open_count != pages->kept)
        qsort(pages->open, pages->open_count, sizeof *pages->open, compare_pages);
    uint32_t count = 0;
    size_t run_start = 0, run_end = 0; /* Of the pages that are about to be closed. */
    bool succeeded = true;
    for (uint32_t i = 0; i < pages->open_count; i++) {
        size_t page = pages->open[i], offset = page * page_size();
        bool has_changed = visit(context, offset, pages->base + offset, pages->twins + offset, page_size());
        pages->lives[page] = has_changed ? LIVES : pages->lives[page] - 1;
        if (pages->lives[page] && can_keep(pages, count)) {
            if (has_changed)
                memcpy(pages->twins + offset, pages->base + offset, page_size());
            pages->open[count++] = (uint32_t)page;
            continue;
        }
        if (page != run_end) {
            succeeded &= close_pages(pages, run_start, run_end - run_start);
            run_start = page;
        }
        run_end = page + 1;
    }
    succeeded &= close_pages(pages, run_start, run_end - run_start);
    keep_open(pages, count);
    return succeeded;
}

/* ---- Growing */

static bool grow_twins(struct dirty_pages *pages, size_t size)
{
    void *twins = pages->twins
                      ? mremap(pages->twins, pages->twins_size, size, MREMAP_MAYMOVE)
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (twins == MAP_FAILED)
        return false;
    madvise(twins, size, MADV_NOHUGEPAGE);
    pages->twins = twins;
    pages->twins_size = size;
    return true;
}

bool dirty_pages_reserve(struct dirty_pages *pages, struct budget *budget, uint8_t *base, size_t size)
{
    if (size == pages->twins_size)
        return true;
    pages->budget = budget;
    pages->base = base;
    size_t count = size / page_size(), old_count = pages->twins_size / page_size();
    uint32_t *open = budget_realloc(budget, pages->open, count * sizeof *open);
    if (!open)
        return false;
    pages->open = open;
    uint8_t *lives = budget_realloc(budget, pages->lives, count);
    if (!lives)
        return false;
    pages->lives = lives;
    memset(lives + old_count, 0, count - old_count);
    return grow_twins(pages, size);
}

bool dirty_pages_watch(struct dirty_pages *pages)
{
    size_t first = pages->size / page_size(), end = pages->twins_size / page_size();
    if (first == end)
        return true;
    pages->size = pages->twins_size;
    publish(pages, pages->size);
    return protect(pages, first, end - first, PROT_READ);
}

void dirty_pages_close(struct dirty_pages *pages)
{
    if (pages->size) {
        /* This only merges mappings, so only a process at RLIMIT_DATA is refused, and that cannot allocate at all. */
        if (!protect(pages, 0, pages->size / page_size(), PROT_READ | PROT_WRITE))
            abort();
        publish(pages, 0);
        keep_open(pages, 0);
    }
    if (pages->twins)
        munmap(pages->twins, pages->twins_size);
    budget_free(pages->open);
    budget_free(pages->lives);
}

size_t dirty_pages_footprint(const struct dirty_pages *pages)
{
    return pages->open_count * page_size() +
           pages->twins_size / page_size() * (sizeof *pages->open + sizeof *pages->lives);
}
