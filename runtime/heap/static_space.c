/* A first-fit allocator of pages. Free pages are zero, so an arena only ever bumps a pointer. */
#include "runtime/heap/static_space.h"

#include "runtime/heap/scan.h"
#include "runtime/heap/static_pages.h"

#include <pthread.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 1 << STATIC_PAGE_SHIFT,
    FIRST_PAGE = STATIC_SPACE_START >> STATIC_PAGE_SHIFT,
    LARGEST_RUN_STEP = 256 * 1024,
    OPENING_STEP = 1024 * 1024,
};

/* The last bytes of each run of pages. */
struct run {
    uint32_t start;
    uint32_t previous;
};

static struct {
    pthread_mutex_t lock;
    uint32_t open_end; /* Pages below this address are writable. */
    uint64_t taken[STATIC_PAGE_LIMIT / 64];
} space = {.lock = PTHREAD_MUTEX_INITIALIZER, .open_end = STATIC_SPACE_START};

void static_space_reset(void)
{
    memset(space.taken, 0, align_up(space.open_end >> STATIC_PAGE_SHIFT, 64) / 8);
    space.open_end = STATIC_SPACE_START;
}

/* The first of `count` free pages, or 0. */
static uint32_t find_pages(uint32_t count)
{
    uint32_t first = FIRST_PAGE;
    while (first + count <= STATIC_PAGE_LIMIT) {
        uint32_t taken = bitmap_next(space.taken, first, first + count);
        if (taken == first + count)
            return first;
        first = space.taken[taken / 64] == UINT64_MAX ? (taken | 63) + 1 : taken + 1;
    }
    return 0;
}

static bool open_up_to(uint32_t end)
{
    if (end <= space.open_end)
        return true;
    end = align_up(end, OPENING_STEP);
    if (!pages_open(space.open_end, end - space.open_end))
        return false;
    space.open_end = end;
    return true;
}

static bool add_run(struct static_arena *arena, size_t needed)
{
    uint32_t size = align_up(MAX(needed + sizeof(struct run), MIN(arena->size / 2, LARGEST_RUN_STEP)), PAGE_BYTES);
    uint32_t start = find_pages(size >> STATIC_PAGE_SHIFT) << STATIC_PAGE_SHIFT;
    if (!start)
        return false;
    if (!open_up_to(start + size))
        return false;
    if (!budget_charge(arena->budget, size))
        return false;
    bitmap_set_range(space.taken, start >> STATIC_PAGE_SHIFT, size >> STATIC_PAGE_SHIFT);
    arena->next = start;
    arena->end = start + size - sizeof(struct run);
    *(struct run *)low_pointer(arena->end) = (struct run){start, arena->last_run};
    arena->last_run = arena->end;
    arena->size += size;
    return true;
}

void *static_alloc(struct static_arena *arena, size_t size, size_t alignment)
{
    if (size >= CARD_TABLE_START)
        return NULL;
    void *memory = NULL;
    pthread_mutex_lock(&space.lock);
    if (align_up(arena->next, alignment) + size < arena->end || add_run(arena, size)) {
        memory = low_pointer(align_up(arena->next, alignment));
        arena->next = low_address(memory) + size;
    }
    pthread_mutex_unlock(&space.lock);
    return memory;
}

static uint32_t run_end(const struct run *run)
{
    return low_address(run + 1);
}

/* The system's pages may be larger than ours, and only whole ones can go back to it. */
static void free_pages(uint32_t start, uint32_t end)
{
    uint32_t system_page = getpagesize();
    uint32_t whole_start = MIN(align_up(start, system_page), end);
    uint32_t whole_end = MAX(end & ~(system_page - 1), whole_start);
    memset(low_pointer(start), 0, whole_start - start);
    pages_discard(whole_start, whole_end - whole_start);
    memset(low_pointer(whole_end), 0, end - whole_end);
    for (uint32_t page = start >> STATIC_PAGE_SHIFT; page < end >> STATIC_PAGE_SHIFT; page++)
        bitmap_clear(space.taken, page);
}

void static_arena_close(struct static_arena *arena)
{
    struct static_arena closed = *arena; /* It may lie in its own memory. */
    *arena = (struct static_arena){.budget = arena->budget};
    pthread_mutex_lock(&space.lock);
    for (const struct run *run = low_pointer(closed.last_run), *previous; run; run = previous) {
        previous = low_pointer(run->previous);
        free_pages(run->start, run_end(run));
    }
    pthread_mutex_unlock(&space.lock);
    budget_release(closed.budget, closed.size);
}

bool static_arena_overlaps(const struct static_arena *arena, const uint64_t *pages)
{
    for (const struct run *run = low_pointer(arena->last_run); run; run = low_pointer(run->previous)) {
        size_t end = run_end(run) >> STATIC_PAGE_SHIFT;
        if (bitmap_next(pages, run->start >> STATIC_PAGE_SHIFT, end) < end)
            return true;
    }
    return false;
}

TOLERATES_RACES bool static_space_contains(uint32_t address)
{
    uint32_t page = address >> STATIC_PAGE_SHIFT;
    return page < STATIC_PAGE_LIMIT && space.taken[page / 64] >> page % 64 & 1;
}
