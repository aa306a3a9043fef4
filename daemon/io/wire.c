/* Buffered sockets on the loop. */
#include "daemon/io/wire.h"

#include "base/memory.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE (128 * KIB)
#define KEPT_CAPACITY (16 * KIB)
/* Writes to one wire in one turn, so that a fast reader of a long stream leaves time for the others. */
enum { WRITES_PER_TURN = 4 };

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(struct wire *wire, bool for_writing)
{
    int events = (wire->is_held && for_writing ? 0 : UV_READABLE) | (for_writing ? UV_WRITABLE : 0);
    if (events != wire->events && !wire->is_closing)
        uv_poll_start(&wire->poll, wire->events = events, on_ready);
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* Returns whether all of it went. */
static bool send_backlog(struct wire *wire)
{
    while (wire_backlog(wire)) {
        const uint8_t *data = wire->out.data + wire->sent;
        ssize_t count = wire->tls ? tls_write(wire->tls, data, wire_backlog(wire))
                                  : send(wire->fd, data, wire_backlog(wire), MSG_NOSIGNAL);
        if (count < 0) {
            /* A peer that is gone shows in the next read, after what it had still sent. */
            wire->is_held &= would_block();
            if (!would_block() && (wire->tls || shutdown(wire->fd, SHUT_RD) != 0))
                wire_close(wire);
            return false;
        }
        wire->sent += count;
    }
    return true;
}

static void discard_sent(struct wire *wire)
{
    if (wire->sent < wire_backlog(wire))
        return;
    buffer_drop_front(&wire->out, wire->sent);
    wire->sent = 0;
    if (!wire->out.size && wire->out.capacity > KEPT_CAPACITY)
        buffer_free(&wire->out);
}

static void flush(struct wire *wire)
{
    for (int writes = 0; writes < WRITES_PER_TURN && !wire->is_closing; writes++) {
        if (wire->out.failed) {
            wire_close(wire);
            return;
        }
        if (!send_backlog(wire))
            break;
        discard_sent(wire);
        list_remove(&wire->due);
        if (wire->hooks->drained)
            wire->hooks->drained(wire);
        if (!wire->out.size && !wire->out.failed)
            break;
    }
    discard_sent(wire);
    watch(wire, wire->out.size || (wire->tls && tls_wants_write(wire->tls)));
}

static void flush_all(uv_prepare_t *flusher)
{
    struct loop *loop = CONTAINER_OF(flusher, struct loop, flusher);
    for (struct wire *wire; (wire = LIST_FRONT(&loop->due, struct wire, due));) {
        list_remove(&wire->due);
        flush(wire);
    }
}

static void receive(struct wire *wire)
{
    uint8_t *data = wire->loop->received;
    ssize_t count = wire->tls ? tls_read(wire->tls, data, READ_SIZE) : recv(wire->fd, data, READ_SIZE, 0);
    if (count > 0)
        wire->hooks->received(wire, (struct bytes){data, count});
    else if (count == 0 || !would_block())
        wire_close(wire);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct wire *wire = CONTAINER_OF(poll, struct wire, poll);
    /* Either direction of TLS can be waiting for the other. */
    if (status < 0 || events & UV_READABLE || (wire->tls && wire->events & UV_READABLE))
        receive(wire);
    if (status < 0)
        wire_close(wire);
    else if (events & UV_WRITABLE || wire->tls)
        wire_flush_soon(wire);
}

bool wire_open(struct wire *wire, struct loop *loop, int fd, struct tls_session *tls, const struct wire_hooks *hooks)
{
    *wire = (struct wire){.loop = loop, .hooks = hooks, .fd = fd, .tls = tls};
    list_init(&wire->due);
    if (uv_poll_init(&loop->uv, &wire->poll, fd) != 0)
        return false;
    watch(wire, false);
    return true;
}

void wire_flush_soon(struct wire *wire)
{
    if (list_is_empty(&wire->due) && !wire->is_closing)
        list_append(&wire->loop->due, &wire->due);
}

static void on_closed(uv_handle_t *poll)
{
    struct wire *wire = CONTAINER_OF(poll, struct wire, poll);
    tls_session_free(wire->tls);
    close(wire->fd);
    buffer_free(&wire->out);
    wire->sent = 0;
    wire->hooks->closed(wire);
}

void wire_close(struct wire *wire)
{
    if (wire->is_closing)
        return;
    wire->is_closing = true;
    list_remove(&wire->due);
    uv_close((uv_handle_t *)&wire->poll, on_closed);
}

bool wire_loop_open(struct loop *loop, struct fault *fault)
{
    int error = uv_loop_init(&loop->uv);
    if (error)
        return fault_set(fault, FAULT_INTERNAL, "cannot make the event loop: %s", uv_strerror(error));
    list_init(&loop->due);
    uv_prepare_init(&loop->uv, &loop->flusher);
    uv_prepare_start(&loop->flusher, flush_all);
    loop->received = memory_new(READ_SIZE, fault);
    return loop->received != NULL;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void wire_loop_close(struct loop *loop)
{
    uv_walk(&loop->uv, close_handle, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop->uv);
    free(loop->received);
}
