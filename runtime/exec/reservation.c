/* The pool of reservations. All of an idle one's span reads as its image, or as zero, wherever it is made
 * accessible. */
#include "runtime/exec/reservation.h"

#include "runtime/exec/chain.h"
#include "runtime/exec/page_map.h"
#include "runtime/heap/bitmap.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_IDLE = 8,
    MOST_RESIDENT = 16 * MIB,
    LARGEST_POOLED_PREFIX = MIB, /* Nothing is charged for the prefix of an idle one. */
    SMALLEST_PAGE = 4 * KIB,
    /* A memory that has grown this far gains more from huge pages than it wastes. */
    HUGE_PAGES_FROM = 4 * MIB,
    /* With an image, so much is searched for the pages that have been written. */
    MOST_SEARCHED = 64 * MIB,
    /* A page that has been written once is restored after every use, so now and then all are dropped. */
    USES_BETWEEN_DROPS = 512,
    /* One that has been idle while this many others came back gives way when they need its room. */
    STALE_AFTER = 2 * MAX_IDLE,
};

void reservation_pool_open(struct reservation_pool *pool, struct budget *budget)
{
    *pool = (struct reservation_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .budget = budget};
}

void reservation_pool_configure(struct reservation_pool *pool, size_t memory)
{
    pool->resident_limit = align_up(MIN(memory / 16, MOST_RESIDENT), RESERVATION_UNIT);
}

static void vacate_place(struct reservation_pool *pool, const struct reservation *reservation)
{
    pool->idle_count--;
    pool->resident -= reservation->kept;
    pool->budget->cached -= reservation->kept;
}

/* Of a reservation that is in use. */
static size_t surplus_of(const struct reservation *reservation)
{
    return reservation->resident - MIN(reservation->resident, reservation->accessible);
}

/* Without the pool's lock, for a reservation that is on no list. */
static void list_surplus(struct reservation_pool *pool, struct reservation *reservation)
{
    if (surplus_of(reservation) == 0)
        return;
    pthread_mutex_lock(&pool->lock);
    CHAIN_PUSH(&pool->oversized, reservation);
    pool->budget->cached += surplus_of(reservation);
    pthread_mutex_unlock(&pool->lock);
}

/* With the lock. */
static void unlist_surplus(struct reservation_pool *pool, struct reservation *reservation)
{
    if (surplus_of(reservation) == 0)
        return;
    CHAIN_REMOVE(&pool->oversized, reservation);
    pool->budget->cached -= surplus_of(reservation);
}

/* Its owner may be running, but cannot reach these pages, and needs the lock to grow. */
static void drop_surplus(struct reservation_pool *pool, struct reservation *reservation)
{
    unlist_surplus(pool, reservation);
    madvise(reservation_memory(reservation) + reservation->accessible, surplus_of(reservation), MADV_DONTNEED);
    reservation->resident = 0;
}

static void destroy(struct reservation_pool *pool, struct reservation *reservation)
{
    pool->count--;
    munmap(reservation->start, reservation->prefix + reservation->span);
    if (reservation->image)
        memory_image_release(reservation->image);
    free(reservation);
}

void reservation_pool_trim(struct reservation_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->oversized)
        drop_surplus(pool, pool->oversized);
    struct reservation *idle = pool->idle;
    pool->idle = NULL;
    for (const struct reservation *reservation = idle; reservation; reservation = reservation->next)
        vacate_place(pool, reservation);
    pthread_mutex_unlock(&pool->lock);
    for (struct reservation *next; idle; idle = next) {
        next = idle->next;
        destroy(pool, idle);
    }
}

static bool map_image(struct reservation *reservation, struct memory_image *image)
{
    memory_image_retain(image);
    reservation->image = image;
    return memory_image_map(image, reservation_memory(reservation));
}

/* `initial` is the memory's first size. */
static struct reservation *create(struct reservation_pool *pool, size_t prefix, size_t span, size_t initial,
                                  struct memory_image *image)
{
    struct reservation *reservation = malloc(sizeof *reservation);
    if (!reservation)
        return NULL;
    uint8_t *start = mmap(NULL, prefix + span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        free(reservation);
        return NULL;
    }
    *reservation = (struct reservation){.start = start, .prefix = prefix, .span = span};
    pool->count++;
    if ((prefix && mprotect(start, prefix, PROT_READ | PROT_WRITE) != 0) || (image && !map_image(reservation, image))) {
        destroy(pool, reservation);
        return NULL;
    }
    /* A huge page would all have to be restored. */
    size_t huge_from = HUGE_PAGES_FROM + (image ? initial : 0);
    if (span > huge_from)
        madvise(start + prefix + huge_from, span - huge_from, MADV_HUGEPAGE);
    return reservation;
}

