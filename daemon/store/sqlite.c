/* SQLite under database.h. A row is a statement that has stepped to one. */
#include "daemon/store/database.h"

#include "base/library.h"
#include "base/memory.h"
#include "daemon/store/backend.h"

#include <errno.h>
#include <sqlite3.h>

#define FUNCTIONS(X)          \
    X(sqlite3_bind_blob64)    \
    X(sqlite3_bind_int64)     \
    X(sqlite3_bind_text64)    \
    X(sqlite3_busy_timeout)   \
    X(sqlite3_clear_bindings) \
    X(sqlite3_close)          \
    X(sqlite3_column_blob)    \
    X(sqlite3_column_bytes)   \
    X(sqlite3_column_count)   \
    X(sqlite3_column_int64)   \
    X(sqlite3_column_text)    \
    X(sqlite3_errcode)        \
    X(sqlite3_errmsg)         \
    X(sqlite3_exec)           \
    X(sqlite3_finalize)       \
    X(sqlite3_get_autocommit) \
    X(sqlite3_open_v2)        \
    X(sqlite3_prepare_v2)     \
    X(sqlite3_reset)          \
    X(sqlite3_step)           \
    X(sqlite3_system_errno)
LIBRARY(sqlite, "libsqlite3.so.0", FUNCTIONS);

enum { BUSY_TIMEOUT_MS = 5000, CHECKPOINT_TIMEOUT_MS = 100 };

struct sqlite_database {
    struct database base;
    sqlite3 *connection;
    size_t statement_count;
    struct {
        const char *text;
        sqlite3_stmt *prepared;
    } statements[MOST_STATEMENTS];
};

static const struct database_backend backend;

static struct sqlite_database *sqlite_of(const struct database *database)
{
    return CONTAINER_OF(database, struct sqlite_database, base);
}

static bool fail(sqlite3 *connection, struct fault *fault)
{
    int code = sqlite.sqlite3_errcode(connection);
    int error = code == SQLITE_IOERR ? sqlite.sqlite3_system_errno(connection) : 0;
    bool is_full = code == SQLITE_FULL || error == ENOSPC || error == EDQUOT || error == EFBIG;
    return fault_set(fault, is_full || code == SQLITE_TOOBIG || code == SQLITE_NOMEM ? FAULT_LIMIT : FAULT_INTERNAL,
                     "the database in `state_dir`: %s", error ? strerror(error) : sqlite.sqlite3_errmsg(connection));
}

static bool is_in_transaction(const struct database *database)
{
    return !sqlite.sqlite3_get_autocommit(sqlite_of(database)->connection);
}

static void close_database(struct database *base)
{
    struct sqlite_database *database = sqlite_of(base);
    for (size_t i = 0; i < database->statement_count; i++)
        sqlite.sqlite3_finalize(database->statements[i].prepared);
    sqlite.sqlite3_close(database->connection);
    free(database);
}

static bool run_script(struct database *database, const char *script, struct fault *fault)
{
    sqlite3 *connection = sqlite_of(database)->connection;
    return sqlite.sqlite3_exec(connection, script, NULL, NULL, NULL) == SQLITE_OK ? true : fail(connection, fault);
}

static int prepare(struct sqlite_database *database, const char *text, sqlite3_stmt **prepared)
{
    for (size_t i = 0; i < database->statement_count; i++) {
        if (database->statements[i].text == text) {
            *prepared = database->statements[i].prepared;
            return SQLITE_OK;
        }
    }
    assert(database->statement_count < MOST_STATEMENTS);
    int result = sqlite.sqlite3_prepare_v2(database->connection, text, -1, prepared, NULL);
    if (result == SQLITE_OK) {
        database->statements[database->statement_count].text = text;
        database->statements[database->statement_count++].prepared = *prepared;
    }
    return result;
}

static int bind_cell(sqlite3_stmt *statement, int position, const struct cell *cell)
{
    /* SQLite takes a null pointer for NULL. */
    const char *data = cell->bytes.size ? (const char *)cell->bytes.data : "";
    if (cell->kind == CELL_NUMBER)
        return sqlite.sqlite3_bind_int64(statement, position, cell->number);
    if (cell->kind == CELL_TEXT)
        return sqlite.sqlite3_bind_text64(statement, position, data, cell->bytes.size, SQLITE_STATIC, SQLITE_UTF8);
    return sqlite.sqlite3_bind_blob64(statement, position, data, cell->bytes.size, SQLITE_STATIC);
}

static bool visit_rows(sqlite3 *connection, sqlite3_stmt *prepared, database_visitor *visit, void *context,
                       struct fault *fault)
{
    for (;;) {
        int result = sqlite.sqlite3_step(prepared);
        if (result == SQLITE_DONE)
            return true;
        if (result != SQLITE_ROW)
            return fail(connection, fault);
        if (visit && !visit(&(struct database_row){&backend, prepared}, context, fault))
            return false;
    }
}

static bool query(struct database *database, const char *statement, const struct cell *cells, database_visitor *visit,
                  void *context, struct fault *fault)
{
    sqlite3 *connection = sqlite_of(database)->connection;
    sqlite3_stmt *prepared = NULL;
    int result = prepare(sqlite_of(database), statement, &prepared);
    for (int i = 0; result == SQLITE_OK && cells && cells[i].kind != CELL_END; i++)
        result = bind_cell(prepared, i + 1, &cells[i]);
    bool ok = result == SQLITE_OK ? visit_rows(connection, prepared, visit, context, fault) : fail(connection, fault);
    if (prepared) {
        sqlite.sqlite3_reset(prepared);
        sqlite.sqlite3_clear_bindings(prepared);
    }
    return ok;
}

static int column_count(const struct database_row *row)
{
    return sqlite.sqlite3_column_count(row->handle);
}

static int64_t column_number(const struct database_row *row, int column)
{
    return sqlite.sqlite3_column_int64(row->handle, column);
}

static const char *column_text(const struct database_row *row, int column)
{
    const unsigned char *text = sqlite.sqlite3_column_text(row->handle, column);
    return text ? (const char *)text : "";
}

static struct bytes column_bytes(const struct database_row *row, int column)
{
    const uint8_t *data = sqlite.sqlite3_column_blob(row->handle, column);
    return (struct bytes){data, data ? sqlite.sqlite3_column_bytes(row->handle, column) : 0};
}

static const struct database_backend backend = {close_database, run_script,    query,       is_in_transaction,
                                                column_count,   column_number, column_text, column_bytes};

struct database *database_open(const char *path, struct fault *fault)
{
    struct sqlite_database *database = sqlite_load(fault) ? memory_new(sizeof *database, fault) : NULL;
    if (!database)
        return NULL;
    database->base.backend = &backend;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (sqlite.sqlite3_open_v2(path ? path : ":memory:", &database->connection, flags, NULL) != SQLITE_OK) {
        fail(database->connection, fault);
        close_database(&database->base);
        return NULL;
    }
    sqlite.sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
    return &database->base;
}

void database_checkpoint(struct database *database)
{
    sqlite3 *connection = sqlite_of(database)->connection;
    sqlite.sqlite3_busy_timeout(connection, CHECKPOINT_TIMEOUT_MS);
    sqlite.sqlite3_exec(connection, "PRAGMA wal_checkpoint(TRUNCATE)", NULL, NULL, NULL);
    sqlite.sqlite3_busy_timeout(connection, BUSY_TIMEOUT_MS);
}
