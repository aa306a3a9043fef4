/* A table with a free list. The last slot given back is the next taken, so a quiet worker touches few of them. */
#include "daemon/supervisor/slots.h"

#include "base/memory.h"
#include "proto/worker.h"

enum { FIRST_CAPACITY = 4 };

static bool grow(struct slots *slots, struct fault *fault)
{
    if (slots->capacity == WORKER_SLOTS)
        return fault_set(fault, FAULT_LIMIT, "a tenant may have %zu calls at once, whatever its `queue`", WORKER_SLOTS);
    uint32_t capacity = MAX(2 * slots->capacity, FIRST_CAPACITY);
    struct slot *items = reallocarray(slots->items, capacity, sizeof *items);
    if (!items)
        return memory_fail(fault);
    for (uint32_t i = slots->capacity; i < capacity; i++)
        items[i] = (struct slot){.next_free = i + 1};
    slots->items = items;
    slots->capacity = capacity;
    return true;
}

bool slots_take(struct slots *slots, struct request *request, uint32_t *slot, struct fault *fault)
{
    if (slots->first_free == slots->capacity && !grow(slots, fault))
        return false;
    *slot = slots->first_free;
    slots->first_free = slots->items[*slot].next_free;
    slots->items[*slot].request = request;
    slots->used++;
    return true;
}

void slots_give_back(struct slots *slots, uint32_t slot)
{
    slots->items[slot] = (struct slot){.next_free = slots->first_free};
    slots->first_free = slot;
    slots->used--;
}

struct request *slots_find(const struct slots *slots, size_t slot)
{
    return slot < slots->capacity ? slots->items[slot].request : NULL;
}

void slots_free(struct slots *slots)
{
    free(slots->items);
    *slots = (struct slots){0};
}
