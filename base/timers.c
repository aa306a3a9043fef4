#include "base/timers.h"

/* Both are roots, or NULL. The result's `sibling` and `previous` are left as they were. */
static struct timer *meld(struct timer *a, struct timer *b)
{
    if (!a || !b)
        return a ? a : b;
    struct timer *parent = b->time < a->time ? b : a, *child = parent == a ? b : a;
    child->previous = parent;
    child->sibling = parent->child;
    if (child->sibling)
        child->sibling->previous = child;
    parent->child = child;
    return parent;
}

/* Melds neighbours from left to right, and then the pairs from right to left. */
static struct timer *meld_siblings(struct timer *first)
{
    struct timer *pairs = NULL, *root = NULL;
    while (first) {
        struct timer *second = first->sibling, *rest = second ? second->sibling : NULL;
        struct timer *pair = meld(first, second);
        pair->sibling = pairs;
        pairs = pair;
        first = rest;
    }
    while (pairs) {
        struct timer *rest = pairs->sibling;
        root = meld(root, pairs);
        pairs = rest;
    }
    return root;
}

void timers_add(struct timers *timers, struct timer *timer, int64_t time)
{
    *timer = (struct timer){.time = time};
    timers->earliest = meld(timers->earliest, timer);
}

static void detach(struct timer *timer)
{
    struct timer *previous = timer->previous;
    if (previous->child == timer)
        previous->child = timer->sibling;
    else
        previous->sibling = timer->sibling;
    if (timer->sibling)
        timer->sibling->previous = previous;
}

void timers_remove(struct timers *timers, struct timer *timer)
{
    if (timer == timers->earliest)
        timers->earliest = NULL;
    else
        detach(timer);
    timers->earliest = meld(timers->earliest, meld_siblings(timer->child));
}
