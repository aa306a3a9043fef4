/* poll_oneoff: sleeping, and waiting for descriptors. */
#include "runtime/wasi/poll.h"
#include "runtime/wasi/preview1_abi.h"
#include "runtime/wasi/preview1_functions.h"
#include "runtime/wasi/stream.h"

enum { SUBSCRIPTION_LIMIT = 1 << 16 };

/* Both lists lie in the guest's memory. */
struct poll_lists {
    const struct wasi *wasi;
    const uint8_t *subscriptions;
    uint8_t *events;
    uint32_t subscription_count, event_count;
};

static bool check_clock(struct wasi_poll *poll, const struct wasi_subscription *subscription, struct wasi_event *event)
{
    if (subscription->subject > WASI_MONOTONIC) {
        event->error = subscription->subject < WASI_CLOCK_COUNT ? WASI_ENOTSUP : WASI_EINVAL;
        return true;
    }
    int64_t deadline = wasi_deadline_after(poll->began, subscription->timeout);
    if (subscription->flags & WASI_CLOCK_ABSOLUTE)
        deadline =
            wasi_deadline_at(poll->call, preview1_clock(subscription->subject), subscription->timeout, poll->now);
    return wasi_poll_is_due(poll, deadline);
}

static bool check_stream(struct wasi_stream *stream, struct wasi_event *event)
{
    if (!stream) {
        event->error = WASI_EBADF;
        return true;
    }
    struct wasi_stream_status status = stream->hooks->check(stream);
    event->size = status.size;
    if (status.size == 0 && status.state == WASI_STREAM_ENDED)
        event->flags = WASI_EVENT_HANGUP;
    if (status.size == 0 && status.state == WASI_STREAM_BROKEN)
        event->error = WASI_EIO;
    return wasi_stream_is_ready(status);
}

static bool check(struct wasi_poll *poll, const struct wasi *wasi, const struct wasi_subscription *subscription,
                  struct wasi_event *event)
{
    switch (subscription->type) {
    case WASI_EVENT_CLOCK: return check_clock(poll, subscription, event);
    case WASI_EVENT_READ: return check_stream(wasi_input(wasi, poll->call, subscription->subject), event);
    case WASI_EVENT_WRITE: return check_stream(wasi_output(wasi, poll->call, subscription->subject), event);
    default: event->error = WASI_EINVAL; return true;
    }
}

/* Writes an event for each subscription that is ready. */
static bool scan(struct wasi_poll *poll, void *context)
{
    struct poll_lists *lists = context;
    for (uint32_t i = 0; i < lists->subscription_count; i++) {
        struct wasi_subscription subscription;
        memcpy(&subscription, lists->subscriptions + i * sizeof subscription, sizeof subscription);
        struct wasi_event event = {.userdata = subscription.userdata, .type = subscription.type};
        if (check(poll, lists->wasi, &subscription, &event))
            memcpy(lists->events + lists->event_count++ * sizeof event, &event, sizeof event);
    }
    return lists->event_count;
}

int32_t preview1_poll_oneoff(struct tenure_call *call, uint32_t subscriptions, uint32_t events, uint32_t count,
                             uint32_t result)
{
    struct poll_lists lists = {
        .wasi = wasi_of(call),
        .subscriptions = preview1_memory(call, subscriptions, (uint64_t)count * sizeof(struct wasi_subscription)),
        .events = preview1_memory(call, events, (uint64_t)count * sizeof(struct wasi_event)),
        .subscription_count = count,
    };
    if (count == 0 || count > SUBSCRIPTION_LIMIT)
        return WASI_EINVAL;
    if (!lists.subscriptions || !lists.events || !preview1_memory(call, result, sizeof lists.event_count))
        return WASI_EFAULT;
    if (!wasi_poll(wasi_call_of(call), scan, &lists))
        return WASI_EINTR;
    return preview1_store(call, result, &lists.event_count, sizeof lists.event_count);
}
