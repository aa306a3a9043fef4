/* Memory below the heap that never moves and never points into the heap: shapes, functions, constants and profiles.
 * It exists while a heap is open. */
#pragma once

#include "base/budget.h"
#include "runtime/heap/object.h"

/* Static memory that is freed all at once. Safe from any thread. Zeroed, with `budget` set, it is empty. */
struct static_arena {
    struct budget *budget;
    uint32_t next, end;
    uint32_t last_run; /* Its runs of pages form a list. */
    size_t size;
};

/* Zeroed memory, or NULL when the budget or the space has run out. `alignment` is a power of two up to 4096. */
void *static_alloc(struct static_arena *arena, size_t size, size_t alignment);

/* Frees at once. If a heap object, even a dead one, may have a shape in the arena, go through heap_retire first. */
void static_arena_close(struct static_arena *arena);