static struct reservation *take_idle(struct reservation_pool *pool, size_t prefix, size_t span,
                                     const struct memory_image *image)
{
    pthread_mutex_lock(&pool->lock);
    struct reservation **link = &pool->idle;
    while (*link && ((*link)->prefix != prefix || (*link)->span != span || (*link)->image != image))
        link = &(*link)->next;
    struct reservation *found = *link;
    if (found) {
        *link = found->next;
        vacate_place(pool, found);
    }
    pthread_mutex_unlock(&pool->lock);
    return found;
}

static bool resize(struct reservation *reservation, size_t accessible)
{
    size_t low = MIN(accessible, reservation->accessible), high = MAX(accessible, reservation->accessible);
    int protection = accessible > reservation->accessible ? PROT_READ | PROT_WRITE : PROT_NONE;
    if (low != high && mprotect(reservation_memory(reservation) + low, high - low, protection) != 0)
        return false;
    reservation->accessible = accessible;
    return true;
}

bool reservation_grow(struct reservation_pool *pool, struct reservation *reservation, size_t accessible)
{
    pthread_mutex_lock(&pool->lock);
    unlist_surplus(pool, reservation);
    pthread_mutex_unlock(&pool->lock);
    bool has_grown = resize(reservation, accessible);
    list_surplus(pool, reservation);
    return has_grown;
}

struct reservation *reservation_take(struct reservation_pool *pool, size_t prefix, size_t span, size_t accessible,
                                     struct memory_image *image)
{
    struct reservation *reservation = take_idle(pool, prefix, span, image);
    if (!reservation)
        reservation = create(pool, prefix, span, accessible, image);
    if (!reservation)
        return NULL;
    if (!resize(reservation, accessible)) {
        destroy(pool, reservation);
        return NULL;
    }
    list_surplus(pool, reservation);
    return reservation;
}

/* Zeroing a page that is in memory is several times cheaper than dropping it and faulting it in again. The others are
 * untouched or swapped out, so they are dropped: to zero them would give every later mprotect more to do. */
static bool zero_keeping_pages(uint8_t *start, size_t size)
{
    size_t page_size = (size_t)getpagesize(), count = size / page_size;
    unsigned char present[MOST_RESIDENT / SMALLEST_PAGE];
    if (size == 0 || mincore(start, size, present) != 0) {
        memset(start, 0, size);
        return true;
    }
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && (present[end] & 1) == (present[first] & 1))
            end++;
        if (present[first] & 1)
            memset(start + first * page_size, 0, (end - first) * page_size);
        else if (madvise(start + first * page_size, (end - first) * page_size, MADV_DONTNEED) != 0)
            return false;
    }
    return true;
}

/* Leaves the span's first `end` bytes as they are. What is dropped also loses its access, which counts against the
 * limit on the process's data. */
static bool drop_beyond(struct reservation *reservation, size_t end)
{
    size_t used = MAX(reservation->accessible, reservation->resident);
    reservation->resident = end;
    if (used > end && madvise(reservation_memory(reservation) + end, used - end, MADV_DONTNEED) != 0)
        return false;
    return reservation->accessible <= MAX(end, MOST_RESIDENT) || resize(reservation, end);
}

/* With the lock. Returns a reservation for the caller to destroy, or NULL. */
static struct reservation *make_way(struct reservation_pool *pool, size_t wanted)
{
    bool is_full = pool->idle_count >= MAX_IDLE;
    if (!pool->idle || (!is_full && pool->resident + wanted <= pool->resident_limit))
        return NULL;
    struct reservation **link = &pool->idle;
    while ((*link)->next)
        link = &(*link)->next;
    struct reservation *oldest = *link;
    if (!is_full && pool->returns - oldest->returned_at < STALE_AFTER)
        return NULL;
    *link = NULL;
    vacate_place(pool, oldest);
    return oldest;
}

/* Takes a place in the pool, with room for up to `wanted` bytes of pages, and sets `kept`. */
static void book_place(struct reservation_pool *pool, struct reservation *reservation, size_t wanted)
{
    pthread_mutex_lock(&pool->lock);
    struct reservation *evicted = make_way(pool, wanted);
    reservation->returned_at = pool->returns++;
    size_t limit = pool->resident_limit;
    reservation->kept = MIN(wanted, limit - MIN(limit, pool->resident));
    pool->resident += reservation->kept;
    pool->budget->cached += reservation->kept;
    pool->idle_count++;
    pthread_mutex_unlock(&pool->lock);
    if (evicted)
        destroy(pool, evicted);
}

static bool reset_to_zeros(struct reservation_pool *pool, struct reservation *reservation)
{
    book_place(pool, reservation, MAX(reservation->accessible, reservation->resident));
    return zero_keeping_pages(reservation_memory(reservation), MIN(reservation->kept, reservation->accessible)) &&
           drop_beyond(reservation, reservation->kept);
}

