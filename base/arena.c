#include "base/arena.h"

#include <setjmp.h>
#include <stdio.h>

/* For the fuzzers, so that AddressSanitizer sees where each allocation ends. */
#ifndef ARENA_ALLOCATES_SINGLY
#define ARENA_ALLOCATES_SINGLY 0
#endif

enum { SMALLEST_CHUNK = 4 * KIB, LARGEST_CHUNK = 256 * KIB, CHUNK_GROWTH_DIVISOR = 16, CHUNK_HEADERS = 64 };

struct arena_chunk {
    struct arena_chunk *next;
    char memory[];
};

struct arena_escape {
    jmp_buf target;
    struct fault *fault;
};

struct arena arena_open(struct budget *budget)
{
    return (struct arena){.budget = budget};
}

struct arena arena_open_beside(const struct arena *parent)
{
    return (struct arena){.budget = parent->budget, .escape = parent->escape};
}

void arena_close(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        budget_free(chunk);
    }
    *arena = arena_open_beside(arena);
}

bool arena_run(struct arena *arena, void (*work)(void *context), void *context, struct fault *fault)
{
    struct arena_escape *outer = arena->escape;
    struct arena_escape escape = {.fault = fault};
    if (setjmp(escape.target)) {
        arena->escape = outer;
        return false;
    }
    arena->escape = &escape;
    work(context);
    arena->escape = outer;
    return true;
}

void arena_fail(struct arena *arena, enum fault_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fault_set_list(arena->escape->fault, kind, format, arguments);
    va_end(arguments);
    longjmp(arena->escape->target, 1);
}

static void *exhausted(struct arena *arena)
{
    if (!arena->escape)
        return NULL;
    fault_out_of_memory(arena->escape->fault);
    longjmp(arena->escape->target, 1);
}

/* A chunk grows with the others, but slowly enough that little of the last one goes unused. With its headers it is a
 * power of two, which the allocator does not round up. */
static size_t usual_capacity(const struct arena *arena)
{
    size_t size = SMALLEST_CHUNK;
    while (size < LARGEST_CHUNK && size <= arena->shared_size / CHUNK_GROWTH_DIVISOR)
        size *= 2;
    return size - CHUNK_HEADERS;
}

void *arena_alloc_apart(struct arena *arena, size_t size)
{
    struct arena_chunk *chunk =
        size > PTRDIFF_MAX ? NULL : budget_alloc(arena->budget, sizeof *chunk + align_up(size, 8));
    if (!chunk)
        return exhausted(arena);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->size += align_up(size, 8);
    return chunk->memory;
}

/* What points to the chunk that starts with `memory`, or else to NULL. */
static struct arena_chunk **find_chunk(struct arena *arena, const void *memory)
{
    struct arena_chunk **link = &arena->chunks;
    while (*link && (*link)->memory != memory)
        link = &(*link)->next;
    return link;
}

void arena_free_apart(struct arena *arena, const void *memory, size_t size)
{
    struct arena_chunk **link = find_chunk(arena, memory), *chunk = *link;
    if (!chunk)
        return;
    *link = chunk->next;
    arena->size -= align_up(size, 8);
    budget_free(chunk);
}

void *arena_alloc_in_new_chunk(struct arena *arena, size_t size)
{
    size_t capacity = usual_capacity(arena);
    if (ARENA_ALLOCATES_SINGLY || size > capacity / 2)
        return arena_alloc_apart(arena, size);
    char *memory = arena_alloc_apart(arena, capacity);
    if (memory) {
        arena->next = memory + align_up(size, 8);
        arena->end = memory + capacity;
        arena->shared_size += capacity;
    }
    return memory;
}

void *arena_grow(struct arena *arena, void *memory, size_t size, size_t new_size)
{
    if (size < LARGEST_CHUNK) {
        void *larger = arena_alloc(arena, new_size);
        return larger && size ? memcpy(larger, memory, size) : larger;
    }
    /* It was too large to share a chunk. */
    struct arena_chunk **link = find_chunk(arena, memory);
    struct arena_chunk *chunk =
        new_size > PTRDIFF_MAX ? NULL : budget_realloc(arena->budget, *link, sizeof *chunk + new_size);
    if (!chunk)
        return exhausted(arena);
    *link = chunk;
    arena->size += new_size - size;
    return chunk->memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return copy && size ? memcpy(copy, data, size) : copy;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_alloc(arena, size);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}
