/* Buffered sockets on the loop. */
#include "daemon/io/transport.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdalign.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE (128 * KIB)
#define KEPT_CAPACITY (16 * KIB)
/* Writes to one transport in one turn, so that a fast reader of a long stream leaves time for the others. */
enum { WRITES_PER_TURN = 4 };
/* A lingering close ends once the peer has had everything and has been silent for the first, or after the second. */
#define LINGER_SILENCE (2 * NS_PER_SECOND)
#define MAX_LINGER (60 * NS_PER_SECOND)

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(struct transport *transport, bool for_writing)
{
    bool reads = !transport->is_paused && !(transport->is_held && for_writing);
    int events = (reads ? UV_READABLE : 0) | (for_writing ? UV_WRITABLE : 0);
    if (events != transport->events && !transport->is_closing)
        uv_poll_start(&transport->poll, transport->events = events, on_ready);
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static void drop_attachment(struct transport *transport)
{
    if (transport->attachment >= 0)
        close(transport->attachment);
    transport->attachment = -1;
}

static ssize_t send_with_attachment(struct transport *transport, struct iovec data)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof transport->attachment)] = {0};
    struct msghdr packet = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&packet);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof transport->attachment), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &transport->attachment, sizeof transport->attachment);
    ssize_t count = sendmsg(transport->fd, &packet, MSG_NOSIGNAL);
    if (count > 0)
        drop_attachment(transport);
    return count;
}

static ssize_t send_some(struct transport *transport)
{
    uint8_t *data = transport->out.data + transport->sent;
    size_t size = transport_backlog(transport);
    if (transport->attachment >= 0)
        return send_with_attachment(transport, (struct iovec){data, size});
    return transport->tls ? tls_write(transport->tls, data, size) : send(transport->fd, data, size, MSG_NOSIGNAL);
}

/* Returns whether all of it went. */
static bool send_backlog(struct transport *transport)
{
    while (transport_backlog(transport)) {
        ssize_t count = send_some(transport);
        if (count < 0) {
            /* A peer that is gone shows in the next read, after what it had still sent. */
            transport->is_held &= would_block();
            transport->is_paused &= would_block();
            if (!would_block() && (transport->tls || shutdown(transport->fd, SHUT_RD) != 0))
                transport_close(transport);
            return false;
        }
        transport->sent += count;
    }
    return true;
}

static void discard_sent(struct transport *transport)
{
    if (transport->sent < transport_backlog(transport))
        return;
    buffer_drop_front(&transport->out, transport->sent);
    transport->sent = 0;
    if (!transport->out.size && transport->out.capacity > KEPT_CAPACITY)
        buffer_free(&transport->out);
}

static void send_fin(struct transport *transport)
{
    if (!transport->has_sent_fin && (!transport->tls || tls_send_close_notify(transport->tls))) {
        shutdown(transport->fd, SHUT_WR);
        transport->has_sent_fin = true;
    }
    watch(transport, !transport->has_sent_fin);
}

/* In the middle of a handshake's message, output waits for the peer and not for room. */
static bool awaits_room(const struct transport *transport)
{
    if (!transport->tls)
        return transport->out.size;
    return tls_wants_write(transport->tls) || (transport->out.size && tls_is_established(transport->tls));
}

static void flush(struct transport *transport)
{
    for (int writes = 0; writes < WRITES_PER_TURN && !transport->is_closing && !transport->is_shutting_down; writes++) {
        if (transport->out.failed) {
            transport_close(transport);
            return;
        }
        if (!send_backlog(transport))
            break;
        discard_sent(transport);
        list_remove(&transport->due);
        if (transport->hooks->drained)
            transport->hooks->drained(transport);
        if (!transport->out.size && !transport->out.failed)
            break;
    }
    discard_sent(transport);
    if (transport->is_shutting_down && !transport->is_closing)
        send_fin(transport);
    else
        watch(transport, awaits_room(transport));
}

static void flush_all(uv_prepare_t *flusher)
{
    struct loop *loop = CONTAINER_OF(flusher, struct loop, flusher);
    if (!list_is_empty(&loop->due))
        busy_poll_start(&loop->busy_poll, &LIST_FRONT(&loop->due, struct transport, due)->backoff);
    for (struct transport *transport; (transport = LIST_FRONT(&loop->due, struct transport, due));) {
        list_remove(&transport->due);
        flush(transport);
    }
}

