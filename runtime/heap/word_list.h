/* The collector's growable lists of 32-bit words: its stacks, queues and remembered sets. A zeroed list is empty. */
#pragma once

#include "base/budget.h"
#include "runtime/heap/gc_assert.h"

struct word_list {
    uint32_t *words;
    size_t count, capacity;
};

/* A collection cannot stop half way, least of all when memory is short, so this overdraws the budget if it must. Each
 * list that grows this way needs a bound of its own: docs/collector.md gives them. */
void word_list_grow(struct word_list *list, struct budget *budget, size_t extra);
/* For words that the collector can do without. */
MUST_CHECK bool word_list_try_push(struct word_list *list, struct budget *budget, uint32_t word);
void word_list_append(struct word_list *list, struct budget *budget, const uint32_t *words, size_t count);
void word_list_free(struct word_list *list, struct budget *budget);

static inline void word_list_reserve(struct word_list *list, struct budget *budget, size_t extra)
{
    if (UNLIKELY(extra > list->capacity - list->count))
        word_list_grow(list, budget, extra);
}

static inline void word_list_push(struct word_list *list, struct budget *budget, uint32_t word)
{
    word_list_reserve(list, budget, 1);
    list->words[list->count++] = word;
}

static inline uint32_t word_list_pop(struct word_list *list)
{
    GC_ASSERT(list->count > 0);
    return list->words[--list->count];
}
