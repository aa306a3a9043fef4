/* Who does the work between pauses. A heap that has grown gets one thread for it. In a small heap, and whenever that
 * thread falls behind, mutators take steps themselves. */
#pragma once

#include "runtime/heap/pause.h"

#include <pthread.h>

struct background {
    pthread_mutex_t lock, gate;
    _Atomic bool is_stepping;    /* The thread takes one step after another, as far as anybody has seen. */
    _Atomic unsigned step_count; /* The thread's. */
    bool was_assisted;           /* Under `lock`: a mutator has marked since the thread last looked. */

    /* Under the heap's lock. */
    pthread_cond_t wakeup;
    pthread_t thread;
    _Atomic bool has_thread;
    _Atomic bool is_awake;
    _Atomic bool is_ending;
};

void background_lock(struct heap *heap);
void background_unlock(struct heap *heap);

/* At the end of a pause: whether it leaves work to do. */
bool background_has_work(const struct heap *heap);
/* Outside a pause: wakes the thread, or starts it if the heap is large enough. */
void background_wake(struct heap *heap);
/* Not from a managed thread. A later wake starts another. */
void background_end_thread(struct heap *heap);

/* A mutator's share of the work. The first is for when it has handed over a queue, and is not a safepoint. The second
 * is for when it is about to allocate `size` bytes, and may collect. */
void background_assist_queues(struct mutator *mutator);
void background_assist_cycle(struct mutator *mutator, size_t size);
/* A safepoint. Spares the next pause the rest of the mapping. False if another pause has come meanwhile. */
bool background_finish_mapping(struct mutator *mutator);
/* May collect. Takes the cycle that is running, if any, up to its mixed pauses. */
void background_finish_cycle(struct mutator *mutator);
