#include "base/vector.h"

void *vector_grow(struct arena *arena, void *items, uint32_t *capacity, size_t needed, size_t item_size)
{
    size_t wanted = MAX(needed, MAX((size_t)*capacity * 2, 2));
    if (wanted > UINT32_MAX)
        arena_fail(arena, FAULT_LIMIT, "too many items in one list");
    void *larger = arena_alloc(arena, wanted * item_size);
    if (items)
        memcpy(larger, items, *capacity * item_size);
    *capacity = (uint32_t)wanted;
    return larger;
}

void *vector_grow_tightly(struct arena *arena, void *items, uint32_t *capacity, size_t item_size)
{
    size_t size = *capacity * item_size, wanted = (size_t)*capacity + (size < MIB ? MAX(*capacity, 2) : *capacity / 8);
    if (wanted > UINT32_MAX)
        arena_fail(arena, FAULT_LIMIT, "too many items in one list");
    void *larger = arena_grow(arena, items, size, wanted * item_size);
    *capacity = (uint32_t)wanted;
    return larger;
}
