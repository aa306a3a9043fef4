/* Adaptive busy polling. Waking a processor that has gone idle takes longer than a short call does, so a loop that is
 * serving one call at a time polls for a moment after each write, before it sleeps. Each poll that finds nothing
 * doubles the number of writes to that peer that go without one, so slow peers and busy machines cost next to nothing.
 */
#pragma once

#include "base/common.h"

#include <uv.h>

/* What is known of one peer. Starts as zero. */
struct poll_backoff {
    unsigned length, remaining; /* In writes. */
};

struct busy_poll {
    uv_idle_t idle;
    struct poll_backoff *peer; /* NULL unless polling. */
    int64_t deadline;
    unsigned inputs;      /* Since the last write. */
    unsigned lone_writes; /* In a row, each after one input at most. */
};

void busy_poll_init(struct busy_poll *poll, uv_loop_t *loop);
/* The peer has been written to. */
void busy_poll_start(struct busy_poll *poll, struct poll_backoff *peer);
/* Input has come, from anyone. */
void busy_poll_note_input(struct busy_poll *poll);
/* Must be called before a peer's backoff is freed. */
void busy_poll_forget(struct busy_poll *poll, const struct poll_backoff *peer);
