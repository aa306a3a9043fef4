#include "daemon/io/watch.h"

#include <stdlib.h>

struct watched_socket {
    uv_poll_t poll; /* First, so that it is what is freed. */
    struct link link;
    int fd;
};

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void on_timer(uv_timer_t *timer)
{
    struct watcher *watcher = timer->data;
    watcher->ready(watcher, -1, 0);
}

static void on_socket(uv_poll_t *poll, int status, int events)
{
    struct watcher *watcher = poll->data;
    watcher->ready(watcher, ((struct watched_socket *)poll)->fd, status < 0 ? UV_READABLE | UV_WRITABLE : events);
}

bool watcher_open(struct watcher *watcher, uv_loop_t *loop, watcher_hook *ready)
{
    *watcher = (struct watcher){loop, ready, malloc(sizeof *watcher->timer)};
    list_init(&watcher->sockets);
    if (!watcher->timer)
        return false;
    uv_timer_init(loop, watcher->timer);
    watcher->timer->data = watcher;
    return true;
}

void watcher_close(struct watcher *watcher)
{
    if (!watcher->timer)
        return;
    LIST_EACH(socket, &watcher->sockets, struct watched_socket, link)
        watcher_set_socket(watcher, socket, socket->fd, 0);
    uv_close((uv_handle_t *)watcher->timer, free_handle);
    watcher->timer = NULL;
}

void watcher_set_timer(struct watcher *watcher, int64_t milliseconds)
{
    if (milliseconds < 0)
        uv_timer_stop(watcher->timer);
    else
        uv_timer_start(watcher->timer, on_timer, (uint64_t)milliseconds, 0);
}

static struct watched_socket *add_socket(struct watcher *watcher, int fd)
{
    struct watched_socket *socket = malloc(sizeof *socket);
    if (!socket || uv_poll_init(watcher->loop, &socket->poll, fd) != 0) {
        free(socket);
        return NULL;
    }
    socket->poll.data = watcher;
    socket->fd = fd;
    list_append(&watcher->sockets, &socket->link);
    return socket;
}

struct watched_socket *watcher_set_socket(struct watcher *watcher, struct watched_socket *socket, int fd, int events)
{
    if (!socket && events)
        socket = add_socket(watcher, fd);
    if (socket && events) {
        uv_poll_start(&socket->poll, events, on_socket);
        return socket;
    }
    if (socket) {
        list_remove(&socket->link);
        uv_close((uv_handle_t *)&socket->poll, free_handle);
    }
    return NULL;
}

struct watched_socket *watcher_find_socket(const struct watcher *watcher, int fd)
{
    LIST_EACH(socket, &watcher->sockets, struct watched_socket, link) {
        if (socket->fd == fd)
            return socket;
    }
    return NULL;
}
