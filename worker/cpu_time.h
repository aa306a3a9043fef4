/* The counters of a worker's CPU time. */
#pragma once

struct worker;

/* The counters outlive a worker, so a new one notes what they hold already. */
void cpu_time_init(struct worker *worker);
/* With the worker's lock. Counts as the guests' all of the process's time that the collector and the compilers have
 * not claimed. */
void cpu_time_publish(struct worker *worker);
