/* A socket on the loop, to a client or a worker. What is written to it in one turn of the loop goes out in one system
 * call, just before the loop waits again. */
#pragma once

#include "base/buffer.h"
#include "base/list.h"
#include "daemon/io/tls.h"

#include <uv.h>

struct loop {
    uv_loop_t uv;
    uv_prepare_t flusher;
    struct link due;   /* Wires with something to send. */
    uint8_t *received; /* Shared by all wires. */
};

MUST_CHECK bool wire_loop_open(struct loop *loop, struct fault *fault);
/* Closes every handle that is left. */
void wire_loop_close(struct loop *loop);

struct wire;

struct wire_hooks {
    /* `data` lasts until this returns. */
    void (*received)(struct wire *wire, struct bytes data);
    /* All output has been sent: a chance to add more. May be NULL. */
    void (*drained)(struct wire *wire);
    /* The last hook, after either end has closed. Never called from inside wire_close. It may free the wire. */
    void (*closed)(struct wire *wire);
};

struct wire {
    struct loop *loop;
    const struct wire_hooks *hooks;
    uv_poll_t poll;
    int fd, events;
    struct tls_session *tls;
    struct buffer out; /* Append to it and call wire_flush_soon. If appending fails, the wire closes. */
    size_t sent;       /* Of `out`. */
    struct link due;
    bool is_closing;
    bool is_held; /* Set by the hooks: nothing is read for as long as output waits to be sent. */
};

/* Takes over `fd` and `tls` (which may be NULL) if it succeeds. */
MUST_CHECK bool wire_open(struct wire *wire, struct loop *loop, int fd, struct tls_session *tls,
                          const struct wire_hooks *hooks);
void wire_flush_soon(struct wire *wire);
/* Drops what has not been sent. */
void wire_close(struct wire *wire);

static inline size_t wire_backlog(const struct wire *wire)
{
    return wire->out.size - wire->sent;
}
