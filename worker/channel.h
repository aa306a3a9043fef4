/* The worker's end of its socket. Any thread may send, and one at a time may receive. When the daemon has gone, or
 * there is no memory left even to tell it so, the process exits. */
#pragma once

#include "proto/worker.h"

#include <protobuf-c/protobuf-c.h>
#include <pthread.h>

struct channel {
    int socket;

    struct buffer input;
    size_t consumed; /* Of `input`. */
    size_t read_size;
    /* A descriptor arrives with the first byte of its message, which may be in the same read as the end of the last. */
    int descriptors[2];
    unsigned descriptor_count;
    int descriptor; /* Of the message that channel_next just gave, or -1. */

    pthread_mutex_t write_lock; /* For writing to the socket, and for `spare`. */
    struct buffer spare;        /* Empty. It takes turns with `output`. */

    pthread_mutex_t lock; /* For `output`. Nothing else is locked under it. */
    struct buffer output;
};

void channel_open(struct channel *channel, int socket);

/* Waits for more input. Bodies from channel_next go stale. */
void channel_receive(struct channel *channel);
/* The next whole message of those received. */
MUST_CHECK bool channel_next(struct channel *channel, struct worker_header *header, struct bytes *body);
/* For the body that channel_next just gave. Returns memory for budget_free that holds it and is charged to `budget`, or
 * NULL, and points `body` into that. A large body changes hands without being copied. */
void *channel_keep(struct channel *channel, struct budget *budget, struct bytes *body);

/* Likewise. Takes over the descriptor that came with the message, or gives -1 if there was no room for it. */
int channel_take_descriptor(struct channel *channel);

/* Queues a message. The header's `size` is taken from `body`. */
void channel_send(struct channel *channel, struct worker_header header, struct bytes body);
/* Writes what is queued, and may block. */
void channel_flush(struct channel *channel);
size_t channel_backlog(struct channel *channel);

/* Appends an encoded message to a body. Lack of memory shows in `body->failed`. */
void channel_encode(struct buffer *body, const ProtobufCMessage *message);
