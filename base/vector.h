/* Growable arrays in an arena, for use under arena_run. A zeroed vector is empty.
 * The macros evaluate `vector`, a pointer, more than once. */
#pragma once

#include "base/arena.h"

#define VECTOR(type)              \
    struct {                      \
        type *items;              \
        uint32_t count, capacity; \
    }

/* Returns a larger copy of `items`, with room for at least `needed`. */
void *vector_grow(struct arena *arena, void *items, uint32_t *capacity, size_t needed, size_t item_size);

#define VECTOR_RESERVE(arena, vector, needed)                                                                    \
    ((size_t)(needed) > (vector)->capacity                                                                       \
         ? (void)((vector)->items =                                                                              \
                      vector_grow(arena, (vector)->items, &(vector)->capacity, needed, sizeof *(vector)->items)) \
         : (void)0)

/* The item is computed first, so it may read the vector or push to it. */
#define VECTOR_PUSH(arena, vector, ...)                             \
    do {                                                            \
        __typeof__(*(vector)->items) pushed_item = __VA_ARGS__;     \
        VECTOR_RESERVE(arena, vector, (size_t)(vector)->count + 1); \
        (vector)->items[(vector)->count++] = pushed_item;           \
    } while (0)

/* The same for a vector that may grow very long. It takes little more memory than its items, but see arena_grow. */
void *vector_grow_tightly(struct arena *arena, void *items, uint32_t *capacity, size_t item_size);

#define VECTOR_PUSH_TIGHTLY(arena, vector, ...)                                                                     \
    do {                                                                                                            \
        __typeof__(*(vector)->items) pushed_item = __VA_ARGS__;                                                     \
        if (UNLIKELY((vector)->count == (vector)->capacity))                                                        \
            (vector)->items = vector_grow_tightly(arena, (vector)->items, &(vector)->capacity, sizeof pushed_item); \
        (vector)->items[(vector)->count++] = pushed_item;                                                           \
    } while (0)

#define VECTOR_POP(vector) ((vector)->items[--(vector)->count])
#define VECTOR_LAST(vector) ((vector)->items[(vector)->count - 1])

/* `item` points at each item in turn. The vector must not grow meanwhile. */
#define VECTOR_EACH(item, vector) \
    for (__typeof__(*(vector)->items) *item = (vector)->items; item && item < (vector)->items + (vector)->count; item++)
