/* The statements of the store. */
#include "daemon/store/store.h"

#include "base/memory.h"
#include "daemon/store/schema.h"
#include "daemon/store/state_dir.h"

static const char writing_policy[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
    "PRAGMA journal_size_limit = 8388608; PRAGMA secure_delete = FAST; PRAGMA cache_size = -512";
static const char reading_policy[] = "PRAGMA query_only = ON; PRAGMA cache_size = -256";

#define FILES_PART_SIZE (4 * MIB)

struct store {
    struct state_dir dir;
    struct database *writer, *reader;
};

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

static bool open_database(struct store *store, struct fault *fault)
{
    state_dir_spend_reserve(&store->dir);
    bool ok = open_writer(store, fault);
    if (ok) {
        state_dir_enable_shrinking(&store->dir, store->writer);
        ok = open_reader(store, fault);
    }
    state_dir_refill_reserve(&store->dir);
    return ok;
}

struct store *store_open(const char *folder, struct fault *fault)
{
    struct store *store = memory_new(sizeof *store, fault);
    if (!store)
        return NULL;
    if (!state_dir_open(&store->dir, folder, fault) || !open_database(store, fault)) {
        store_close(store);
        return NULL;
    }
    return store;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    database_close(store->reader);
    database_close(store->writer);
    state_dir_close(&store->dir);
    free(store);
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
    struct token_record record = {database_text(row, 0), database_text(row, 1), (int)database_number(row, 2),
                                  database_text(row, 3), database_number(row, 4)};
    return scan->visitor->token(scan->context, &record, fault);
}

static bool visit_module(const struct database_row *row, void *context, struct fault *fault)
{
    const struct store_scan *scan = context;
    struct module_record record = {database_text(row, 0),
                                   database_text(row, 1),
                                   database_text(row, 2),
                                   database_number(row, 3),
                                   database_number(row, 4) + database_number(row, 5),
                                   database_number(row, 5)};
    return scan->visitor->module(scan->context, &record, fault);
}

bool store_scan(struct store *store, const struct store_visitor *visitor, void *context, struct fault *fault)
{
    static const struct {
        const char *statement;
        database_visitor *visit;
    } tables[] = {
        {"SELECT name, origin, suspended, settings FROM tenants ORDER BY 1", visit_tenant},
        {"SELECT hash, tenant, role, note, created_unix_ms FROM tokens ORDER BY 1", visit_token},
        {"SELECT tenant, name, digest, created_unix_ms, length(source),"
         "  (SELECT coalesce(sum(length(bytes)), 0) FROM module_files f WHERE f.tenant = m.tenant AND f.name = m.name)"
         "  FROM modules m ORDER BY 1, 2",
         visit_module},
    };
    struct store_scan scan = {visitor, context};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!database_query(store->reader, tables[i].statement, NULL, tables[i].visit, &scan, fault))
            return false;
    }
    return true;
}

static bool copy_source(const struct database_row *row, void *context, struct fault *fault)
{
    struct buffer *source = context;
    struct bytes bytes = database_bytes(row, 0);
    buffer_append(source, bytes.data, bytes.size);
    return source->failed ? memory_fail(fault) : true;
}

bool store_read_source(struct store *store, const char *tenant, const char *name, const char *digest,
                       struct buffer *source, struct fault *fault)
{
    static const char of_source[] = "SELECT source FROM modules WHERE tenant = ? AND name = ? AND digest = ?";
    static const char of_files[] = "SELECT bytes FROM module_files WHERE tenant = ? AND name = ? ORDER BY part";
    if (!database_query(store->reader, of_source, CELLS(TEXT(tenant), TEXT(name), TEXT(digest)), copy_source, source,
                        fault))
        return false;
    if (!source->size)
        return true;
    return database_query(store->reader, of_files, CELLS(TEXT(tenant), TEXT(name)), copy_source, source, fault);
}

int store_backup(struct store *store, struct fault *fault)
{
    return state_dir_copy_database(&store->dir, fault);
}

/* ---- Transactions */

typedef bool transaction(struct database *database, const void *subject, struct fault *fault);

struct sql_statement {
    const char *text;
    const struct cell *cells;
};

static bool run_statement(struct database *database, const void *subject, struct fault *fault)
{
    const struct sql_statement *statement = subject;
    return database_run(database, statement->text, statement->cells, fault);
}

/* For a write that adds about `size` bytes. */
static bool add(struct store *store, transaction *run, const void *subject, size_t size, struct fault *fault)
{
    if (!store)
        return true;
    if (!state_dir_check_in_place(&store->dir, fault) || !state_dir_check_room(&store->dir, size, fault))
        return false;
    bool ok = run(store->writer, subject, fault);
    if (!ok && fault->kind == FAULT_LIMIT)
        database_checkpoint(store->writer);
    return ok;
}

/* For a write that must work on a full disk. */
static bool force(struct store *store, transaction *run, const void *subject, struct fault *fault)
{
    if (!store)
        return true;
    if (!state_dir_check_in_place(&store->dir, fault))
        return false;
    bool ok = run(store->writer, subject, fault);
    if (ok || fault->kind != FAULT_LIMIT)
        return ok;
    state_dir_spend_reserve(&store->dir);
    ok = run(store->writer, subject, fault);
    database_checkpoint(store->writer);
    state_dir_refill_reserve(&store->dir);
    return ok;
}

