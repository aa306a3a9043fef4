/* poll_oneoff: sleeping, and waiting for stdin. */
#include "base/clock.h"
#include "runtime/native/wasi_abi.h"

enum { SUBSCRIPTION_LIMIT = 1 << 16 };

struct poll {
    struct wasi *wasi;
    const uint8_t *subscriptions;
    uint8_t *events;
    uint32_t count;
    int64_t began, now;

    /* What the last scan found. */
    uint32_t ready;
    int64_t next_deadline;
    bool wants_input;
};

/* How much longer a clock's subscription has to wait. */
static uint64_t time_left(const struct poll *poll, const struct wasi_subscription *subscription)
{
    bool absolute = subscription->flags & WASI_CLOCK_ABSOLUTE;
    uint64_t reached = absolute ? wasi_clock_read(poll->wasi, subscription->subject) : poll->now - poll->began;
    return subscription->timeout > reached ? subscription->timeout - reached : 0;
}

static bool check_clock(struct poll *poll, const struct wasi_subscription *subscription, struct wasi_event *event)
{
    if (subscription->subject > WASI_MONOTONIC) {
        event->error = subscription->subject < WASI_CLOCK_COUNT ? WASI_ENOTSUP : WASI_EINVAL;
        return true;
    }
    uint64_t left = time_left(poll, subscription);
    if (left < (uint64_t)(poll->next_deadline - poll->now))
        poll->next_deadline = poll->now + (int64_t)left;
    return left == 0;
}

static bool check_input(struct poll *poll, const struct wasi_subscription *subscription, struct wasi_event *event)
{
    if (!wasi_can_read(poll->wasi, subscription->subject)) {
        event->error = WASI_EBADF;
        return true;
    }
    struct wasi_input input = poll->wasi->pipes->peek(poll->wasi);
    event->size = input.available;
    event->flags = input.ended && !input.cut && !input.available ? WASI_EVENT_HANGUP : 0;
    poll->wants_input = true;
    return input.available || input.ended;
}

static bool check(struct poll *poll, const struct wasi_subscription *subscription, struct wasi_event *event)
{
    switch (subscription->type) {
    case WASI_EVENT_CLOCK: return check_clock(poll, subscription, event);
    case WASI_EVENT_READ: return check_input(poll, subscription, event);
    case WASI_EVENT_WRITE:
        event->error = wasi_can_write(poll->wasi, subscription->subject) ? WASI_SUCCESS : WASI_EBADF;
        return true;
    default: event->error = WASI_EINVAL; return true;
    }
}

/* Writes an event for each subscription that is ready, and notes what the others wait for. */
static void scan(struct poll *poll)
{
    poll->now = clock_now();
    poll->next_deadline = INT64_MAX;
    for (uint32_t i = 0; i < poll->count; i++) {
        struct wasi_subscription subscription;
        memcpy(&subscription, poll->subscriptions + i * sizeof subscription, sizeof subscription);
        struct wasi_event event = {.userdata = subscription.userdata, .type = subscription.type};
        if (check(poll, &subscription, &event))
            memcpy(poll->events + poll->ready++ * sizeof event, &event, sizeof event);
    }
}

int32_t wasi_poll_oneoff(struct tenure_call *call, uint32_t subscriptions, uint32_t events, uint32_t count,
                         uint32_t result)
{
    struct poll poll = {
        .wasi = wasi_of(call),
        .subscriptions = host_memory(call, subscriptions, (uint64_t)count * sizeof(struct wasi_subscription)),
        .events = host_memory(call, events, (uint64_t)count * sizeof(struct wasi_event)),
        .count = count,
        .began = clock_now(),
    };
    if (count == 0 || count > SUBSCRIPTION_LIMIT)
        return WASI_EINVAL;
    if (!poll.subscriptions || !poll.events || !host_memory(call, result, sizeof poll.ready))
        return WASI_EFAULT;
    for (scan(&poll); !poll.ready; scan(&poll)) {
        if (!poll.wasi->pipes)
            return WASI_ENOTSUP;
        if (!poll.wasi->pipes->wait(poll.wasi, poll.next_deadline, poll.wants_input))
            return WASI_EINTR;
    }
    return wasi_store(call, result, &poll.ready, sizeof poll.ready);
}
