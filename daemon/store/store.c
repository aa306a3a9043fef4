/* The statements of the store. */
#include "daemon/store/store.h"

#include "base/memory.h"
#include "daemon/store/directory.h"
#include "daemon/store/schema.h"
#include "daemon/store/transaction.h"
#include "daemon/store/versions.h"

static const char writing_policy[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
    "PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = FAST; PRAGMA cache_size = -512";
static const char reading_policy[] = "PRAGMA query_only = ON; PRAGMA cache_size = -256";
static const char memory_policy[] = "PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY; PRAGMA auto_vacuum = FULL";

/* ---- Opening */

static bool open_writer(struct store *store, struct fault *fault)
{
    store->writer = database_open(store->dir.database_path, fault);
    if (!store->writer || !schema_check(&store_schema, store->writer, fault))
        return false;
    if (!database_script(store->writer, writing_policy, fault))
        return false;
    return schema_migrate(&store_schema, store->writer, fault);
}

static bool open_reader(struct store *store, struct fault *fault)
{
    store->reader = database_open(store->dir.database_path, fault);
    return store->reader ? database_script(store->reader, reading_policy, fault) : false;
}

static bool open_on_disk(struct store *store, const char *folder, struct fault *fault)
{
    store->is_on_disk = true;
    if (!state_dir_open(&store->dir, folder, fault))
        return false;
    state_dir_spend_reserve(&store->dir);
    bool ok = open_writer(store, fault);
    if (ok) {
        state_dir_enable_shrinking(&store->dir, store->writer);
        ok = open_reader(store, fault);
    }
    state_dir_refill_reserve(&store->dir);
    if (ok)
        transaction_tidy(store);
    return ok;
}

static bool open_in_memory(struct store *store, struct fault *fault)
{
    store->reader = store->writer = database_open(NULL, fault);
    if (!store->writer || !database_script(store->writer, memory_policy, fault))
        return false;
    return schema_migrate(&store_schema, store->writer, fault);
}

struct store *store_open(const char *folder, struct fault *fault)
{
    struct store *store = memory_new(sizeof *store, fault);
    if (!store)
        return NULL;
    if (!(*folder ? open_on_disk(store, folder, fault) : open_in_memory(store, fault))) {
        store_close(store);
        return NULL;
    }
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    if (store->reader != store->writer)
        database_close(store->reader);
    database_close(store->watcher);
    database_close(store->writer);
    if (store->is_on_disk)
        state_dir_close(&store->dir);
    free(store);
}

bool store_is_on_disk(const struct store *store)
{
    return store && store->is_on_disk;
}

bool store_is_shared(const struct store *store)
{
    return store && store->watcher;
}

/* ---- Reading */

struct store_scan {
    const struct store_visitor *visitor;
    void *context;
};

static bool visit_tenant(const struct database_row *row, void *context, struct fault *fault)
{
    const struct store_scan *scan = context;
    struct tenant_record record = {database_text(row, 0), (int)database_number(row, 1), database_number(row, 2),
                                   database_text(row, 3)};
    return scan->visitor->tenant(scan->context, &record, fault);
}

static bool visit_token(const struct database_row *row, void *context, struct fault *fault)
{
    const struct store_scan *scan = context;
    struct token_record record = {database_text(row, 0), database_text(row, 1),   (int)database_number(row, 2),
                                  database_text(row, 3), database_number(row, 4), database_number(row, 5)};
    return scan->visitor->token(scan->context, &record, fault);
}

static bool visit_module(const struct database_row *row, void *context, struct fault *fault)
{
    const struct store_scan *scan = context;
    struct module_record record = {database_text(row, 0),   database_text(row, 1),   database_text(row, 2),
                                   database_number(row, 3), database_number(row, 4), database_number(row, 5)};
    return scan->visitor->module(scan->context, &record, fault);
}

static bool visit_usage(const struct database_row *row, void *context, struct fault *fault)
{
    const struct store_scan *scan = context;
    struct usage usage = {database_number(row, 1), database_number(row, 2), database_number(row, 3)};
    return scan->visitor->usage(scan->context, database_text(row, 0), &usage, fault);
}

static bool visit_route(const struct database_row *row, void *context, struct fault *fault)
{
    const struct store_scan *scan = context;
    struct route_record record = {database_text(row, 0), database_text(row, 1), database_text(row, 2)};
    return scan->visitor->route(scan->context, &record, fault);
}

static bool visit_idle_timeout(const struct database_row *row, void *context, struct fault *fault)
{
    const struct store_scan *scan = context;
    struct idle_timeout_record record = {database_text(row, 0), database_text(row, 1), database_number(row, 2)};
    return scan->visitor->idle_timeout(scan->context, &record, fault);
}

static bool visit_variable(const struct database_row *row, void *context, struct fault *fault)
{
    const struct store_scan *scan = context;
    struct variable_record record = {database_text(row, 0), database_text(row, 1), database_text(row, 2),
                                     database_number(row, 3)};
    return scan->visitor->variable(scan->context, &record, fault);
}

static bool visit_incarnation(const struct database_row *row, void *context, struct fault *fault)
{
    const struct store_scan *scan = context;
    return scan->visitor->incarnation(scan->context, database_text(row, 0), database_number(row, 1), fault);
}

/* The first column is a token's hash, or else a tenant's name. Only PostgreSQL is asked for some of them. A table that
 * a fleet's daemons must follow also needs a trigger, in shared_schema.c. */
#define TABLE(all, visit)                                                                   \
    {                                                                                       \
        all, "SELECT * FROM (" all ") t (k) WHERE k = ANY (string_to_array(?, ' '))", visit \
    }

static const struct {
    const char *all, *some;
    database_visitor *visit;
} tables[] = {
    TABLE("SELECT name, origin, suspended, settings FROM tenants ORDER BY 1", visit_tenant),
    TABLE("SELECT hash, tenant, role, note, created_unix_ms, expires_unix_ms FROM tokens ORDER BY 1", visit_token),
    TABLE("SELECT tenant, name, digest, created_unix_ms, size, files_size"
          "  FROM modules JOIN module_versions USING (tenant, name, digest) ORDER BY 1, 2",
          visit_module),
    TABLE("SELECT tenant, instances, instance_bytes, bucket_bytes FROM usage ORDER BY 1", visit_usage),
    TABLE("SELECT tenant, name, idle_timeout_ms FROM instances WHERE idle_timeout_ms != 0 ORDER BY 1, 2",
          visit_idle_timeout),
    TABLE("SELECT tenant, name, value, updated_unix_ms FROM variables ORDER BY 1, 2", visit_variable),
    TABLE("SELECT tenant, prefix, module FROM routes ORDER BY 1, 2", visit_route),
    TABLE("SELECT name, incarnation FROM tenants", visit_incarnation),
};

bool store_scan_some(struct store *store, struct store_selection selection, const struct store_visitor *visitor,
                     void *context, struct fault *fault)
{
    struct database *database = store->watcher ? store->watcher : store->reader;
    database_visitor *needless = store->watcher ? visit_idle_timeout : visit_incarnation;
    struct store_scan scan = {visitor, context};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const char *keys = tables[i].visit == visit_token ? selection.tokens : selection.tenants;
        if ((keys && !*keys) || tables[i].visit == needless)
            continue;
        if (!database_query(database, keys ? tables[i].some : tables[i].all, keys ? CELLS(TEXT(keys)) : NULL,
                            tables[i].visit, &scan, fault))
            return false;
    }
    return true;
}