static bool delete_and_shrink(struct store *store, const char *statement, const struct cell *cells, struct fault *fault)
{
    if (!store)
        return true;
    if (!force(store, run_statement, &(struct sql_statement){statement, cells}, fault))
        return false;
    state_dir_shrink(&store->dir, store->writer);
    return true;
}

/* ---- Writing */

static const char delete_token[] = "DELETE FROM tokens WHERE hash = ?";

bool store_put_tenant(struct store *store, const struct tenant_record *tenant, struct fault *fault)
{
    static const char statement[] = "INSERT INTO tenants VALUES (?1, ?2, ?3, ?4)"
                                    "  ON CONFLICT (name) DO UPDATE SET origin = ?2, suspended = ?3, settings = ?4";
    const struct cell *cells =
        CELLS(TEXT(tenant->name), NUMBER(tenant->origin), NUMBER(tenant->is_suspended), TEXT(tenant->settings));
    if (tenant->is_suspended)
        return force(store, run_statement, &(struct sql_statement){statement, cells}, fault);
    return add(store, run_statement, &(struct sql_statement){statement, cells}, 0, fault);
}

static bool claim(struct database *database, const void *subject, struct fault *fault)
{
    static const char statement[] = "INSERT INTO tenants (name, origin) VALUES (?1, ?2) ON CONFLICT (name)"
                                    "  DO UPDATE SET origin = ?2, settings = '' WHERE tenants.origin != ?2";
    const struct declarations *declared = subject;
    bool ok = database_run(database, "BEGIN", NULL, fault);
    for (size_t i = 0; ok && i < declared->tenant_count; i++)
        ok = database_run(database, statement, CELLS(TEXT(declared->tenants[i]), NUMBER(declared->origin)), fault);
    for (size_t i = 0; ok && i < declared->token_count; i++)
        ok = database_run(database, delete_token, CELLS(TEXT(declared->token_hashes[i])), fault);
    return ok ? database_run(database, "COMMIT", NULL, fault) : false;
}

bool store_claim(struct store *store, const struct declarations *declared, struct fault *fault)
{
    return force(store, claim, declared, fault);
}

bool store_delete_tenant(struct store *store, const char *name, struct fault *fault)
{
    return delete_and_shrink(store, "DELETE FROM tenants WHERE name = ?", CELLS(TEXT(name)), fault);
}

bool store_put_token(struct store *store, const struct token_record *token, struct fault *fault)
{
    const struct cell *cells = CELLS(TEXT(token->hash), TEXT(token->tenant), NUMBER(token->role), TEXT(token->note),
                                     NUMBER(token->created_unix_ms));
    struct sql_statement statement = {"INSERT INTO tokens VALUES (?, nullif(?, ''), ?, ?, ?)", cells};
    return add(store, run_statement, &statement, 0, fault);
}

bool store_delete_token(struct store *store, const char *hash, struct fault *fault)
{
    return force(store, run_statement, &(struct sql_statement){delete_token, CELLS(TEXT(hash))}, fault);
}

struct stored_module {
    const struct module_record *record;
    struct bytes source, files;
};

/* Replacing a module's row deletes its files. */
static bool put_module(struct database *database, const void *subject, struct fault *fault)
{
    const struct stored_module *module = subject;
    const struct module_record *record = module->record;
    const struct cell *cells = CELLS(TEXT(record->tenant), TEXT(record->name), TEXT(record->digest),
                                     NUMBER(record->created_unix_ms), BYTES(module->source));
    bool ok = database_run(database, "BEGIN", NULL, fault);
    if (ok)
        ok = database_run(database, "INSERT OR REPLACE INTO modules VALUES (?, ?, ?, ?, ?)", cells, fault);
    for (size_t at = 0; ok && at < module->files.size; at += FILES_PART_SIZE) {
        struct bytes part = {module->files.data + at, MIN(module->files.size - at, FILES_PART_SIZE)};
        cells = CELLS(TEXT(record->tenant), TEXT(record->name), NUMBER(at / FILES_PART_SIZE), BYTES(part));
        ok = database_run(database, "INSERT INTO module_files VALUES (?, ?, ?, ?)", cells, fault);
    }
    return ok ? database_run(database, "COMMIT", NULL, fault) : false;
}

bool store_put_module(struct store *store, const struct module_record *record, struct bytes source, struct fault *fault)
{
    size_t source_size = source.size - record->files_size;
    struct stored_module module = {record, {source.data, source_size}, {source.data + source_size, record->files_size}};
    return add(store, put_module, &module, source.size, fault);
}

bool store_delete_module(struct store *store, const char *tenant, const char *name, struct fault *fault)
{
    return delete_and_shrink(store, "DELETE FROM modules WHERE tenant = ? AND name = ?",
                             CELLS(TEXT(tenant), TEXT(name)), fault);
}
