/* A hash table from numbers to pointers, in an arena. A zeroed map is empty. */
#pragma once

#include "base/arena.h"

struct map {
    struct map_entry {
        uint64_t key;
        void *value;
    } * entries;
    uint32_t count, capacity;
};

/* NULL if there is none. A key is not 0. */
void *map_get(const struct map *map, uint64_t key);
/* Where the key's value is kept, at first NULL. Good until the next call. */
void **map_place(struct arena *arena, struct map *map, uint64_t key);

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return ((uint64_t)high + 1) << 32 | low;
}
