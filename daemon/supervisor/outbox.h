/* Messages on their way to a worker, in order. A module's source or a large request is lent and not copied, and goes
 * out a slice at a time, so that even the largest costs the loop no long turn. Whatever is sent meanwhile waits behind
 * it. */
#pragma once

#include "daemon/io/wire.h"

struct loan {
    struct link link;
    struct bytes rest;
    void *memory;
    struct buffer behind;
};

struct outbox {
    struct wire *wire;
    struct link loans;
    size_t sealed; /* The bytes behind all loans but the last, which is the only one that grows. */
};

void outbox_init(struct outbox *outbox, struct wire *wire);
/* Where to append. The wire is flushed soon after. */
struct buffer *outbox_tail(struct outbox *outbox);
/* The loan and the bytes must last until `loan->rest` is empty, or the outbox has been cleared. Then `memory`, which
 * may be NULL, goes to budget_free. */
void outbox_lend(struct outbox *outbox, struct loan *loan, struct bytes bytes, void *memory);
/* For when the wire has drained. */
void outbox_refill(struct outbox *outbox);
/* The bytes that it holds, which those lent are not among. */
size_t outbox_backlog(const struct outbox *outbox);
void outbox_clear(struct outbox *outbox);
