/* The pool of reservations. All of an idle one's span reads as zero, wherever it is made accessible. */
#include "runtime/exec/reservation.h"

#include "runtime/exec/chain.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_IDLE = 8,
    MOST_RESIDENT = 16 * MIB,
    ALWAYS_ZEROED = 128 * KIB,   /* Quicker than asking which of its pages are in memory. */
    LARGEST_POOLED_PREFIX = MIB, /* Nothing is charged for the prefix of an idle one. */
    SMALLEST_PAGE = 4 * KIB,
    /* A memory that has grown this far gains more from huge pages than it wastes. */
    HUGE_PAGES_FROM = 4 * MIB,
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
    pool->resident -= reservation->resident;
    pool->budget->cached -= reservation->resident;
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

static struct reservation *create(struct reservation_pool *pool, size_t prefix, size_t span)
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
    if (prefix && mprotect(start, prefix, PROT_READ | PROT_WRITE) != 0) {
        destroy(pool, reservation);
        return NULL;
    }
    if (span > HUGE_PAGES_FROM)
        madvise(start + prefix + HUGE_PAGES_FROM, span - HUGE_PAGES_FROM, MADV_HUGEPAGE);
    return reservation;
}

static struct reservation *take_idle(struct reservation_pool *pool, size_t prefix, size_t span)
{
    pthread_mutex_lock(&pool->lock);
    struct reservation **link = &pool->idle;
    while (*link && ((*link)->prefix != prefix || (*link)->span != span))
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

struct reservation *reservation_take(struct reservation_pool *pool, size_t prefix, size_t span, size_t accessible)
{
    struct reservation *reservation = take_idle(pool, prefix, span);
    if (!reservation)
        reservation = create(pool, prefix, span);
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
 * untouched or swapped out, so they are dropped. */
static bool zero_keeping_pages(uint8_t *start, size_t size)
{
    size_t page_size = (size_t)getpagesize(), count = size / page_size;
    unsigned char present[MOST_RESIDENT / SMALLEST_PAGE];
    if (size <= ALWAYS_ZEROED || mincore(start, size, present) != 0) {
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

/* What is dropped also loses its access, which counts against the limit on the process's data. */
static bool wipe(struct reservation *reservation, size_t kept)
{
    uint8_t *memory = reservation_memory(reservation);
    size_t used = MAX(reservation->accessible, reservation->resident);
    reservation->resident = kept;
    return zero_keeping_pages(memory, MIN(kept, reservation->accessible)) &&
           (used == kept || madvise(memory + kept, used - kept, MADV_DONTNEED) == 0) &&
           (reservation->accessible <= MOST_RESIDENT || resize(reservation, kept));
}

/* Takes a place in the pool, and says how much of the reservation may stay in memory there. */
static bool book_place(struct reservation_pool *pool, struct reservation *reservation, size_t *kept)
{
    pthread_mutex_lock(&pool->lock);
    unlist_surplus(pool, reservation);
    bool has_room = pool->idle_count < MAX_IDLE && reservation->prefix <= LARGEST_POOLED_PREFIX;
    if (has_room) {
        size_t limit = pool->resident_limit, left = limit - MIN(limit, pool->resident);
        *kept = MIN(MAX(reservation->accessible, reservation->resident), left);
        pool->resident += *kept;
        pool->budget->cached += *kept;
        pool->idle_count++;
    }
    pthread_mutex_unlock(&pool->lock);
    return has_room;
}

void reservation_return(struct reservation_pool *pool, struct reservation *reservation)
{
    size_t kept = 0;
    if (!book_place(pool, reservation, &kept)) {
        destroy(pool, reservation);
        return;
    }
    bool is_clean = wipe(reservation, kept);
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

/* A page that is swapped out counts as absent, but keeps its content. */
size_t reservation_hibernate(struct reservation *reservation)
{
    uint8_t *memory = reservation_memory(reservation);
    size_t page_size = (size_t)getpagesize(), count = reservation->accessible / page_size, absent = 0;
    unsigned char present[LARGEST_HIBERNATING / SMALLEST_PAGE];
    assert(reservation->accessible <= LARGEST_HIBERNATING);
    if (mincore(memory, reservation->accessible, present) != 0)
        return 0;
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && present[end] & 1 && is_zero(memory + end * page_size, page_size))
            end++;
        if (end > first && madvise(memory + first * page_size, (end - first) * page_size, MADV_DONTNEED) == 0)
            absent += end - first;
        absent += end < count && !(present[end] & 1);
    }
    reservation->is_hibernating = absent && mprotect(memory, reservation->accessible, PROT_NONE) == 0;
    return reservation->is_hibernating ? absent * page_size : 0;
}

void reservation_wake(struct reservation *reservation)
{
    /* It was two mappings before, so only a process at RLIMIT_DATA is refused, and that cannot allocate at all. */
    if (reservation->is_hibernating &&
        mprotect(reservation_memory(reservation), reservation->accessible, PROT_READ | PROT_WRITE) != 0)
        abort();
    reservation->is_hibernating = false;
}
