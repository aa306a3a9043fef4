/* A map from strings of bytes to numbers, in an arena, for use under arena_run. A zeroed map is empty. */
#pragma once

#include "base/arena.h"

struct symbol {
    const uint8_t *data; /* NULL in a free slot. */
    uint32_t size;
    uint32_t hash;
    uint32_t value;
};

struct symbols {
    struct symbol *slots;
    uint32_t count, capacity;
};

/* NULL if absent. */
struct symbol *symbols_find(const struct symbols *symbols, struct bytes key);
/* The key is absent, and outlives the map. The result is good until the next addition. */
struct symbol *symbols_add(struct symbols *symbols, struct arena *arena, struct bytes key, uint32_t value);