bool store_scan(struct store *store, const struct store_visitor *visitor, void *context, struct fault *fault)
{
    return store_scan_some(store, (struct store_selection){0}, visitor, context, fault);
}

bool store_read_source(struct store *store, const char *tenant, const char *name, const char *digest,
                       struct buffer *source, struct fault *fault)
{
    return versions_read(store->reader, &(struct module_record){tenant, name, digest}, source, fault);
}

int store_backup(struct store *store, struct fault *fault)
{
    return state_dir_copy_database(&store->dir, fault);
}

/* ---- Writing */

struct sql_statement {
    const char *text;
    const struct cell *cells;
};

static bool run_statement(struct database *database, const void *subject, struct fault *fault)
{
    const struct sql_statement *statement = subject;
    return database_run(database, statement->text, statement->cells, fault);
}

static bool delete_and_shrink(struct store *store, transaction *run, const void *subject, struct fault *fault)
{
    if (!transaction_force(store, run, subject, fault))
        return false;
    if (store_is_on_disk(store))
        state_dir_shrink(&store->dir, store->writer);
    return true;
}

static const char delete_token[] = "DELETE FROM tokens WHERE hash = ?";

static bool put_tenant(struct database *database, const void *subject, struct fault *fault)
{
    const struct tenant_record *tenant = subject;
    static const char statement[] = "INSERT INTO tenants VALUES (?1, ?2, ?3, ?4)"
                                    "  ON CONFLICT (name) DO UPDATE SET origin = ?2, suspended = ?3, settings = ?4";
    const struct cell *cells =
        CELLS(TEXT(tenant->name), NUMBER(tenant->origin), NUMBER(tenant->is_suspended), TEXT(tenant->settings));
    return database_run(database, statement, cells, fault);
}

static bool put_shared_tenant(struct database *database, const void *subject, struct fault *fault)
{
    const struct tenant_record *tenant = subject;
    return put_tenant(database, tenant, fault) ? directory_put_hosts(database, tenant->name, tenant->settings, fault)
                                               : false;
}

bool store_put_tenant(struct store *store, const struct tenant_record *tenant, struct fault *fault)
{
    transaction *put = store_is_shared(store) ? put_shared_tenant : put_tenant;
    return tenant->is_suspended ? transaction_force(store, put, tenant, fault)
                                : transaction_add(store, put, tenant, 0, fault);
}

