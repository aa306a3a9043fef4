/* The thread that keeps time: deadlines, sleeps, time slices, heartbeats, waiting output, and summoning runners. While
 * there are jobs it never enters the VM, so no pause delays it. An idle worker has none. */
#pragma once

struct worker;

/* Has the worker's alarm start it when it is needed. */
void monitor_init(struct worker *worker);
