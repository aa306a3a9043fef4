/* Byte streams between the daemon and a worker, with credit-based flow control. Both ends run this code.
 *
 * A stream belongs to a request, or to the worker as a whole (request 0), and has a number within it: even if the
 * daemon opened it, odd if the worker did. It carries bytes both ways. Each way is finished only by its sender's END.
 * A RESET, the answer to the request or the loss of the peer cuts off what has not ended, so a reader can always tell
 * whether it has everything.
 *
 * Nothing here buffers, allocates, locks or waits. The caller serialises all use of one set. */
#pragma once

#include "base/list.h"
#include "proto/worker.h"

/* The most that may be sent one way and not yet be consumed, and so the most that a receiver has to hold. */
#define STREAM_WINDOW (256 * KIB)
/* The most streams that one side may have open in one set. */
enum { STREAM_LIMIT = 64 };

enum stream_side { STREAM_DAEMON, STREAM_WORKER };

/* Streams that a request opens by itself. WORKER_EXECUTE_STREAM has the first two, and the third if it has files.
 * WORKER_LOAD has only the third, if the module has files. */
enum {
    STREAM_STDIO = 0, /* Stdin to the worker, and stdout from it. */
    STREAM_STDERR = 2,
    STREAM_FILES = 4, /* An image to the worker, and a change set from it. See file_archive.h. */
    STREAM_HTTP = 6,  /* WORKER_HTTP has this and STREAM_STDERR. See http_stream.h. */
};

enum stream_state { STREAM_FLOWING, STREAM_ENDED, STREAM_CUT };

struct stream;
struct stream_set;

/* A hook may use its stream in any way, also close and free it, but must leave the set in being. */
struct stream_hooks {
    /* Bytes have arrived. They count against the window until stream_consume. False if none may come this way. */
    bool (*received)(struct stream *stream, struct bytes bytes);
    /* The peer has given credit, ended its way or reset the stream, or the set has been closed. May be NULL. */
    void (*changed)(struct stream *stream);
};

struct stream_set_hooks {
    /* Queues a message for the peer. */
    void (*send)(struct stream_set *set, struct worker_header header, struct bytes body);
    /* The peer has opened a stream: `service` says what for, and `head` holds the parameters. Calls stream_attach and
     * returns FAULT_NONE, or returns why not. If NULL, all are refused with FAULT_NOT_FOUND. */
    enum fault_kind (*opened)(struct stream_set *set, uint32_t number, uint64_t service, struct bytes head);
};

/* The streams of one request. */
struct stream_set {
    const struct stream_set_hooks *hooks;
    uint64_t request;
    enum stream_side side;   /* This one. */
    uint32_t next_number[2]; /* By the side that opens. No number is used twice. */
    uint32_t count[2];
    struct link streams;
};

/* Its owner may read the fields. A zeroed one may be closed. */
struct stream {
    const struct stream_hooks *hooks;
    struct stream_set *set; /* NULL once it is closed or cut off. */
    struct link link;
    uint32_t number;
    enum stream_state input, output;
    enum fault_kind cause; /* Why it was cut off. */
    uint32_t credit;       /* How much more may be sent now. */
    uint32_t held;         /* Received and not consumed. */
    uint32_t consumed;     /* And not yet credited to the peer. */
};

void stream_set_init(struct stream_set *set, const struct stream_set_hooks *hooks, enum stream_side side,
                     uint64_t request);
/* Takes in a message for which stream_is_message holds. False if the peer has broken the protocol. */
MUST_CHECK bool stream_set_receive(struct stream_set *set, const struct worker_header *header, struct bytes body);
/* The request is over or the peer has gone: cuts off every stream, and sends nothing. */
void stream_set_close(struct stream_set *set, enum fault_kind cause);

static inline bool stream_is_message(uint32_t type)
{
    return type >= WORKER_STREAM_OPEN && type <= WORKER_STREAM_RESET;
}

/* Opens a stream, which can be written at once. A refusal comes back as a reset. False if there are too many. */
MUST_CHECK bool stream_open(struct stream *stream, const struct stream_hooks *hooks, struct stream_set *set,
                            uint64_t service, struct bytes head);
/* Takes up a stream that the peer, or the request itself, has opened. */
void stream_attach(struct stream *stream, const struct stream_hooks *hooks, struct stream_set *set, uint32_t number);

/* Sends as much as there is credit for, and returns how much that is. */
size_t stream_write(struct stream *stream, struct bytes bytes);
/* Tells the peer that it has everything. Does nothing unless the output is flowing. */
void stream_end(struct stream *stream);
/* Lets the peer send `size` more bytes, of those that are held. */
void stream_consume(struct stream *stream, size_t size);
/* Takes the stream out of its set, and cuts off, at both ends, each way that has not ended. No hook is called. */
void stream_close(struct stream *stream, enum fault_kind cause);
