/* Taking durable instances out of memory, least recently used first: when they have been idle for a while, when
 * together they hold half of `memory`, and whenever memory is short. All that they have is in the store or on its way
 * there, so nothing is written. */
#pragma once

#include "worker/instances.h"

/* With the worker's lock. */

/* When the holder of the instance's turn is settled. */
void eviction_note_use(struct worker *worker, struct named_instance *named);
/* When an instance that is used now will have been idle for long enough. */
int64_t eviction_time(void);
/* Starts a job that evicts those whose time has come. */
void eviction_start(struct worker *worker);

/* Without it, and not from a managed thread. */

/* Before an instance of about that weight comes into memory. */
void eviction_make_way(struct worker *worker, size_t weight);
/* Gives up about `size` bytes of idle instances, or else of modules. Says whether there was anything. */
bool eviction_reclaim(struct worker *worker, size_t size);
