/* WASI preview 1 for a guest that has arguments, an environment, clocks, random bytes and three pipes, and no more. */
#pragma once

#include "runtime/native/host.h"

enum { WASI_STDIN, WASI_STDOUT, WASI_STDERR, WASI_STREAM_COUNT };

/* Strings laid end to end, each with its NUL. */
struct wasi_strings {
    struct bytes text;
    uint32_t count;
};

struct wasi_input {
    size_t available;
    bool ended; /* Nothing follows what is available. */
    bool cut;   /* Not because the sender had finished. */
};

struct wasi;

/* What lies behind the pipes. These run in the native state. Those that return false have been cut short because the
 * call is to stop. */
struct wasi_pipes {
    bool (*write)(struct wasi *wasi, int stream, struct bytes bytes);
    /* Takes up to `size` bytes of what is available, without waiting. */
    size_t (*read)(struct wasi *wasi, uint8_t *to, size_t size);
    struct wasi_input (*peek)(struct wasi *wasi);
    /* Until `deadline`, by clock_now; with `for_input`, at most until stdin has bytes or has ended. */
    bool (*wait)(struct wasi *wasi, int64_t deadline, bool for_input);
};

/* The world as one call sees it. A call's host context points to one of these; without one, the pipes are closed. */
struct wasi {
    const struct wasi_pipes *pipes;
    struct wasi_strings arguments, environment;
    const int64_t *cpu_origin; /* The thread's CPU clock less this is the guest's. May be NULL. */
    bool stdout_is_terminal;
    bool read_was_cut; /* A read has failed because stdin was cut off. */

    bool closed[WASI_STREAM_COUNT];
    uint16_t flags[WASI_STREAM_COUNT];
};

extern const struct host_library wasi_library;
