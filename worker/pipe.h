/* The worker's end of a stream to the daemon, with the buffers that let a guest read and write it in pieces of any
 * size. Everything here needs the worker's lock, unless it says otherwise. */
#pragma once

#include "proto/stream.h"
#include "runtime/wasi/stream.h"
#include "worker/job.h"

/* The pipes of one job. While the job waits with nothing unread, they hold no buffers. */
struct pipe_set {
    struct stream_set streams;
    struct job *job;
    bool has_changed; /* Since the last wait. */

    /* Small writes are coalesced here, until the job writes to another pipe or waits, or the monitor's next tick. */
    struct buffer unsent;
    struct pipe *writer;
    struct link in_unsent;
};

struct pipe {
    struct stream stream;
    struct pipe_set *set;
    struct buffer received; /* Ends with the `stream.held` bytes that are unread. */
    /* If its owner sets this, it gets what arrives, and consumes that itself. */
    void (*receive)(struct pipe *pipe, struct bytes bytes);
};

void pipe_set_open(struct pipe_set *set, struct job *job);
/* Queues what is unsent, and frees its buffer. A job that has written does this before it is settled. */
void pipe_set_flush(struct pipe_set *set);
/* The same for all jobs. */
void pipes_flush_all(struct worker *worker);
/* From the job itself. Sleeps until a pipe has changed, or until `deadline`. False if the job must stop. */
bool pipe_set_wait(struct pipe_set *set, int64_t deadline);

/* Takes up a stream that the daemon, or the request itself, has opened. */
void pipe_attach(struct pipe *pipe, struct pipe_set *set, uint32_t number);
/* As stream_open. */
MUST_CHECK bool pipe_open(struct pipe *pipe, struct pipe_set *set, uint64_t service, struct bytes head);
/* For one that is done with before its job is. It is then freed. */
void pipe_close(struct pipe *pipe);
/* Once the job has been settled, without the lock. Its answer cuts the stream off. */
void pipe_free(struct pipe *pipe);

struct wasi_stream_status pipe_input_status(const struct pipe *pipe);
struct wasi_stream_status pipe_output_status(const struct pipe *pipe);
/* From the job itself. These never wait, and return how much they have moved. Writing may let go of the lock. */
size_t pipe_read(struct pipe *pipe, uint8_t *to, size_t size);
size_t pipe_write(struct pipe *pipe, struct bytes bytes);
/* These wait as long as it takes, and stop short only if the stream ends or is cut off, or if the job must stop. */
size_t pipe_read_all(struct pipe *pipe, uint8_t *to, size_t size);
MUST_CHECK bool pipe_write_all(struct pipe *pipe, struct bytes bytes);
/* Gives what was written and is not yet on its way, which then never will be. */
struct buffer pipe_take_unsent(struct pipe *pipe);
