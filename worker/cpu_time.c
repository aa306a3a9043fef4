#include "worker/cpu_time.h"

#include "worker/state.h"

static uint64_t cpu_counted(const struct counters *counters)
{
    uint64_t total = 0;
    for (int activity = 0; activity < ACTIVITY_KIND_COUNT; activity++)
        total += counter_read(&counters->cpu_time[activity]);
    return total;
}

void cpu_time_init(struct worker *worker)
{
    const struct counters *counters = &worker->shared->counters;
    worker->compile_time_at_discard = counter_read(&counters->cpu_time[ACTIVITY_COMPILE]);
    worker->inherited_cpu = cpu_counted(counters);
}

void cpu_time_publish(struct worker *worker)
{
    struct counters *counters = &worker->shared->counters;
    int64_t uncounted = clock_read(CLOCK_PROCESS_CPUTIME_ID) - (int64_t)(cpu_counted(counters) - worker->inherited_cpu);
    if (uncounted > 0)
        counter_add(&counters->cpu_time[ACTIVITY_GUEST], (uint64_t)uncounted);
}
