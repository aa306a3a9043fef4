/* Bytes to and from a daemon, over a socket and perhaps TLS. Only opening blocks. */
#pragma once

#include "client/library/dial.h"
#include "client/library/tls.h"

struct transport {
    int fd;               /* -1 when closed. */
    struct tls *tls;      /* NULL for plaintext. */
    struct buffer unsent; /* As it goes on the wire. */
};

/* On failure the transport is closed. */
MUST_CHECK bool transport_open(struct transport *transport, const struct address *address,
                               const struct tenure_options *options, struct fault *fault);
void transport_close(struct transport *transport);

void transport_queue(struct transport *transport, struct bytes data);
/* Sends as much as the socket takes. */
MUST_CHECK bool transport_flush(struct transport *transport, struct fault *fault);
/* Appends what has arrived, which may be nothing. What it appends counts even if it then fails. */
MUST_CHECK bool transport_read(struct transport *transport, struct buffer *out, struct fault *fault);
/* What to poll for. */
struct pollfd transport_interest(const struct transport *transport);
