/* A tenant's key-value buckets and its variables, independent of any ABI. Every bucket exists, so opening one needs no
 * operation, and a handle to one is only its name. */
#pragma once

#include "base/arena.h"
#include "runtime/wasi/wasi.h"

/* Each takes effect as a whole or not at all, and a write is on disk when it returns. */
enum wasi_bucket_verb {
    WASI_BUCKET_GET,    /* Any number of keys. The result has an entry for each, in order. */
    WASI_BUCKET_EXISTS, /* The same, without their values. */
    WASI_BUCKET_SET,    /* Any number of keys with their values. */
    WASI_BUCKET_DELETE, /* Any number of keys, which need not exist. */
    /* The result is a page of keys, in the order of their bytes. With an entry, it starts after that key. */
    WASI_BUCKET_LIST,
    /* Adds `delta` to one key, whose value is a number in decimal, or 0 if it does not exist. */
    WASI_BUCKET_INCREMENT,
    /* Compare-and-swap. Sets the first entry, if its key is as the second entry's `exists` and value say. If not, the
     * result has one entry, with what it is now. */
    WASI_BUCKET_SWAP,
};

struct wasi_entry {
    struct bytes key, value;
    bool exists;
};

struct wasi_bucket_operation {
    enum wasi_bucket_verb verb;
    struct bytes bucket;
    const struct wasi_entry *entries;
    size_t count;
    int64_t delta;
};

struct wasi_bucket_result {
    struct wasi_entry *entries;
    size_t count;
    int64_t number; /* After an increment. */
    bool has_more;  /* After this page of keys. */
};

struct wasi_data_hooks {
    /* Suspends the call until the store has answered, and runs in the native state as wasi_call_hooks.wait does. The
     * result lies in `arena`, which must not be under arena_run. Names, keys and sizes are checked here. A fault is for
     * the guest to hear, and FAULT_PRECONDITION means that it may have no buckets. A call that must stop fails too. */
    bool (*use_bucket)(struct wasi_call *call, const struct wasi_bucket_operation *operation, struct arena *arena,
                       struct wasi_bucket_result *result, struct fault *fault);
    /* The tenant's variables as they are now, as KEY=VALUE. They last until the call asks again, or ends. */
    struct wasi_strings (*variables)(struct wasi_call *call);
};
