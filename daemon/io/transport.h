/* A socket on the loop, to a client or a worker. What is written to it in one turn of the loop goes out in one system
 * call, just before the loop waits again. */
#pragma once

#include "base/buffer.h"
#include "base/list.h"
#include "daemon/io/busy_poll.h"
#include "daemon/io/tls.h"

#include <uv.h>

struct loop {
    uv_loop_t uv;
    uv_prepare_t flusher;
    struct busy_poll busy_poll;
    struct link due;   /* Transports with something to send. */
    uint8_t *received; /* Shared by all transports. */
};

MUST_CHECK bool loop_open(struct loop *loop, struct fault *fault);
/* Closes every handle that is left. */
void loop_close(struct loop *loop);

struct transport;

struct transport_hooks {
    /* `data` lasts until this returns. */
    void (*received)(struct transport *transport, struct bytes data);
    /* All output has been sent: a chance to add more. May be NULL. */
    void (*drained)(struct transport *transport);
    /* The last hook, after either end has closed. Never called from inside transport_close. It may free the transport.
     */
    void (*closed)(struct transport *transport);
};

struct transport {
    struct loop *loop;
    const struct transport_hooks *hooks;
    uv_poll_t poll;
    int fd, events;
    struct tls_session *tls;
    struct buffer out; /* Append to it and call transport_flush_soon. If appending fails, the transport closes. */
    size_t sent;       /* Of `out`. */
    int attachment;    /* A descriptor that goes with the next byte of `out`, or -1. */
    struct link due;
    struct poll_backoff backoff;
    bool is_closing;
    bool is_shutting_down, has_sent_fin;
    int64_t shut_down_at, last_active_at; /* Since the shutdown. */
    bool is_held; /* Set by the hooks: nothing is read for as long as output waits to be sent. */
    bool is_paused;
};

/* Takes over `fd` and `tls` (which may be NULL) if it succeeds. */
MUST_CHECK bool transport_open(struct transport *transport, struct loop *loop, int fd, struct tls_session *tls,
                               const struct transport_hooks *hooks);
void transport_flush_soon(struct transport *transport);
/* For a Unix socket that has no backlog. Takes over a descriptor, to send it with what is appended next. */
void transport_attach(struct transport *transport, int descriptor);
/* While it is paused nothing is read, so it does not learn that the peer has gone until it writes. */
void transport_pause(struct transport *transport, bool is_paused);
/* Drops what has not been sent, and may make the peer lose what it has not read. */
void transport_close(struct transport *transport);
/* The same, and a TCP peer gets an error in place of the end of its input. */
void transport_reset(struct transport *transport);

/* Starts a lingering close, once all output has been sent. Closing a socket to which the peer still writes makes the
 * kernel answer with a reset, which destroys the data in flight. So this sends TLS's close_notify and TCP's FIN, and
 * then discards input until the peer closes too. Only the `closed` hook is called from here on. */
void transport_shut_down(struct transport *transport);
/* To be called a few times a second. Ends the lingering for a peer that never closes. */
void transport_check_lingering(struct transport *transport);
/* Whether output is waiting here, or in the kernel for a TCP peer's acknowledgement. */
bool transport_has_undelivered(const struct transport *transport);

static inline size_t transport_backlog(const struct transport *transport)
{
    return transport->out.size - transport->sent;
}
