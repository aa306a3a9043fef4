/* The canonical ABI by hand, for guests with no libc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define IMPORT(interface, name) __attribute__((import_module(interface), import_name(name)))
#define EXPORT(name) __attribute__((export_name(name)))
#define TEXT(literal) (literal), sizeof(literal) - 1

enum { PAGE_SIZE = 65536 };

/* Memory, as results lie in it. A case's tag is the first byte of its word. */
union word {
    uint8_t tag, bytes[4];
    uint32_t number;
    const char *text;
    const union word *items;
};

/* Where imports leave their results. An export that has the same result type returns it as it is. */
static _Alignas(8) union word area[32];

static inline void require(bool condition)
{
    if (!condition)
        __builtin_trap();
}

/* The handle or number in a result that must be `ok`, and whose payload starts at that word. */
static inline uint32_t ok_at(size_t word)
{
    require(area[0].tag == 0);
    return area[word].number;
}

static inline bool equals(const union word *string, const char *text, size_t size)
{
    for (size_t i = 0; i < size && string[1].number == size; i++)
        if (string[0].text[i] != text[i])
            return false;
    return string[1].number == size;
}

#ifndef HEAP_PAGES
#define HEAP_PAGES 32
#endif

/* Nothing is freed, except by lowering `heap_used`. */
static _Alignas(8) char heap[HEAP_PAGES * PAGE_SIZE];
static size_t heap_used;

EXPORT("cabi_realloc") void *allocate(void *old, size_t old_size, size_t alignment, size_t size)
{
    (void)old, (void)old_size, (void)alignment;
    char *memory = heap + heap_used;
    heap_used += (size + 7) & ~7U;
    require(heap_used <= sizeof heap);
    return memory;
}
