/* Memory that is freed all at once. An arena belongs to one thread at a time. */
#pragma once

#include "base/budget.h"
#include "base/fault.h"

struct arena {
    struct budget *budget;
    char *next, *end;
    struct arena_chunk *chunks;
    size_t size;        /* Of all chunks. */
    size_t shared_size; /* Of those that hold many allocations. */
    struct arena_escape *escape;
};

struct arena arena_open(struct budget *budget);
void arena_close(struct arena *arena);

/* Runs `work`, which keeps all of its memory in arenas. If this one runs out, or `work` calls arena_fail, control
 * comes straight back here, and the result is false. That spares parsers and compilers a check at every step. */
MUST_CHECK bool arena_run(struct arena *arena, void (*work)(void *context), void *context, struct fault *fault);
_Noreturn void arena_fail(struct arena *arena, enum fault_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);

/* An arena for short-lived data that fails to wherever `parent` now does. The caller closes it, also on failure. */
struct arena arena_open_beside(const struct arena *parent);

void *arena_alloc_in_new_chunk(struct arena *arena, size_t size);

/* Zeroed and aligned to 8. Outside arena_run, failure gives NULL. */
static inline void *arena_alloc(struct arena *arena, size_t size)
{
    if (UNLIKELY(size >= (size_t)(arena->end - arena->next)))
        return arena_alloc_in_new_chunk(arena, size);
    void *memory = arena->next;
    arena->next += align_up(size, 8);
    return memory;
}

/* As arena_alloc, for memory that can be freed early. Freeing does nothing if it came from another arena. */
void *arena_alloc_apart(struct arena *arena, size_t size);
void arena_free_apart(struct arena *arena, const void *memory, size_t size);

/* Enlarges an allocation of `size` bytes. A large one leaves no copy behind, so no pointer into it stays good, and the
 * added bytes are not zeroed. */
void *arena_grow(struct arena *arena, void *memory, size_t size, size_t new_size);
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (size_t)(count)))
