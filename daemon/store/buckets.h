/* Key-value buckets, as proto/state.proto describes them. For the jobs of a batch. */
#pragma once

#include "daemon/store/ledger.h"
#include "proto/buckets.h"

/* The operation has passed bucket_operation_check. The result starts empty, and lies in the arena and the operation. */
MUST_CHECK bool buckets_apply(struct ledger *ledger, const State__BucketOperation *operation, struct arena *arena,
                              State__BucketResult *result, struct fault *fault);
