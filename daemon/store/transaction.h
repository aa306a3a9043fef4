/* The store's connections, and how a write copes with a disk that is full. For daemon/store/ only. */
#pragma once

#include "daemon/store/state_dir.h"

struct store {
    bool is_on_disk;
    struct state_dir dir;
    struct database *writer, *reader; /* In memory, they are the same. */
    struct database *watcher;         /* NULL unless the store is shared: see shared.h. */
};

/* The statements of a transaction, without its beginning and its end. It may be run more than once. */
typedef bool transaction(struct database *database, const void *subject, struct fault *fault);

/* For a write that adds about `size` bytes. Both writes do nothing if `store` is NULL. */
MUST_CHECK bool transaction_add(struct store *store, transaction *run, const void *subject, size_t size,
                                struct fault *fault);
/* For a write that must work on a full disk. */
MUST_CHECK bool transaction_force(struct store *store, transaction *run, const void *subject, struct fault *fault);
/* Sees one moment of the store. */
MUST_CHECK bool transaction_read(struct store *store, transaction *run, const void *subject, struct fault *fault);
/* Gives free pages back to the file system, if there are many or it needs them. */
void transaction_tidy(struct store *store);
