/* A tenant's jobs on their way to the store. It has one lane for writes and one for reads; see daemon/data/batcher.h.
 */
#pragma once

#include "daemon/store/batch.h"

enum lane_kind { LANE_WRITES, LANE_READS, LANE_KIND_COUNT };

struct lane {
    struct link waiting;
    struct link turn;         /* In its batcher's round, while jobs wait. */
    struct batch_share share; /* Those in the batch that is running. */
    uint64_t submitted, finished;
};

static inline void lane_init(struct lane *lane)
{
    list_init(&lane->waiting);
    list_init(&lane->turn);
    list_init(&lane->share.jobs);
}
