/* A call's stdin, stdout and stderr. For ExecuteStream they are pipes through the daemon, so a slow reader holds back
 * its own guest and nobody else. For other calls stdin comes with the request and output goes with the answer, and
 * neither takes a lock. */
#pragma once

#include "worker/pipe.h"

/* Stdout or stderr. */
struct stdio_output {
    struct wasi_stream wasi;
    struct stdio *stdio;
    struct pipe pipe;   /* If the call streams. That of stdout also brings stdin. */
    struct buffer kept; /* All that was written, or if the call streams, the end of stderr. */
};

/* All but the pipes belongs to the running call. */
struct stdio {
    struct wasi_call wasi;
    struct pipe_set pipes;
    bool is_stream;

    struct wasi_stream input;
    struct bytes first_input; /* What is left of the request's own stdin. */
    bool input_was_cut;       /* And the guest has been told so. */

    struct stdio_output out, errors;
    struct wasi_stream *output; /* Where stdout leads, unless it is diverted. */
    bool has_overflowed;
};

static inline struct stdio *stdio_of(struct wasi_call *wasi)
{
    return CONTAINER_OF(wasi, struct stdio, wasi);
}

/* With the worker's lock, on zeroed memory. The other functions are called without it. */
void stdio_open(struct stdio *stdio, struct job *job, struct bytes input);
/* The call of an HTTP request has an empty stdin, and its stdout leads to stderr, until this replaces them. */
void stdio_redirect(struct stdio *stdio, struct wasi_stream *input, struct wasi_stream *output);
/* While `is_diverted`, stdout leads to stderr. */
void stdio_divert(struct stdio *stdio, bool is_diverted);
/* The guest has finished. */
void stdio_finish(struct stdio *stdio);
void stdio_close(struct stdio *stdio);

/* What belongs in the answer, which is nothing if the call streams. */
struct bytes stdio_unsent_stdout(const struct stdio *stdio);
struct bytes stdio_unsent_stderr(const struct stdio *stdio);
size_t stdio_unsent_size(const struct stdio *stdio);
/* Takes that stdout away, for the caller to free. */
struct buffer stdio_take_stdout(struct stdio *stdio);
/* The end of stderr, for a Fault. */
struct bytes stdio_error_tail(const struct stdio *stdio);
