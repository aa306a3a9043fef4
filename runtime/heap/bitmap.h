/* Arrays of bits. None of this is atomic. */
#pragma once

#include "base/common.h"

/* `bit` is the number of each set bit of `word` in turn, from the lowest. */
#define EACH_SET_BIT(bit, word)                                                                   \
    for (uint64_t bit##_rest = (word), bit; bit##_rest && (bit = __builtin_ctzll(bit##_rest), 1); \
         bit##_rest &= bit##_rest - 1)

static inline bool bitmap_test(const uint64_t *bitmap, size_t bit)
{
    return bitmap[bit / 64] >> bit % 64 & 1;
}

static inline void bitmap_set(uint64_t *bitmap, size_t bit)
{
    bitmap[bit / 64] |= UINT64_C(1) << bit % 64;
}

static inline void bitmap_clear(uint64_t *bitmap, size_t bit)
{
    bitmap[bit / 64] &= ~(UINT64_C(1) << bit % 64);
}

/* Sets the bits of `pattern`, starting at bit `first`. */
static inline void bitmap_set_pattern(uint64_t *bitmap, size_t first, uint64_t pattern)
{
    uint64_t overflow = pattern >> 1 >> (63 - first % 64);
    bitmap[first / 64] |= pattern << first % 64;
    if (overflow)
        bitmap[first / 64 + 1] |= overflow;
}

static inline void bitmap_set_range(uint64_t *bitmap, size_t first, size_t count)
{
    if (UNLIKELY(count >= 64)) {
        size_t whole = align_up(first, 64), end = first + count;
        bitmap_set_pattern(bitmap, first, (UINT64_C(1) << (whole - first)) - 1);
        memset(&bitmap[whole / 64], 0xff, (end - whole) / 64 * sizeof *bitmap);
        count = end % 64;
        first = end - count;
    }
    if (count)
        bitmap_set_pattern(bitmap, first, (UINT64_C(1) << count) - 1);
}

static inline void bitmap_clear_range(uint64_t *bitmap, size_t first, size_t count)
{
    for (size_t end = first + count; first < end; first = (first | 63) + 1) {
        uint64_t pattern = end - first < 64 ? (UINT64_C(1) << (end - first)) - 1 : UINT64_MAX;
        bitmap[first / 64] &= ~(pattern << first % 64);
    }
}

static inline size_t bitmap_next_unlike(const uint64_t *bitmap, size_t from, size_t end, uint64_t skipped)
{
    while (from < end) {
        uint64_t rest = (bitmap[from / 64] ^ skipped) >> from % 64;
        if (rest)
            return MIN(from + __builtin_ctzll(rest), end);
        from = (from | 63) + 1;
    }
    return end;
}

/* The first set bit in [from, end), or `end`. */
static inline size_t bitmap_next(const uint64_t *bitmap, size_t from, size_t end)
{
    return bitmap_next_unlike(bitmap, from, end, 0);
}

static inline size_t bitmap_next_clear(const uint64_t *bitmap, size_t from, size_t end)
{
    return bitmap_next_unlike(bitmap, from, end, UINT64_MAX);
}
