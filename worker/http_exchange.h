/* The exchanges of runtime/wasi/http.h, each on a pipe to the daemon. The guest's side takes the worker's lock itself.
 */
#pragma once

#include "proto/http_stream.h"
#include "runtime/wasi/http.h"
#include "worker/pipe.h"

enum http_output_state { HTTP_OUTPUT_NEW, HTTP_OUTPUT_BEGUN, HTTP_OUTPUT_FINISHED, HTTP_OUTPUT_FAILED };

struct http_exchange {
    struct wasi_http_exchange wasi;
    struct pipe pipe;
    struct http_receiver incoming;
    size_t credited; /* The front of the incoming body that does not count against the window. */
    enum http_output_state output;
    /* Set for a call that has a commit to wait for. The end of the response then goes only with the answer. */
    bool holds_end;
    struct buffer held_end;
};

/* With the lock: the exchange of WORKER_HTTP, whose body ends with `first_parts`. */
void http_exchange_attach(struct http_exchange *exchange, struct pipe_set *pipes, struct bytes first_parts);
/* Once the job has been settled. A zeroed exchange may be freed. */
void http_exchange_free(struct http_exchange *exchange);

/* The rest is for the job itself, without the lock. */

/* For an outbound request. Its `close` hook frees it. NULL with *error set if the call has too many. */
struct http_exchange *http_exchange_open(struct pipe_set *pipes, const struct http_timeouts *timeouts,
                                         enum http_error *error);
/* Waits until the whole body is in memory, is larger than `limit` or has been cut off. Returns its size so far. */
uint64_t http_exchange_gather(struct http_exchange *exchange, uint64_t limit);
/* Gives what is unsent of the response, to go with the answer. */
struct buffer http_exchange_take_unsent(struct http_exchange *exchange);