static bool claim(struct database *database, const void *subject, struct fault *fault)
{
    static const char statement[] = "INSERT INTO tenants (name, origin) VALUES (?1, ?2) ON CONFLICT (name)"
                                    "  DO UPDATE SET origin = ?2, settings = '' WHERE tenants.origin != ?2";
    const struct declarations *declared = subject;
    bool ok = versions_release_declared(database, fault);
    for (size_t i = 0; ok && i < declared->tenant_count; i++)
        ok = database_run(database, statement, CELLS(TEXT(declared->tenants[i]), NUMBER(declared->origin)), fault);
    for (size_t i = 0; ok && i < declared->token_count; i++)
        ok = database_run(database, delete_token, CELLS(TEXT(declared->token_hashes[i])), fault);
    return ok;
}

static bool claim_shared(struct database *database, const void *declared, struct fault *fault)
{
    if (!directory_lock_declared(database, fault) || !claim(database, declared, fault))
        return false;
    return directory_drop_unnamed_hosts(database, fault);
}

bool store_claim(struct store *store, const struct declarations *declared, struct fault *fault)
{
    return transaction_force(store, store_is_shared(store) ? claim_shared : claim, declared, fault);
}

bool store_delete_tenant(struct store *store, const char *name, struct fault *fault)
{
    struct sql_statement statement = {"DELETE FROM tenants WHERE name = ?", CELLS(TEXT(name))};
    return delete_and_shrink(store, run_statement, &statement, fault);
}

bool store_put_token(struct store *store, const struct token_record *token, struct fault *fault)
{
    const struct cell *cells = CELLS(TEXT(token->hash), TEXT(token->tenant), NUMBER(token->role), TEXT(token->note),
                                     NUMBER(token->created_unix_ms), NUMBER(token->expires_unix_ms));
    struct sql_statement statement = {"INSERT INTO tokens VALUES (?, nullif(?, ''), ?, ?, ?, ?)", cells};
    return transaction_add(store, run_statement, &statement, 0, fault);
}

bool store_delete_token(struct store *store, const char *hash, struct fault *fault)
{
    return transaction_force(store, run_statement, &(struct sql_statement){delete_token, CELLS(TEXT(hash))}, fault);
}

bool store_put_variable(struct store *store, const struct variable_record *variable, struct fault *fault)
{
    static const char text[] = "INSERT INTO variables VALUES (?1, ?2, ?3, ?4)"
                               "  ON CONFLICT (tenant, name) DO UPDATE SET value = ?3, updated_unix_ms = ?4";
    const struct cell *cells =
        CELLS(TEXT(variable->tenant), TEXT(variable->name), TEXT(variable->value), NUMBER(variable->updated_unix_ms));
    return transaction_add(store, run_statement, &(struct sql_statement){text, cells}, strlen(variable->value), fault);
}

bool store_delete_variable(struct store *store, const char *tenant, const char *name, struct fault *fault)
{
    struct sql_statement statement = {"DELETE FROM variables WHERE tenant = ? AND name = ?",
                                      CELLS(TEXT(tenant), TEXT(name))};
    return delete_and_shrink(store, run_statement, &statement, fault);
}

struct module_upload {
    const struct module_record *record;
    struct bytes source;
    uint64_t max_storage;
};

static bool put_module(struct database *database, const void *subject, struct fault *fault)
{
    const struct module_upload *upload = subject;
    return versions_add_upload(database, upload->record, upload->source, upload->max_storage, fault);
}

bool store_put_module(struct store *store, const struct module_record *record, struct bytes source,
                      uint64_t max_storage, struct fault *fault)
{
    return transaction_add(store, put_module, &(struct module_upload){record, source, max_storage}, source.size, fault);
}

struct module_rollback {
    const struct module_record *wanted;
    struct version_summary *version;
};

static bool roll_back_module(struct database *database, const void *subject, struct fault *fault)
{
    const struct module_rollback *rollback = subject;
    return versions_roll_back(database, rollback->wanted, rollback->version, fault);
}

bool store_roll_back_module(struct store *store, const struct module_record *wanted, struct version_summary *version,
                            struct fault *fault)
{
    if (!store)
        return fault_set(fault, FAULT_PRECONDITION, "this daemon keeps no earlier versions");
    return transaction_force(store, roll_back_module, &(struct module_rollback){wanted, version}, fault);
}

static bool delete_module(struct database *database, const void *record, struct fault *fault)
{
    return versions_delete_module(database, record, fault);
}

bool store_delete_module(struct store *store, const char *tenant, const char *name, struct fault *fault)
{
    return delete_and_shrink(store, delete_module, &(struct module_record){tenant, name}, fault);
}

bool store_put_route(struct store *store, const struct route_record *route, struct fault *fault)
{
    const struct cell *cells = CELLS(TEXT(route->tenant), TEXT(route->prefix), TEXT(route->module));
    struct sql_statement statement = {
        "INSERT INTO routes VALUES (?1, ?2, ?3) ON CONFLICT (tenant, prefix) DO UPDATE SET module = ?3", cells};
    return transaction_add(store, run_statement, &statement, 0, fault);
}

bool store_delete_route(struct store *store, const char *tenant, const char *prefix, struct fault *fault)
{
    struct sql_statement statement = {"DELETE FROM routes WHERE tenant = ? AND prefix = ?",
                                      CELLS(TEXT(tenant), TEXT(prefix))};
    return transaction_force(store, run_statement, &statement, fault);
}
