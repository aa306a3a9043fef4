/* The pool of reservations. All of an idle one's span reads as zero, wherever it is made accessible. */
#include "runtime/exec/reservation.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    MAX_IDLE = 8,
    /* This much of a memory is wiped by hand and stays resident, which beats faulting it in again. */
    KEPT_RESIDENT = 128 * KIB,
    /* A memory that has grown this far gains more from huge pages than it wastes. */
    HUGE_PAGES_FROM = 4 * MIB,
};

void reservation_pool_open(struct reservation_pool *pool)
{
    *pool = (struct reservation_pool){.lock = PTHREAD_MUTEX_INITIALIZER};
}

static void destroy(struct reservation *reservation)
{
    munmap(reservation->start, reservation->prefix + reservation->span);
    free(reservation);
}

void reservation_pool_trim(struct reservation_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct reservation *idle = pool->idle;
    pool->idle = NULL;
    pool->idle_count = 0;
    pthread_mutex_unlock(&pool->lock);
    for (struct reservation *next; idle; idle = next) {
        next = idle->next;
        destroy(idle);
    }
}

static struct reservation *create(size_t prefix, size_t span)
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
    if (prefix && mprotect(start, prefix, PROT_READ | PROT_WRITE) != 0) {
        destroy(reservation);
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
        pool->idle_count--;
    }
    pthread_mutex_unlock(&pool->lock);
    return found;
}

bool reservation_resize(struct reservation *reservation, size_t accessible)
{
    size_t low = MIN(accessible, reservation->accessible), high = MAX(accessible, reservation->accessible);
    int protection = accessible > reservation->accessible ? PROT_READ | PROT_WRITE : PROT_NONE;
    if (low != high && mprotect(reservation_memory(reservation) + low, high - low, protection) != 0)
        return false;
    reservation->accessible = accessible;
    return true;
}

struct reservation *reservation_take(struct reservation_pool *pool, size_t prefix, size_t span, size_t accessible)
{
    struct reservation *reservation = take_idle(pool, prefix, span);
    if (!reservation)
        reservation = create(prefix, span);
    if (reservation && !reservation_resize(reservation, accessible)) {
        destroy(reservation);
        return NULL;
    }
    return reservation;
}

/* A large memory also gives up its access, which counts against the limit on the process's data. */
static bool wipe(struct reservation *reservation)
{
    uint8_t *memory = reservation_memory(reservation);
    size_t kept = MIN(reservation->accessible, (size_t)KEPT_RESIDENT), rest = reservation->accessible - kept;
    memset(memory, 0, kept);
    if (rest && madvise(memory + kept, rest, MADV_DONTNEED) != 0)
        return false;
    return reservation->accessible <= HUGE_PAGES_FROM || reservation_resize(reservation, kept);
}

static bool add_idle(struct reservation_pool *pool, struct reservation *reservation)
{
    pthread_mutex_lock(&pool->lock);
    bool has_room = pool->idle_count < MAX_IDLE;
    if (has_room) {
        reservation->next = pool->idle;
        pool->idle = reservation;
        pool->idle_count++;
    }
    pthread_mutex_unlock(&pool->lock);
    return has_room;
}

void reservation_return(struct reservation_pool *pool, struct reservation *reservation)
{
    if (!wipe(reservation) || !add_idle(pool, reservation))
        destroy(reservation);
}
