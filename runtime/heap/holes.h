/* Holes: the gaps that dead objects leave between the live ones of old regions. Scrubbing lists them by size, and
 * evacuation promotes into them, best fit first. That frees memory without moving old objects, and so without
 * remembered sets, which matters most when every region is nearly full.
 *
 * What fills a hole during marking lies below TAMS, so it is marked at once. Remark drops the lists, and scrubbing
 * finds what was left of them again. Everything here needs the background lock, but reading the totals. */
#pragma once

#include "runtime/heap/region.h"

struct heap;

enum { HOLE_CLASS_COUNT = 192 };

struct hole {
    uint32_t start, end;
};

struct holes {
    struct word_list classes[HOLE_CLASS_COUNT]; /* Addresses. */
    uint64_t nonempty_classes[HOLE_CLASS_COUNT / 64];
    uint32_t least_size;
    _Atomic size_t bytes;
    size_t listed_bytes;         /* By the last scrubbing. */
    _Atomic size_t filled_bytes; /* By promotion, since the last snapshot. */
};

/* Forgets all holes, and from now on any that is under `least_size`. */
void holes_reset(struct heap *heap, uint32_t least_size);
/* From the marks of an old region, below `tams`. Returns how many it found. */
size_t holes_list(struct heap *heap, const struct region *region, uint32_t tams);

bool holes_are_available(const struct heap *heap);
/* In a pause. The hole is empty if none has `size` bytes. */
struct hole holes_take(struct heap *heap, uint32_t size);
/* In the same pause: objects have filled it up to `top`. */
void holes_give_back(struct heap *heap, struct hole hole, uint32_t top);
