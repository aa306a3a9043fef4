/* Items in order of name, in one array. */
#include "base/index.h"

#include "base/memory.h"

/* Where the name is, or would go. */
static size_t position_of(const struct index *index, const char *name, bool *found)
{
    size_t low = 0, high = index->count;
    *found = false;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = strcmp(name, index->items[middle]);
        if (order == 0) {
            *found = true;
            return middle;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void *index_find(const struct index *index, const char *name)
{
    bool found;
    size_t position = position_of(index, name, &found);
    return found ? index->items[position] : NULL;
}

size_t index_position_after(const struct index *index, const char *name)
{
    bool found;
    size_t position = position_of(index, name, &found);
    return position + found;
}

static void *first_after(const struct index *index, const char *name)
{
    size_t position = index_position_after(index, name);
    return position < index->count ? index->items[position] : NULL;
}

void *index_next_of_either(const struct index *front, const struct index *back, const char *name)
{
    void *first = first_after(front, name), *second = first_after(back, name);
    return first && (!second || strcmp(first, second) <= 0) ? first : second;
}

bool index_reserve(struct index *index, size_t extra, struct fault *fault)
{
    if (index->count + extra <= index->capacity)
        return true;
    size_t capacity = MAX(index->count + extra, 2 * index->capacity);
    void **items = reallocarray(index->items, capacity, sizeof *items);
    if (!items)
        return memory_fail(fault);
    index->items = items;
    index->capacity = capacity;
    return true;
}

void *index_insert(struct index *index, void *item)
{
    bool found;
    size_t position = position_of(index, item, &found);
    void **slot = index->items + position;
    void *replaced = found ? *slot : NULL;
    if (!found) {
        assert(index->count < index->capacity);
        memmove(slot + 1, slot, (index->count++ - position) * sizeof *slot);
    }
    *slot = item;
    return replaced;
}

void *index_remove(struct index *index, const char *name)
{
    bool found;
    size_t position = position_of(index, name, &found);
    if (!found)
        return NULL;
    void **slot = index->items + position, *removed = *slot;
    memmove(slot, slot + 1, (--index->count - position) * sizeof *slot);
    return removed;
}

void index_free(struct index *index)
{
    free(index->items);
    *index = (struct index){0};
}
