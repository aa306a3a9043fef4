#include "runtime/wasi/poll.h"

#include "base/clock.h"
#include "runtime/wasi/clock.h"
#include "runtime/wasi/stream.h"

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

const struct resource_type wasi_input_pollable_type = {0}, wasi_output_pollable_type = {0};
const struct resource_type wasi_timer_type = {.drop = budget_free};

bool wasi_pollable_is_ready(const struct wasi *wasi, struct wasi_poll *poll, uint32_t handle)
{
    const struct resource *pollable = resource_table_get(&wasi->resources, handle);
    struct wasi_stream *stream = NULL;
    if (!pollable)
        return true;
    if (pollable->type == &wasi_timer_type)
        return wasi_poll_is_due(poll, wasi_monotonic_deadline(poll->call, *(const uint64_t *)pollable->object));
    if (pollable->type == &wasi_input_pollable_type)
        stream = wasi_input(wasi, poll->call, pollable->flags);
    else if (pollable->type == &wasi_output_pollable_type)
        stream = wasi_output(wasi, poll->call, pollable->flags);
    return !stream || wasi_stream_is_ready(stream->hooks->check(stream));
}
