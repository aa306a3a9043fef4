#include "runtime/wasi/clock.h"

#include "base/clock.h"

uint64_t wasi_clock_read(struct wasi_call *call, enum wasi_clock clock)
{
    switch (clock) {
    case WASI_WALL_CLOCK: return (uint64_t)clock_read(CLOCK_REALTIME);
    case WASI_MONOTONIC_CLOCK: return (uint64_t)(clock_now() + call->monotonic_offset);
    default: return (uint64_t)call->hooks->cpu_time(call);
    }
}

int64_t wasi_deadline_after(int64_t start, uint64_t duration)
{
    return duration < (uint64_t)(INT64_MAX - start) ? start + (int64_t)duration : INT64_MAX;
}

int64_t wasi_deadline_at(struct wasi_call *call, enum wasi_clock clock, uint64_t time, int64_t now)
{
    uint64_t reached = wasi_clock_read(call, clock);
    return wasi_deadline_after(now, time - MIN(time, reached));
}

int64_t wasi_monotonic_deadline(const struct wasi_call *call, uint64_t time)
{
    int64_t deadline;
    return __builtin_sub_overflow(time, call->monotonic_offset, &deadline) ? INT64_MAX : deadline;
}
