/* Sockets and timers on the loop, for libraries that do their own reading and writing. Unlike libuv's own handles,
 * these are gone as soon as they are freed. */
#pragma once

#include "base/list.h"

#include <uv.h>

struct watcher;

/* `events` has UV_READABLE and UV_WRITABLE. An error shows as both. */
typedef void watcher_hook(struct watcher *watcher, int fd, int events);

struct watcher {
    uv_loop_t *loop;
    watcher_hook *ready; /* With an `fd` of -1 when the timer rings. */
    uv_timer_t *timer;
    struct link sockets;
};

struct watched_socket;

/* False if memory is short. It is to be closed in any case. */
MUST_CHECK bool watcher_open(struct watcher *watcher, uv_loop_t *loop, watcher_hook *ready);
/* A zeroed one may be closed. */
void watcher_close(struct watcher *watcher);

/* Rings once. A negative time stops it. */
void watcher_set_timer(struct watcher *watcher, int64_t milliseconds);
/* `socket` is what the last call for `fd` returned, or NULL. No `events` ends the watch, which must come before the
 * socket is closed. Returns NULL then, or if memory is short. */
struct watched_socket *watcher_set_socket(struct watcher *watcher, struct watched_socket *socket, int fd, int events);
/* Searches all of them. */
struct watched_socket *watcher_find_socket(const struct watcher *watcher, int fd);
