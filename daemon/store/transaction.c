/* Beginning and ending transactions. */
#include "daemon/store/transaction.h"

static bool transact(struct database *database, const char *begin, transaction *run, const void *subject,
                     struct fault *fault)
{
    /* shared_begin_change may have begun it. */
    if (!database_is_in_transaction(database) && !database_run(database, begin, NULL, fault))
        return false;
    if (run(database, subject, fault))
        return database_run(database, "COMMIT", NULL, fault);
    database_roll_back(database);
    return false;
}

/* The lock is taken first, since a transaction that has read cannot wait for it. */
static bool write_once(struct store *store, transaction *run, const void *subject, struct fault *fault)
{
    return transact(store->writer, "BEGIN IMMEDIATE", run, subject, fault);
}

bool transaction_add(struct store *store, transaction *run, const void *subject, size_t size, struct fault *fault)
{
    if (!store || !store->is_on_disk)
        return store ? write_once(store, run, subject, fault) : true;
    if (!state_dir_check_in_place(&store->dir, fault) || !state_dir_check_room(&store->dir, size, fault))
        return false;
    bool ok = write_once(store, run, subject, fault);
    if (!ok && fault->kind == FAULT_LIMIT)
        database_checkpoint(store->writer);
    return ok;
}

bool transaction_force(struct store *store, transaction *run, const void *subject, struct fault *fault)
{
    if (!store || !store->is_on_disk)
        return transaction_add(store, run, subject, 0, fault);
    if (!state_dir_check_in_place(&store->dir, fault))
        return false;
    bool ok = write_once(store, run, subject, fault);
    if (ok || fault->kind != FAULT_LIMIT)
        return ok;
    state_dir_spend_reserve(&store->dir);
    ok = write_once(store, run, subject, fault);
    database_checkpoint(store->writer);
    state_dir_refill_reserve(&store->dir);
    return ok;
}

bool transaction_read(struct store *store, transaction *run, const void *subject, struct fault *fault)
{
    return transact(store->reader, "BEGIN", run, subject, fault);
}

void transaction_tidy(struct store *store)
{
    if (store->is_on_disk && state_dir_is_worth_shrinking(&store->dir, store->writer))
        state_dir_shrink(&store->dir, store->writer);
}
