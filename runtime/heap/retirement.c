#include "runtime/heap/retirement.h"

#include "runtime/heap/collector.h"
#include "runtime/heap/static_pages.h"

/* Code and bytes go with an arena, and the heap is not told their size. */
#define ASSUMED_COMPANION_SIZE MIB

static void add_waiting(struct retirements *retirements, struct retirement *retirement)
{
    retirement->next = retirements->waiting;
    while (!atomic_compare_exchange_weak(&retirements->waiting, &retirement->next, retirement))
        continue;
}

void heap_retire(struct heap *heap, struct retirement *retirement)
{
    heap->retirements.new_bytes += retirement->arena->size + ASSUMED_COMPANION_SIZE;
    add_waiting(&heap->retirements, retirement);
}

bool retirements_examine(struct retirements *retirements)
{
    retirements_judge(retirements, NULL);
    retirements->new_bytes = 0;
    retirements->examined = atomic_exchange(&retirements->waiting, NULL);
    return retirements->examined != NULL;
}

void retirements_judge(struct retirements *retirements, const uint64_t *met_pages)
{
    while (retirements->examined) {
        struct retirement *retirement = retirements->examined;
        retirements->examined = retirement->next;
        if (!met_pages || static_arena_overlaps(retirement->arena, met_pages)) {
            add_waiting(retirements, retirement);
        } else {
            retirement->next = retirements->unused;
            retirements->unused = retirement;
        }
    }
}

static void release_list(struct retirement *retirement)
{
    while (retirement) {
        struct retirement *next = retirement->next;
        retirement->release(retirement);
        retirement = next;
    }
}

void retirements_release_unused(struct retirements *retirements)
{
    release_list(retirements->unused);
    retirements->unused = NULL;
}

void retirements_release_all(struct retirements *retirements)
{
    retirements_release_unused(retirements);
    retirements_judge(retirements, NULL);
    while (retirements->waiting)
        release_list(atomic_exchange(&retirements->waiting, NULL));
}
