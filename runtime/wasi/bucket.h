/* A handle to one of the tenant's key-value buckets. The operations on them are in data.h. */
#pragma once

#include "base/buffer.h"
#include "runtime/wasi/resource_table.h"

struct wasi_bucket {
    /* Where the last listing ended: after so many keys, of which this was the last. It is only a shortcut. */
    uint64_t listed;
    struct buffer last_key;
    size_t name_size;
    uint8_t name[];
};

extern const struct resource_type wasi_bucket_type;

/* NULL for lack of memory. */
struct wasi_bucket *wasi_bucket_new(struct budget *budget, struct bytes name);

static inline struct bytes wasi_bucket_name(const struct wasi_bucket *bucket)
{
    return (struct bytes){bucket->name, bucket->name_size};
}
