/* Both back ends have the same tables, so the backup's own catalogue says what to copy. */
#include "daemon/store/import.h"

#include "base/memory.h"
#include "daemon/store/directory.h"
#include "daemon/store/schema.h"
#include "daemon/store/shared.h"
#include "daemon/store/transaction.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_TABLES = 64, MOST_COLUMNS = 31 };

struct table {
    char name[64];
    struct buffer select, insert; /* A connection knows a statement by its address, so these last to the end. */
    struct cell cells[MOST_COLUMNS + 1];
    int column_count;
    struct database *to;
};

struct import {
    struct database *from;
    struct table tables[MOST_TABLES];
    size_t table_count;
    int64_t tenant_count;
};

static bool fail_foreign(struct fault *fault)
{
    return fault_set(fault, FAULT_ARGUMENT, "it is not a backup of Tenure");
}

/* ---- The catalogue */

static bool take_table(const struct database_row *row, void *context, struct fault *fault)
{
    struct import *import = context;
    if (import->table_count == MOST_TABLES)
        return fail_foreign(fault);
    struct table *table = &import->tables[import->table_count++];
    snprintf(table->name, sizeof table->name, "%s", database_text(row, 0));
    return true;
}

static bool is_plain(const char *name)
{
    return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz_")];
}

/* A NULL reads as empty text. */
static bool take_column(const struct database_row *row, void *context, struct fault *fault)
{
    struct table *table = context;
    const char *name = database_text(row, 0), *type = database_text(row, 1);
    if (table->column_count == MOST_COLUMNS || !is_plain(name))
        return fail_foreign(fault);
    const char *separator = table->column_count ? ", " : "";
    buffer_printf(&table->select, "%s%s", separator, name);
    buffer_printf(&table->insert, "%s%s", separator, database_number(row, 2) ? "?" : "nullif(?, '')");
    table->cells[table->column_count++].kind = strcmp(type, "INTEGER") == 0 ? CELL_NUMBER
                                               : strcmp(type, "TEXT") == 0  ? CELL_TEXT
                                                                            : CELL_BYTES;
    return true;
}

static bool describe_table(struct database *from, struct table *table, struct fault *fault)
{
    static const char columns[] = "SELECT name, type, \"notnull\" OR pk FROM pragma_table_info(?) ORDER BY cid";
    if (!is_plain(table->name))
        return fail_foreign(fault);
    buffer_printf(&table->select, "SELECT ");
    buffer_printf(&table->insert, "INSERT INTO %s VALUES (", table->name);
    if (!database_query(from, columns, CELLS(TEXT(table->name)), take_column, table, fault))
        return false;
    buffer_printf(&table->select, " FROM %s", table->name);
    buffer_printf(&table->insert, ")");
    return table->select.failed || table->insert.failed ? memory_fail(fault) : true;
}

/* A table refers only to older ones, whose rows must therefore go first. */
static bool read_catalogue(struct import *import, struct fault *fault)
{
    static const char tables[] =
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY rowid";
    bool ok = database_query(import->from, tables, NULL, take_table, import, fault);
    for (size_t i = 0; ok && i < import->table_count; i++)
        ok = describe_table(import->from, &import->tables[i], fault);
    return ok;
}

/* ---- Copying */

static bool copy_row(const struct database_row *row, void *context, struct fault *fault)
{
    struct table *table = context;
    for (int i = 0; i < table->column_count; i++) {
        if (table->cells[i].kind == CELL_NUMBER)
            table->cells[i].number = database_number(row, i);
        else
            table->cells[i].bytes = database_bytes(row, i);
    }
    return database_run(table->to, (const char *)table->insert.data, table->cells, fault);
}

static bool copy_hosts(const struct database_row *row, void *to, struct fault *fault)
{
    return directory_put_hosts(to, database_text(row, 0), database_text(row, 1), fault);
}

static bool check_empty(struct database *to, struct fault *fault)
{
    int64_t is_used;
    if (!database_script(to, "LOCK TABLE tenants, tokens IN EXCLUSIVE MODE", fault))
        return false;
    if (!database_read_number(to, "SELECT EXISTS (SELECT 1 FROM tenants) OR EXISTS (SELECT 1 FROM tokens)", &is_used,
                              fault))
        return false;
    if (!is_used)
        return true;
    return fault_set(fault, FAULT_PRECONDITION,
                     "the database in `store` is not empty; import into a new one, before any daemon has started");
}

static bool copy_all(struct database *to, const void *subject, struct fault *fault)
{
    struct import *import = (struct import *)subject;
    bool ok = check_empty(to, fault);
    for (struct table *table = import->tables; ok && table < import->tables + import->table_count; table++) {
        table->to = to;
        ok = database_query(import->from, (const char *)table->select.data, NULL, copy_row, table, fault);
    }
    if (!ok || !database_query(import->from, "SELECT name, settings FROM tenants", NULL, copy_hosts, to, fault))
        return false;
    return database_read_number(to, "SELECT count(*) FROM tenants", &import->tenant_count, fault);
}

/* ---- The backup */

static bool copy_backup(const char *path, const char *copy, struct fault *fault)
{
    if (access(path, R_OK) != 0)
        return fault_set(fault, FAULT_ARGUMENT, "%s", strerror(errno));
    struct database *backup = database_open(path, fault);
    int64_t version = 0;
    bool ok = backup ? database_read_number(backup, "PRAGMA user_version", &version, fault) : false;
    if (!ok || !version)
        ok = fail_foreign(fault);
    if (ok)
        ok = schema_check_version(&store_schema, "the backup", version, fault);
    if (ok)
        ok = database_run(backup, "VACUUM INTO ?", CELLS(TEXT(copy)), fault);
    database_close(backup);
    return ok;
}

static bool import_copy(struct store *store, struct import *import, const char *copy, struct fault *fault)
{
    import->from = database_open(copy, fault);
    if (!import->from || !schema_migrate(&store_schema, import->from, fault) || !read_catalogue(import, fault))
        return false;
    shared_prolong_change(store);
    return transaction_force(store, copy_all, import, fault);
}

static void free_import(struct import *import)
{
    database_close(import->from);
    for (size_t i = 0; i < import->table_count; i++) {
        buffer_free(&import->tables[i].select);
        buffer_free(&import->tables[i].insert);
    }
    free(import);
}

static bool import_through(struct store *store, const char *path, const char *copy, int64_t *tenant_count,
                           struct fault *fault)
{
    struct import *import = copy_backup(path, copy, fault) ? memory_new(sizeof *import, fault) : NULL;
    if (!import)
        return false;
    bool ok = import_copy(store, import, copy, fault);
    *tenant_count = import->tenant_count;
    free_import(import);
    return ok;
}

bool import_backup(struct store *store, const char *path, int64_t *tenant_count, struct fault *fault)
{
    const char *folder = getenv("TMPDIR");
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s/tenure-import-XXXXXX", folder && *folder ? folder : P_tmpdir);
    int file = mkstemp(copy);
    if (file < 0)
        return fault_set(fault, FAULT_PRECONDITION, "cannot make %s: %s", copy, strerror(errno));
    close(file);
    bool ok = import_through(store, path, copy, tenant_count, fault);
    unlink(copy);
    return ok ? true : fault_prefix(fault, "cannot import %s: ", path);
}
