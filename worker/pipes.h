/* A call's three pipes. Those of a plain call are buffers. Those of a stream flow through the daemon, within a window
 * each way, so that a slow reader holds back its own guest and nobody else. */
#pragma once

#include "runtime/native/wasi.h"
#include "worker/job.h"

struct stdio {
    struct wasi wasi;
    struct job *job;
    bool is_stream;

    /* The running thread's own. */
    bool is_instantiating;    /* Then stdout leads to stderr. */
    struct buffer error_tail; /* Of a stream. */

    /* Under the worker's lock. */
    struct bytes input; /* What is left of the request's own. `more_input` follows it. */
    struct buffer more_input;
    size_t more_input_read;
    bool input_has_ended, input_is_cut;
    struct buffer output[WASI_STREAM_COUNT]; /* Of a stream, at most one is not empty. */
    size_t output_in_flight;
    bool is_disconnected;
    struct link in_unsent;
};

static inline struct stdio *stdio_of(struct wasi *wasi)
{
    return CONTAINER_OF(wasi, struct stdio, wasi);
}

/* With the worker's lock. */

void stdio_open(struct stdio *stdio, struct job *job, struct bytes input);
/* Takes in STDIN, STDIN_END or OUTPUT_TAKEN. */
void stdio_notify(struct stdio *stdio, struct worker_header header, struct bytes body);
/* Nobody listens any more: stdin is cut off unless it has ended, and a stream's output is dropped. */
void stdio_disconnect(struct stdio *stdio);
/* Queues the output that streams have been saving up. */
void stdio_send_waiting(struct worker *worker);

/* Without it. */

/* The guest has finished. What is left in `output` belongs in the response. */
void stdio_finish(struct stdio *stdio);
struct bytes stdio_error_tail(const struct stdio *stdio);
void stdio_close(struct stdio *stdio);
