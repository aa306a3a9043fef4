/* Stopping and resuming the mutators. */
#pragma once

#include "runtime/heap/mutator.h"

#include <pthread.h>

struct safepoint {
    pthread_cond_t arrived; /* A mutator has left the managed state. */
    pthread_cond_t resumed;
    struct mutator *waking; /* Dormant ones that wait for the pause to end. */
    bool is_stopping;       /* From the request until the mutators resume. */
};

/* Stops all mutators but `self`, which is NULL on a thread that is not managed. If another thread is doing the same,
 * this waits for it to finish and returns false, since the reason to stop may have gone. */
MUST_CHECK bool safepoint_begin(struct heap *heap, struct mutator *self);
void safepoint_end(struct heap *heap);

/* In a pause: makes the native mutators dormant. */
void safepoint_find_dormant(struct heap *heap);

/* Parks if a pause wants that. Unlike mutator_poll, it leaves the owner's requests pending. */
void safepoint_yield(struct mutator *mutator);
