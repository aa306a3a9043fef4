#include "runtime/heap/word_list.h"

#include <stdio.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

static size_t bytes_to_add(const struct word_list *list, size_t extra)
{
    size_t capacity = MAX(list->count + extra, MAX(2 * list->capacity, FIRST_CAPACITY));
    return (capacity - list->capacity) * sizeof(uint32_t);
}

static bool extend(struct word_list *list, size_t bytes)
{
    uint32_t *words = realloc(list->words, list->capacity * sizeof(uint32_t) + bytes);
    if (!words)
        return false;
    list->words = words;
    list->capacity += bytes / sizeof(uint32_t);
    return true;
}

void word_list_grow(struct word_list *list, struct budget *budget, size_t extra)
{
    size_t bytes = bytes_to_add(list, extra);
    budget_overdraw(budget, bytes);
    if (!extend(list, bytes)) {
        /* Not the budget but the system has run out, and objects may be half moved: there is no state to go on in. */
        fputs("tenure: the system refused memory to the collector\n", stderr);
        abort();
    }
}

bool word_list_try_push(struct word_list *list, struct budget *budget, uint32_t word)
{
    if (list->count == list->capacity) {
        size_t bytes = bytes_to_add(list, 1);
        if (!budget_charge(budget, bytes))
            return false;
        if (!extend(list, bytes)) {
            budget_release(budget, bytes);
            return false;
        }
    }
    list->words[list->count++] = word;
    return true;
}

void word_list_append(struct word_list *list, struct budget *budget, const uint32_t *words, size_t count)
{
    if (count == 0)
        return;
    word_list_reserve(list, budget, count);
    memcpy(list->words + list->count, words, count * sizeof *words);
    list->count += count;
}

void word_list_free(struct word_list *list, struct budget *budget)
{
    budget_release(budget, list->capacity * sizeof(uint32_t));
    free(list->words);
    *list = (struct word_list){0};
}
