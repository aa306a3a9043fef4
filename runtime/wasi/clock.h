/* The clocks that a guest can read, in nanoseconds. */
#pragma once

#include "runtime/wasi/wasi.h"

enum wasi_clock { WASI_WALL_CLOCK, WASI_MONOTONIC_CLOCK, WASI_CPU_CLOCK };

enum { WASI_CLOCK_RESOLUTION = 1 };

uint64_t wasi_clock_read(struct wasi_call *call, enum wasi_clock clock);

/* Deadlines are by clock_now, and INT64_MAX if they are too far off for it. */
int64_t wasi_deadline_after(int64_t start, uint64_t duration);
/* When a clock other than the CPU's will reach `time`, given that clock_now has just read `now`. */
int64_t wasi_deadline_at(struct wasi_call *call, enum wasi_clock clock, uint64_t time, int64_t now);
/* When the monotonic clock will reach `time`, exactly. */
int64_t wasi_monotonic_deadline(const struct wasi_call *call, uint64_t time);
