#include "runtime/wasi/bucket.h"

static void drop_bucket(void *object)
{
    struct wasi_bucket *bucket = object;
    buffer_free(&bucket->last_key);
    budget_free(bucket);
}

const struct resource_type wasi_bucket_type = {.drop = drop_bucket};

struct wasi_bucket *wasi_bucket_new(struct budget *budget, struct bytes name)
{
    struct wasi_bucket *bucket = budget_alloc(budget, sizeof *bucket + name.size);
    if (!bucket)
        return NULL;
    bucket->last_key.budget = budget;
    bucket->name_size = name.size;
    if (name.size)
        memcpy(bucket->name, name.data, name.size);
    return bucket;
}
