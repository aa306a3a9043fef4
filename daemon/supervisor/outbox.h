/* Messages on their way to a worker, in order. A module's source or a large request is lent and not copied, and goes
 * out a slice at a time, so that even the largest costs the loop no long turn. Whatever is sent meanwhile waits behind
 * it. */
#pragma once

#include "daemon/io/transport.h"

struct segment {
    struct link link;
    struct bytes rest;
    void *memory;
    int descriptor; /* -1, or one that it owns, to be sent with its first byte. */
    struct buffer behind;
};

struct outbox {
    struct transport *transport;
    struct link segments;
    size_t sealed; /* The bytes behind all segments but the last, which is the only one that grows. */
};

void outbox_init(struct outbox *outbox, struct transport *transport);
/* Where to append. The transport is flushed soon after. */
struct buffer *outbox_tail(struct outbox *outbox);
/* The segment and the bytes must last until `segment->rest` is empty, or the outbox has been cleared. Then `memory`,
 * which may be NULL, goes to budget_free. */
void outbox_add_segment(struct outbox *outbox, struct segment *segment, struct bytes bytes, void *memory);
/* Copies a short message, and takes over a descriptor to go with it. For lack of memory it sends nothing. */
void outbox_add_with_descriptor(struct outbox *outbox, struct bytes message, int descriptor);
/* For when the transport has drained. */
void outbox_refill(struct outbox *outbox);
/* The bytes that it holds, which those lent are not among. */
size_t outbox_backlog(const struct outbox *outbox);
void outbox_clear(struct outbox *outbox);
