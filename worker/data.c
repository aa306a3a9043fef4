#include "worker/data.h"

#include "proto/buckets.h"
#include "proto/message.h"
#include "worker/state.h"
#include "worker/transaction.h"

static struct call *call_of(struct wasi_call *wasi)
{
    return CONTAINER_OF(wasi, struct call, stdio.wasi);
}

/* NULL if the arena has no room, here and below. */
static State__BucketOperation *encode(const struct wasi_bucket_operation *operation, struct arena *arena)
{
    static const State__BucketOperation__Verb verbs[] = {
        [WASI_BUCKET_GET] = BUCKET_VERB(GET),   [WASI_BUCKET_EXISTS] = BUCKET_VERB(EXISTS),
        [WASI_BUCKET_SET] = BUCKET_VERB(SET),   [WASI_BUCKET_DELETE] = BUCKET_VERB(DELETE),
        [WASI_BUCKET_LIST] = BUCKET_VERB(LIST), [WASI_BUCKET_INCREMENT] = BUCKET_VERB(INCREMENT),
        [WASI_BUCKET_SWAP] = BUCKET_VERB(SWAP),
    };
    State__BucketOperation *encoded =
        bucket_operation_new(arena, verbs[operation->verb], operation->bucket, operation->count);
    if (!encoded)
        return NULL;
    encoded->delta = operation->delta;
    for (size_t i = 0; i < operation->count; i++) {
        encoded->entries[i]->key = field_of_bytes(operation->entries[i].key);
        encoded->entries[i]->value = field_of_bytes(operation->entries[i].value);
        encoded->entries[i]->exists = operation->entries[i].exists;
    }
    return encoded;
}

static bool copy_field(struct arena *arena, ProtobufCBinaryData field, struct bytes *copy)
{
    *copy = (struct bytes){field.len ? arena_copy(arena, field.data, field.len) : (const void *)"", field.len};
    return copy->data;
}

static bool decode(const State__BucketResult *answer, struct arena *arena, struct wasi_bucket_result *result)
{
    struct wasi_entry *entries = ARENA_ARRAY(arena, struct wasi_entry, answer->n_entries + 1);
    if (!entries)
        return false;
    *result = (struct wasi_bucket_result){entries, answer->n_entries, answer->number, answer->has_more};
    for (size_t i = 0; i < answer->n_entries; i++) {
        entries[i].exists = answer->entries[i]->exists;
        if (!copy_field(arena, answer->entries[i]->key, &entries[i].key))
            return false;
        if (!copy_field(arena, answer->entries[i]->value, &entries[i].value))
            return false;
    }
    return true;
}

static bool use_bucket(struct wasi_call *wasi, const struct wasi_bucket_operation *operation, struct arena *arena,
                       struct wasi_bucket_result *result, struct fault *fault)
{
    struct call *call = call_of(wasi);
    if (!bucket_check_count(operation->count, fault))
        return false;
    State__BucketOperation *encoded = encode(operation, arena);
    if (!encoded)
        return fault_out_of_memory(fault);
    if (!bucket_operation_check(encoded, fault))
        return false;
    if (bucket_operation_writes(encoded) && !transaction_await_commits(call, fault))
        return false;
    struct store_answer answer;
    if (!store_ask(&call->job, STORE_REQUEST(BUCKET, bucket, encoded), &answer, fault))
        return false;
    bool is_decoded = decode(answer.head->bucket, arena, result);
    store_answer_free(&answer);
    return is_decoded || fault_out_of_memory(fault);
}

static struct wasi_strings variables(struct wasi_call *wasi)
{
    struct call *call = call_of(wasi);
    struct environment *former = call->environment;
    worker_lock(call->job.worker);
    call->environment = environment_retain(call->job.worker->environment);
    worker_unlock(call->job.worker);
    environment_release(former);
    return call->environment->variables;
}

const struct wasi_data_hooks call_data_hooks = {use_bucket, variables};
