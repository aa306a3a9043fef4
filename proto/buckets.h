/* The rules for operations on key-value buckets, which a worker and the daemon both apply. */
#pragma once

#include "base/arena.h"
#include "proto/state.pb-c.h"

#define BUCKET_VERB(name) STATE__BUCKET_OPERATION__VERB__##name

#define BUCKET_LARGEST_VALUE MIB
/* Of all keys and values in one operation, and in its result. With their framing they fit the head of a frame. */
#define BUCKET_LARGEST_OPERATION (3 * MIB)
enum { BUCKET_LONGEST_NAME = 255, BUCKET_LONGEST_KEY = 1024, BUCKET_MOST_ENTRIES = 1000 };

/* With `count` empty entries, and pointing at `bucket`. NULL as arena_alloc gives it. */
State__BucketOperation *bucket_operation_new(struct arena *arena, State__BucketOperation__Verb verb,
                                             struct bytes bucket, size_t count);
MUST_CHECK bool bucket_check_count(size_t count, struct fault *fault);
MUST_CHECK bool bucket_operation_check(const State__BucketOperation *operation, struct fault *fault);
bool bucket_operation_writes(const State__BucketOperation *operation);
/* The bytes of its keys and values. */
size_t bucket_operation_size(const State__BucketOperation *operation);
