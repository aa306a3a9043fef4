#include "runtime/component/run/waitable.h"

#include "runtime/component/run/event_loop.h"

static void announce(struct store *store, struct waitable *waitable)
{
    list_append(&waitable->set->pending, &waitable->in_set);
    LIST_EACH(task, &waitable->set->waiters, struct task, waiting)
        event_loop_wake(store, task);
}

void waitable_post(struct store *store, struct waitable *waitable)
{
    if (waitable->has_event)
        return;
    waitable->has_event = true;
    if (waitable->set)
        announce(store, waitable);
    else if (waitable->waiter)
        event_loop_wake(store, waitable->waiter);
}

struct event waitable_take_event(struct store *store, struct waitable *waitable)
{
    if (waitable->set)
        list_remove(&waitable->in_set);
    waitable->has_event = false;
    return waitable->deliver(store, waitable);
}

void waitable_join(struct store *store, struct waitable *waitable, struct waitable_set *set)
{
    if (waitable->set) {
        waitable->set->member_count--;
        if (waitable->has_event)
            list_remove(&waitable->in_set);
    }
    waitable->set = set;
    if (set) {
        set->member_count++;
        if (waitable->has_event)
            announce(store, waitable);
    }
}

bool waitable_await(struct store *store, struct waitable *waitable)
{
    if (waitable->has_event)
        return true;
    waitable->waiter = store->current;
    bool has_woken = event_loop_block(store, (struct wait){WAIT_FOR_WAITABLE, .waitable = waitable});
    waitable->waiter = NULL;
    return has_woken;
}

bool waitable_check_use(struct store *store, const struct waitable *waitable, bool is_async)
{
    return (!waitable->waiter && (is_async || !waitable->set)) ||
           store_trap(store, "waitable cannot be used synchronously while added to a waitable set, or by two tasks");
}

struct waitable_set *waitable_set_new(struct store *store)
{
    struct waitable_set *set = store_alloc(store, sizeof *set);
    if (set) {
        list_init(&set->pending);
        list_init(&set->waiters);
    }
    return set;
}

struct event waitable_set_take_event(struct store *store, struct waitable_set *set)
{
    struct waitable *first = LIST_FRONT(&set->pending, struct waitable, in_set);
    return first ? waitable_take_event(store, first) : (struct event){EVENT_NONE};
}
