/* The RPCs with which a client reads and writes a tenant's buckets. */
#include "daemon/base/traffic.h"
#include "daemon/data/bucket_job.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"

struct client_job {
    struct bucket_job bucket;
    struct rpc *rpc;
    struct arena arena;   /* For the operation, which also points into the RPC's request. */
    reply_builder *build; /* Gets the result. */
};

static void free_job(struct client_job *job)
{
    bucket_job_close(&job->bucket);
    arena_close(&job->arena);
    budget_free(job);
}

static void finish(struct data_job *finished)
{
    struct client_job *job = CONTAINER_OF(finished, struct client_job, bucket.job);
    if (data_job_fault(finished))
        rpc_fail(job->rpc, data_job_fault(finished));
    else
        reply_with(job->rpc, job->build, &job->bucket.result);
    free_job(job);
}

/* What an RPC asks for. */
struct ask {
    State__BucketOperation__Verb verb;
    const char *bucket;
    char *const *keys;
    size_t count;
    ProtobufCBinaryData value;
    const char *prefix; /* May be NULL. */
    uint32_t limit;
};

static bool prepare(struct client_job *job, const struct ask *ask, struct fault *fault)
{
    if (!bucket_check_count(ask->count, fault))
        return false;
    State__BucketOperation *operation =
        bucket_operation_new(&job->arena, ask->verb, bytes_of_string(ask->bucket), ask->count);
    if (!operation)
        return data_traffic_fail(fault);
    for (size_t i = 0; i < ask->count; i++) {
        operation->entries[i]->key = field_of_bytes(bytes_of_string(ask->keys[i]));
        operation->entries[i]->value = ask->value;
    }
    operation->prefix = field_of_bytes(bytes_of_string(ask->prefix ? ask->prefix : ""));
    operation->limit = ask->limit;
    return bucket_job_prepare(&job->bucket, &daemon_of(job->rpc)->data, operation, fault);
}

static void submit(struct rpc *rpc, struct ask ask, reply_builder *build)
{
    struct fault fault;
    struct client_job *job = data_job_new(tenant_of(rpc), sizeof *job, &fault);
    if (!job) {
        rpc_fail(rpc, &fault);
        return;
    }
    job->rpc = rpc;
    job->arena = arena_open(&tenant_of(rpc)->data_traffic);
    job->build = build;
    job->bucket.job.finish = finish;
    if (!prepare(job, &ask, &fault)) {
        free_job(job);
        rpc_fail(rpc, &fault);
        return;
    }
    rpc_keep_request(rpc);
    data_submit(&daemon_of(rpc)->data, &job->bucket.job, bucket_job_queue(&job->bucket));
}

static const ProtobufCMessage *reply_value(struct arena *arena, const struct rpc *rpc, const void *result)
{
    (void)rpc;
    const State__Entry *entry = ((const State__BucketResult *)result)->entries[0];
    if (!entry->exists)
        arena_fail(arena, FAULT_NOT_FOUND, "the bucket has no key \"%s\"", (const char *)entry->key.data);
    Tenure__V1__GetValueResponse *response = REPLY_NEW(arena, get_value_response);
    response->value = entry->value;
    return &response->base;
}

void serve_get_value(struct rpc *rpc, const void *message)
{
    const Tenure__V1__GetValueRequest *request = message;
    submit(rpc, (struct ask){BUCKET_VERB(GET), request->bucket, &request->key, 1}, reply_value);
}

static const ProtobufCMessage *reply_put(struct arena *arena, const struct rpc *rpc, const void *result)
{
    (void)rpc, (void)result;
    return REPLY_NEW(arena, put_value_response);
}

void serve_put_value(struct rpc *rpc, const void *message)
{
    const Tenure__V1__PutValueRequest *request = message;
    submit(rpc, (struct ask){BUCKET_VERB(SET), request->bucket, &request->key, 1, request->value}, reply_put);
}

static const ProtobufCMessage *reply_deleted(struct arena *arena, const struct rpc *rpc, const void *result)
{
    (void)rpc;
    Tenure__V1__DeleteKeysResponse *response = REPLY_NEW(arena, delete_keys_response);
    response->deleted = ((const State__BucketResult *)result)->number;
    return &response->base;
}

void serve_delete_keys(struct rpc *rpc, const void *message)
{
    const Tenure__V1__DeleteKeysRequest *request = message;
    submit(rpc, (struct ask){BUCKET_VERB(DELETE), request->bucket, request->keys, request->n_keys}, reply_deleted);
}

static const ProtobufCMessage *reply_names(struct arena *arena, const struct rpc *rpc, const void *subject)
{
    (void)rpc;
    const State__BucketResult *result = subject;
    Tenure__V1__ListKeysResponse *response = REPLY_NEW(arena, list_keys_response);
    response->keys = ARENA_ARRAY(arena, Tenure__V1__Key *, result->n_entries);
    response->n_keys = result->n_entries;
    for (size_t i = 0; i < result->n_entries; i++) {
        response->keys[i] = REPLY_NEW(arena, key);
        response->keys[i]->name = (char *)result->entries[i]->key.data;
        response->keys[i]->size_bytes = result->entries[i]->size;
    }
    if (result->has_more)
        response->next_page_token = response->keys[response->n_keys - 1]->name;
    return &response->base;
}

void serve_list_keys(struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListKeysRequest *request = message;
    struct ask ask = {BUCKET_VERB(LIST),          request->bucket, &request->page_token, 1, .prefix = request->prefix,
                      .limit = request->page_size};
    submit(rpc, ask, reply_names);
}

static const ProtobufCMessage *reply_buckets(struct arena *arena, const struct rpc *rpc, const void *subject)
{
    (void)rpc;
    const State__BucketResult *result = subject;
    Tenure__V1__ListBucketsResponse *response = REPLY_NEW(arena, list_buckets_response);
    response->buckets = ARENA_ARRAY(arena, Tenure__V1__Bucket *, result->n_entries);
    response->n_buckets = result->n_entries;
    for (size_t i = 0; i < result->n_entries; i++) {
        response->buckets[i] = REPLY_NEW(arena, bucket);
        response->buckets[i]->name = (char *)result->entries[i]->key.data;
    }
    if (result->has_more)
        response->next_page_token = response->buckets[response->n_buckets - 1]->name;
    return &response->base;
}

void serve_list_buckets(struct rpc *rpc, const void *message)
{
    const Tenure__V1__ListBucketsRequest *request = message;
    submit(rpc, (struct ask){BUCKET_VERB(LIST_BUCKETS), "", &request->page_token, 1, .limit = request->page_size},
           reply_buckets);
}
