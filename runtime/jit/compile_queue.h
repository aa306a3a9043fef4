/* The jobs that wait for the optimiser, and the thread that does them, hottest first. That thread starts when there is
 * work, ends when there has been none for a while, and never touches the heap. All of this is safe from any thread. */
#pragma once

#include "base/budget.h"
#include "config/counters.h"
#include "runtime/jit/profile.h"
#include "runtime/jit/warm_up.h"

#include <pthread.h>

struct compile_queue {
    struct budget *budget;
    struct counters *counters;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct compile_job *first, **end;
    const struct module *busy_with;
    pthread_t thread;
    bool has_thread; /* To be joined. It may have ended. */
    bool running, closing;
};

void compile_queue_open(struct compile_queue *queue, struct budget *budget, struct counters *counters);
void compile_queue_close(struct compile_queue *queue);

/* False for lack of memory or of a thread. `loop` is NULL for the function's ordinary entry. */
bool compile_queue_add(struct compile_queue *queue, struct function *function, struct loop_profile *loop);

/* It lasts as long as its module. For lack of memory or of a thread, this does nothing. */
void compile_queue_add_warm_up(struct compile_queue *queue, const struct warm_up *warm_up);

/* Drops a module's jobs, and waits for one that has begun. */
void compile_queue_cancel(struct compile_queue *queue, const struct module *module);

/* Waits until every job is done. */
void compile_queue_drain(struct compile_queue *queue);