static void receive(struct transport *transport)
{
    uint8_t *data = transport->loop->received;
    bool decrypts = transport->tls && !transport->is_shutting_down;
    ssize_t count = decrypts ? tls_read(transport->tls, data, READ_SIZE) : recv(transport->fd, data, READ_SIZE, 0);
    if (count > 0 && transport->is_shutting_down)
        transport->last_active_at = clock_now();
    else if (count > 0)
        transport->hooks->received(transport, (struct bytes){data, count});
    else if (count == 0 || !would_block())
        transport_close(transport);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    struct transport *transport = CONTAINER_OF(poll, struct transport, poll);
    busy_poll_note_input(&transport->loop->busy_poll);
    /* Either direction of TLS can be waiting for the other. */
    if (status < 0 || events & UV_READABLE || (transport->tls && transport->events & UV_READABLE))
        receive(transport);
    if (status < 0)
        transport_close(transport);
    else if (events & UV_WRITABLE || transport->tls)
        transport_flush_soon(transport);
}

bool transport_open(struct transport *transport, struct loop *loop, int fd, struct tls_session *tls,
                    const struct transport_hooks *hooks)
{
    *transport = (struct transport){.loop = loop, .hooks = hooks, .fd = fd, .tls = tls, .attachment = -1};
    list_init(&transport->due);
    if (uv_poll_init(&loop->uv, &transport->poll, fd) != 0)
        return false;
    watch(transport, false);
    return true;
}

void transport_flush_soon(struct transport *transport)
{
    if (list_is_empty(&transport->due) && !transport->is_closing)
        list_append(&transport->loop->due, &transport->due);
}

void transport_attach(struct transport *transport, int descriptor)
{
    assert(!transport_backlog(transport) && transport->attachment < 0);
    transport->attachment = descriptor;
}

void transport_pause(struct transport *transport, bool is_paused)
{
    transport->is_paused = is_paused;
    watch(transport, transport->events & UV_WRITABLE);
}

static void on_closed(uv_handle_t *poll)
{
    struct transport *transport = CONTAINER_OF(poll, struct transport, poll);
    tls_session_free(transport->tls);
    close(transport->fd);
    drop_attachment(transport);
    buffer_free(&transport->out);
    transport->sent = 0;
    transport->hooks->closed(transport);
}

void transport_close(struct transport *transport)
{
    if (transport->is_closing)
        return;
    transport->is_closing = true;
    list_remove(&transport->due);
    busy_poll_forget(&transport->loop->busy_poll, &transport->backoff);
    uv_close((uv_handle_t *)&transport->poll, on_closed);
}

void transport_reset(struct transport *transport)
{
    setsockopt(transport->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = true}, sizeof(struct linger));
    transport_close(transport);
}

void transport_shut_down(struct transport *transport)
{
    assert(!transport_backlog(transport));
    transport->is_shutting_down = true;
    transport->is_held = transport->is_paused = false;
    transport->shut_down_at = transport->last_active_at = clock_now();
    transport_flush_soon(transport);
}

bool transport_has_undelivered(const struct transport *transport)
{
    int family = AF_UNIX, unacknowledged = 0;
    getsockopt(transport->fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family});
    if (family != AF_UNIX)
        ioctl(transport->fd, SIOCOUTQ, &unacknowledged);
    return transport_backlog(transport) || unacknowledged > 0;
}

void transport_check_lingering(struct transport *transport)
{
    if (!transport->is_shutting_down || transport->is_closing)
        return;
    int64_t now = clock_now();
    if (transport_has_undelivered(transport))
        transport->last_active_at = now;
    if (now - transport->last_active_at > LINGER_SILENCE || now - transport->shut_down_at > MAX_LINGER)
        transport_close(transport);
}

bool loop_open(struct loop *loop, struct fault *fault)
{
    int error = uv_loop_init(&loop->uv);
    if (error)
        return fault_set(fault, FAULT_INTERNAL, "cannot make the event loop: %s", uv_strerror(error));
    list_init(&loop->due);
    uv_prepare_init(&loop->uv, &loop->flusher);
    uv_prepare_start(&loop->flusher, flush_all);
    busy_poll_init(&loop->busy_poll, &loop->uv);
    loop->received = memory_new(READ_SIZE, fault);
    return loop->received != NULL;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void loop_close(struct loop *loop)
{
    uv_walk(&loop->uv, close_handle, NULL);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop->uv);
    free(loop->received);
}
