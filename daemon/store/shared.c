/* Opening, and the transaction around a change. */
#include "daemon/store/shared.h"

#include "base/memory.h"
#include "daemon/store/directory.h"
#include "daemon/store/postgres.h"
#include "daemon/store/shared_schema.h"
#include "daemon/store/transaction.h"

static bool connect_and_migrate(struct store *store, const char *url, const char *password_file, struct fault *fault)
{
    struct database **connections[] = {&store->writer, &store->reader, &store->watcher};
    for (size_t i = 0; i < COUNT_OF(connections); i++) {
        *connections[i] = postgres_open(url, password_file, fault);
        if (!*connections[i])
            return false;
    }
    postgres_set_patience(store->watcher, POSTGRES_BRIEF_MS);
    shared_prolong_change(store);
    bool ok = shared_schema_migrate(store->writer, fault);
    shared_end_change(store);
    return ok;
}

struct store *shared_open(const char *url, const char *password_file, struct fault *fault)
{
    struct store *store = memory_new(sizeof *store, fault);
    if (store && connect_and_migrate(store, url, password_file, fault))
        return store;
    store_close(store);
    return NULL;
}

bool shared_begin_change(struct store *store, struct change_locks locks, struct fault *fault)
{
    if (!database_run(store->writer, "BEGIN IMMEDIATE", NULL, fault))
        return false;
    if (locks.has_directory && !directory_lock(store->writer, fault))
        return false;
    return *locks.tenant ? directory_lock_tenant(store->writer, locks.tenant, fault) : true;
}

void shared_prolong_change(struct store *store)
{
    postgres_set_patience(store->writer, POSTGRES_LENGTHY_MS);
}

void shared_end_change(struct store *store)
{
    postgres_set_patience(store->writer, POSTGRES_USUAL_MS);
    database_roll_back(store->writer);
}
