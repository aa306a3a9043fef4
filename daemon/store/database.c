/* SQLite. A database is an sqlite3, and a row a statement that has stepped to one. */
#include "daemon/store/database.h"

#include "base/library.h"

#include <errno.h>
#include <sqlite3.h>

#define FUNCTIONS(X)          \
    X(sqlite3_bind_blob64)    \
    X(sqlite3_bind_int64)     \
    X(sqlite3_bind_text64)    \
    X(sqlite3_busy_timeout)   \
    X(sqlite3_close)          \
    X(sqlite3_column_blob)    \
    X(sqlite3_column_bytes)   \
    X(sqlite3_column_int64)   \
    X(sqlite3_column_text)    \
    X(sqlite3_errcode)        \
    X(sqlite3_errmsg)         \
    X(sqlite3_exec)           \
    X(sqlite3_finalize)       \
    X(sqlite3_get_autocommit) \
    X(sqlite3_open_v2)        \
    X(sqlite3_prepare_v2)     \
    X(sqlite3_step)           \
    X(sqlite3_system_errno)
LIBRARY(sqlite, "libsqlite3.so.0", FUNCTIONS);

enum { BUSY_TIMEOUT_MS = 5000, CHECKPOINT_TIMEOUT_MS = 100 };

static bool fail(sqlite3 *connection, struct fault *fault)
{
    int code = sqlite.sqlite3_errcode(connection);
    int error = code == SQLITE_IOERR ? sqlite.sqlite3_system_errno(connection) : 0;
    bool is_full = code == SQLITE_FULL || error == ENOSPC || error == EDQUOT || error == EFBIG;
    return fault_set(fault, is_full || code == SQLITE_TOOBIG || code == SQLITE_NOMEM ? FAULT_LIMIT : FAULT_INTERNAL,
                     "the database in `state_dir`: %s", error ? strerror(error) : sqlite.sqlite3_errmsg(connection));
}

static void roll_back(sqlite3 *connection)
{
    if (!sqlite.sqlite3_get_autocommit(connection))
        sqlite.sqlite3_exec(connection, "ROLLBACK", NULL, NULL, NULL);
}

struct database *database_open(const char *path, struct fault *fault)
{
    sqlite3 *connection = NULL;
    if (!sqlite_load(fault))
        return NULL;
    if (sqlite.sqlite3_open_v2(path, &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        fail(connection, fault);
        sqlite.sqlite3_close(connection);
        return NULL;
    }
    sqlite.sqlite3_busy_timeout(connection, BUSY_TIMEOUT_MS);
    return (struct database *)connection;
}

void database_close(struct database *database)
{
    if (database)
        sqlite.sqlite3_close((sqlite3 *)database);
}

bool database_script(struct database *database, const char *script, struct fault *fault)
{
    sqlite3 *connection = (sqlite3 *)database;
    if (sqlite.sqlite3_exec(connection, script, NULL, NULL, NULL) == SQLITE_OK)
        return true;
    fail(connection, fault);
    roll_back(connection);
    return false;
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
        if (visit && !visit((struct database_row *)prepared, context, fault))
            return false;
    }
}

bool database_query(struct database *database, const char *statement, const struct cell *cells, database_visitor *visit,
                    void *context, struct fault *fault)
{
    sqlite3 *connection = (sqlite3 *)database;
    sqlite3_stmt *prepared = NULL;
    int result = sqlite.sqlite3_prepare_v2(connection, statement, -1, &prepared, NULL);
    for (int i = 0; result == SQLITE_OK && cells && cells[i].kind != CELL_END; i++)
        result = bind_cell(prepared, i + 1, &cells[i]);
    bool ok = result == SQLITE_OK ? visit_rows(connection, prepared, visit, context, fault) : fail(connection, fault);
    sqlite.sqlite3_finalize(prepared);
    if (!ok)
        roll_back(connection);
    return ok;
}

static bool take_number(const struct database_row *row, void *number, struct fault *fault)
{
    (void)fault;
    *(int64_t *)number = database_number(row, 0);
    return true;
}

bool database_read_number(struct database *database, const char *statement, int64_t *number, struct fault *fault)
{
    *number = 0;
    return database_query(database, statement, NULL, take_number, number, fault);
}

void database_checkpoint(struct database *database)
{
    sqlite3 *connection = (sqlite3 *)database;
    sqlite.sqlite3_busy_timeout(connection, CHECKPOINT_TIMEOUT_MS);
    sqlite.sqlite3_exec(connection, "PRAGMA wal_checkpoint(TRUNCATE)", NULL, NULL, NULL);
    sqlite.sqlite3_busy_timeout(connection, BUSY_TIMEOUT_MS);
}

int64_t database_number(const struct database_row *row, int column)
{
    return sqlite.sqlite3_column_int64((sqlite3_stmt *)row, column);
}

const char *database_text(const struct database_row *row, int column)
{
    const unsigned char *text = sqlite.sqlite3_column_text((sqlite3_stmt *)row, column);
    return text ? (const char *)text : "";
}

struct bytes database_bytes(const struct database_row *row, int column)
{
    const uint8_t *data = sqlite.sqlite3_column_blob((sqlite3_stmt *)row, column);
    return (struct bytes){data, data ? sqlite.sqlite3_column_bytes((sqlite3_stmt *)row, column) : 0};
}
