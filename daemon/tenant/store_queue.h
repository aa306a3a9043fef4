/* A tenant's jobs on their way to the store. It has one queue for writes and one for reads. See
 * daemon/data/batcher.h. */
#pragma once

#include "daemon/store/batch.h"

enum store_queue_kind { STORE_QUEUE_WRITES, STORE_QUEUE_READS, STORE_QUEUE_KIND_COUNT };

struct store_queue {
    struct link waiting;
    struct link turn;         /* In its batcher's round, while jobs wait. */
    struct batch_share share; /* Those in the batch that is running. */
    uint64_t submitted, finished;
};

static inline void store_queue_init(struct store_queue *queue)
{
    list_init(&queue->waiting);
    list_init(&queue->turn);
    list_init(&queue->share.jobs);
}
