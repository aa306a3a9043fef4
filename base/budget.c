#include "base/budget.h"

#include <malloc.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGE_BLOCK = 8 * MIB };
#define LARGEST_SIZE ((size_t)PTRDIFF_MAX / 2)

struct allocation {
    struct budget *budget;
    size_t size;
    alignas(16) char memory[];
};

static bool charge_within_limit(struct budget *budget, size_t size)
{
    size_t used = budget->used;
    do {
        size_t limit = budget->limit;
        if (size > limit || used > limit - size)
            return false;
    } while (!atomic_compare_exchange_weak(&budget->used, &used, used + size));
    if (budget->source && !budget->source->take(budget->source, size)) {
        budget->used -= size;
        return false;
    }
    size_t cached = budget->cached;
    if (UNLIKELY(cached && used + size + cached > budget->limit))
        budget->drop_cached(budget);
    return true;
}

bool budget_charge(struct budget *budget, size_t size)
{
    if (!budget)
        return true;
    if (!budget->parent)
        return charge_within_limit(budget, size);
    if (!budget_charge(budget->parent, size))
        return false;
    budget->used += size;
    return true;
}

void budget_overdraw(struct budget *budget, size_t size)
{
    for (; budget; budget = budget->parent) {
        budget->used += size;
        if (budget->source)
            budget->source->overdraw(budget->source, size);
    }
}

void budget_release(struct budget *budget, size_t size)
{
    for (; budget; budget = budget->parent) {
        budget->used -= size;
        if (budget->source)
            budget->source->give_back(budget->source, size);
    }
}

size_t budget_available(const struct budget *budget)
{
    if (!budget)
        return SIZE_MAX;
    while (budget->parent)
        budget = budget->parent;
    size_t limit = budget->limit;
    if (budget->source)
        limit = MIN(limit, budget->source->ceiling(budget->source));
    size_t used = budget->used;
    return used < limit ? limit - used : 0;
}

/* Filling a large block, such as a module, takes less time than faulting it in by small pages. Advice for only a part
 * would split its mapping, which realloc could then not move without copying. */
static void prefer_huge_pages(void *memory, size_t size)
{
    if (size < LARGE_BLOCK)
        return;
    uintptr_t start = (uintptr_t)memory & -(uintptr_t)getpagesize();
    madvise((void *)start, (uintptr_t)memory + malloc_usable_size(memory) - start, MADV_HUGEPAGE);
}

static void *adopt(struct allocation *allocation, struct budget *budget, size_t size)
{
    prefer_huge_pages(allocation, size);
    allocation->budget = budget;
    allocation->size = size;
    return allocation->memory;
}

void *budget_alloc(struct budget *budget, size_t size)
{
    if (size > LARGEST_SIZE || !budget_charge(budget, size))
        return NULL;
    struct allocation *allocation = calloc(1, sizeof *allocation + size);
    if (allocation)
        return adopt(allocation, budget, size);
    budget_release(budget, size);
    return NULL;
}

void *budget_realloc(struct budget *budget, void *memory, size_t size)
{
    struct allocation *allocation = memory ? CONTAINER_OF(memory, struct allocation, memory) : NULL;
    struct budget *old_budget = allocation ? allocation->budget : NULL;
    size_t old_size = allocation ? allocation->size : 0;
    size_t kept = old_budget == budget ? MIN(old_size, size) : 0;
    if (size > LARGEST_SIZE || (size > kept && !budget_charge(budget, size - kept)))
        return NULL;
    allocation = realloc(allocation, sizeof *allocation + size);
    if (!allocation) {
        budget_release(budget, size - kept);
        return NULL;
    }
    budget_release(old_budget, old_size - kept);
    return adopt(allocation, budget, size);
}

void budget_free(void *memory)
{
    if (!memory)
        return;
    struct allocation *allocation = CONTAINER_OF(memory, struct allocation, memory);
    budget_release(allocation->budget, allocation->size);
    free(allocation);
}
