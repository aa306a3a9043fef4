/* The Collect request. */
#pragma once

struct worker;

/* With the worker's lock. Queues a full collection. */
void collect_unasked(struct worker *worker);
