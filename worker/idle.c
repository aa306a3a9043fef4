#include "worker/idle.h"

#include "worker/cpu_time.h"
#include "worker/programs.h"
#include "worker/state.h"

#include <malloc.h>

/* Code is kept for this many times what it took to compile, so compiling it again costs a small share of a core. */
enum { KEEP_FACTOR = 200 };
/* A tenant that keeps coming back ends by keeping its code. */
enum { MOST_DISCARDS = 12 };

void idle_release_memory(struct worker *worker)
{
    if (atomic_exchange(&worker->has_discarded_code, false))
        programs_evict_cached(worker);
    vm_trim(worker->vm);
    channel_flush(&worker->channel);
    malloc_trim(0);
    worker_lock(worker);
    cpu_time_publish(worker);
    worker_unlock(worker);
}

static uint64_t compile_time(const struct worker *worker)
{
    return counter_read(&worker->shared->counters.cpu_time[ACTIVITY_COMPILE]);
}

int64_t idle_discard_time(const struct worker *worker)
{
    int64_t cost = (int64_t)(compile_time(worker) - worker->compile_time_at_discard);
    if (cost == 0 || worker->settings.jit_idle_discard == 0 || worker->discards == MOST_DISCARDS)
        return INT64_MAX;
    cost -= (int64_t)worker->load_time_since_discard; /* Only what is cheap to load is dropped. */
    int64_t wait = MAX(worker->settings.jit_idle_discard, MIN(cost * KEEP_FACTOR, SETTINGS_DAY));
    return clock_now() + (wait << worker->discards);
}

void idle_discard_code(struct worker *worker)
{
    /* Discarding waits for the optimiser, and a call that came meanwhile would wait for the lock. */
    if (counter_read(&worker->shared->counters.queue_depth[QUEUE_COMPILE]))
        return;
    vm_discard_code(worker->vm);
    worker->discards++;
    worker->compile_time_at_discard = compile_time(worker);
    worker->load_time_since_discard = 0;
    worker->has_discarded_code = true;
}
