/* Long copies and fills, cut into pieces that do not hold up a pause or a deadline. */
#include "runtime/exec/bulk.h"
#include "runtime/exec/change_log.h"

static void *address_of(struct location location, uint64_t index, struct elements elements)
{
    uintptr_t base = location.object ? ref_bits(*location.object) : 0;
    return (void *)(base + location.offset + (index << elements.shift));
}

static void *prepare_write(struct thread *thread, struct location to, uint64_t index, uint32_t count,
                           struct elements elements)
{
    if (to.object)
        change_barrier(thread, *to.object, to.offset + (index << elements.shift), (uint64_t)count << elements.shift);
    return address_of(to, index, elements);
}

bool bulk_copy(struct thread *thread, struct location to, struct location from, uint64_t count,
               struct elements elements)
{
    bool backwards = (uintptr_t)address_of(to, 0, elements) > (uintptr_t)address_of(from, 0, elements);
    for (uint64_t done = 0; done < count; done += BULK_PIECE) {
        if (done && !thread_poll_if_asked(thread))
            return false;
        uint32_t piece = MIN(count - done, BULK_PIECE);
        uint64_t index = backwards ? count - done - piece : done;
        void *target = prepare_write(thread, to, index, piece, elements);
        bulk_copy_piece(thread, target, address_of(from, index, elements), piece, elements);
    }
    return true;
}

/* Stores the value repeated to 32 bytes at a time, which becomes vector stores. */
static void fill_numbers(uint8_t *to, const uint8_t *value, size_t value_size, size_t size)
{
    uint8_t pattern[32];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = value[i & (value_size - 1)];
    size_t done = 0;
    for (; done + sizeof pattern <= size; done += sizeof pattern)
        memcpy(to + done, pattern, sizeof pattern);
    memcpy(to + done, pattern, size - done);
}

static bool repeats_one_byte(const uint8_t *value, size_t size)
{
    return size == 1 || memcmp(value, value + 1, size - 1) == 0;
}

bool bulk_fill(struct thread *thread, struct location to, const void *value, uint64_t count, struct elements elements)
{
    size_t value_size = (size_t)1 << elements.shift;
    for (uint64_t done = 0; done < count; done += BULK_PIECE) {
        if (done && !thread_poll_if_asked(thread))
            return false;
        uint32_t piece = MIN(count - done, BULK_PIECE);
        void *target = prepare_write(thread, to, done, piece, elements);
        if (elements.are_references)
            barrier_fill(&thread->mutator, target, *(const gc_ref *)value, piece);
        else if (repeats_one_byte(value, value_size))
            memset(target, *(const uint8_t *)value, piece * value_size);
        else
            fill_numbers(target, value, value_size, piece * value_size);
    }
    return true;
}