/* The pages among a reservation's first `searched` that have been written. */
struct written_pages {
    size_t searched, count;
    uint64_t bitmap[MOST_SEARCHED / SMALLEST_PAGE / 64];
};

/* Searches none if the kernel will not tell. */
static void find_written_pages(const struct reservation *reservation, struct written_pages *pages)
{
    size_t extent = MIN(MAX(reservation->accessible, reservation->resident), (size_t)MOST_SEARCHED);
    *pages = (struct written_pages){.searched = extent / (size_t)getpagesize()};
    if (!page_map_find_private(reservation_memory(reservation), pages->searched, pages->bitmap))
        *pages = (struct written_pages){0};
    for (size_t i = 0; i < COUNT_OF(pages->bitmap); i++)
        pages->count += (size_t)__builtin_popcountll(pages->bitmap[i]);
}

/* The next instance is likely to write the same pages, and copying one is several times cheaper than its fault. */
static bool reset_to_image(struct reservation_pool *pool, struct reservation *reservation)
{
    struct written_pages written = {0};
    if (++reservation->uses % USES_BETWEEN_DROPS != 0)
        find_written_pages(reservation, &written);
    size_t page_size = (size_t)getpagesize(), page = bitmap_next(written.bitmap, 0, written.searched);
    book_place(pool, reservation, written.count * page_size);
    for (size_t restored = 0; restored + page_size <= reservation->kept; restored += page_size) {
        if (page * page_size < reservation->accessible)
            memory_image_restore(reservation->image, reservation_memory(reservation), page * page_size, page_size);
        page = bitmap_next(written.bitmap, page + 1, written.searched);
    }
    return drop_beyond(reservation, page * page_size);
}

void reservation_return(struct reservation_pool *pool, struct reservation *reservation)
{
    pthread_mutex_lock(&pool->lock);
    unlist_surplus(pool, reservation);
    pthread_mutex_unlock(&pool->lock);
    if (reservation->prefix > LARGEST_POOLED_PREFIX) {
        destroy(pool, reservation);
        return;
    }
    bool is_clean = (reservation->image ? reset_to_image : reset_to_zeros)(pool, reservation);
    pthread_mutex_lock(&pool->lock);
    if (is_clean) {
        reservation->next = pool->idle;
        pool->idle = reservation;
    } else {
        vacate_place(pool, reservation);
    }
    pthread_mutex_unlock(&pool->lock);
    if (!is_clean)
        destroy(pool, reservation);
}

static bool is_zero(const uint8_t *start, size_t size)
{
    return start[0] == 0 && memcmp(start, start + 1, size - 1) == 0;
}

/* Returns how many pages are then absent. One that is swapped out counts as absent, but keeps its content. */
static size_t drop_pages_of_zeros(struct reservation *reservation)
{
    uint8_t *memory = reservation_memory(reservation);
    size_t page_size = (size_t)getpagesize(), count = reservation->accessible / page_size, absent = 0;
    unsigned char present[LARGEST_HIBERNATING / SMALLEST_PAGE];
    if (mincore(memory, reservation->accessible, present) != 0)
        return 0;
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && present[end] & 1 && is_zero(memory + end * page_size, page_size))
            end++;
        if (end > first && madvise(memory + first * page_size, (end - first) * page_size, MADV_DONTNEED) == 0)
            absent += end - first;
        absent += end < count && !(present[end] & 1);
    }
    return absent;
}

/* A dropped page would come back as the image has it, so none is dropped. */
static size_t count_unwritten_pages(const struct reservation *reservation)
{
    struct written_pages written;
    find_written_pages(reservation, &written);
    size_t count = MIN(written.searched, reservation->accessible / (size_t)getpagesize());
    return count - MIN(count, written.count);
}

size_t reservation_hibernate(struct reservation *reservation)
{
    assert(reservation->accessible <= LARGEST_HIBERNATING);
    size_t absent = reservation->image ? count_unwritten_pages(reservation) : drop_pages_of_zeros(reservation);
    reservation->is_hibernating =
        absent && mprotect(reservation_memory(reservation), reservation->accessible, PROT_NONE) == 0;
    return reservation->is_hibernating ? absent * (size_t)getpagesize() : 0;
}

void reservation_wake(struct reservation *reservation)
{
    /* It was two mappings before, so only a process at RLIMIT_DATA is refused, and that cannot allocate at all. */
    if (reservation->is_hibernating &&
        mprotect(reservation_memory(reservation), reservation->accessible, PROT_READ | PROT_WRITE) != 0)
        abort();
    reservation->is_hibernating = false;
}
