/* What a task can wait for: subtasks and the ends of conduits, alone or in sets. */
#pragma once

#include "runtime/component/run/store.h"

enum event_code {
    EVENT_NONE,
    EVENT_SUBTASK,
    EVENT_STREAM_READ,
    EVENT_STREAM_WRITE,
    EVENT_FUTURE_READ,
    EVENT_FUTURE_WRITE,
    EVENT_TASK_CANCELLED,
};

struct event {
    enum event_code code;
    uint32_t index, payload;
};

/* What a built-in returns instead of an event's payload, if there is none yet. */
#define BLOCKED UINT32_MAX

/* The start of a larger struct. */
struct waitable {
    /* Makes the event. That is as late as possible, so that it tells of all the progress so far. */
    struct event (*deliver)(struct store *store, struct waitable *waitable);
    uint32_t index; /* Of its handle, or 0. */
    bool has_event;
    struct waitable_set *set;
    struct link in_set;  /* Among the set's `pending`. */
    struct task *waiter; /* That waits for it alone. */
};

struct waitable_set {
    struct link pending; /* Members with events, oldest first. */
    struct link waiters;
    uint32_t member_count;
    uint32_t index; /* Of its handle. */
};

void waitable_post(struct store *store, struct waitable *waitable);
/* It has one. */
struct event waitable_take_event(struct store *store, struct waitable *waitable);
/* `set` may be NULL. */
void waitable_join(struct store *store, struct waitable *waitable, struct waitable_set *set);
/* Blocks the running task until it has an event. */
MUST_CHECK bool waitable_await(struct store *store, struct waitable *waitable);
/* For a built-in that is about to do that, unless it is async. */
MUST_CHECK bool waitable_check_use(struct store *store, const struct waitable *waitable, bool is_async);

/* For budget_free, or NULL. */
struct waitable_set *waitable_set_new(struct store *store);
/* EVENT_NONE if no member has one. */
struct event waitable_set_take_event(struct store *store, struct waitable_set *set);
