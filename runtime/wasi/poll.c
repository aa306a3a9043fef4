#include "runtime/wasi/poll.h"

#include "base/clock.h"

bool wasi_poll(struct wasi_call *call, bool (*scan)(struct wasi_poll *poll, void *context), void *context)
{
    int64_t began = clock_now();
    for (int64_t now = began;; now = clock_now()) {
        struct wasi_poll poll = {.call = call, .began = began, .now = now, .next_deadline = INT64_MAX};
        if (scan(&poll, context))
            return true;
        if (!call->hooks->wait(call, poll.next_deadline))
            return false;
    }
}

bool wasi_poll_is_due(struct wasi_poll *poll, int64_t deadline)
{
    if (deadline <= poll->now)
        return true;
    poll->next_deadline = MIN(poll->next_deadline, deadline);
    return false;
}
